package session

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"reflect"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"minion/pkg/chat"
)

func newStore(t testing.TB) Store { return Store{Dir: t.TempDir() + "/sessions"} }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func user(text string) chat.Message { return chat.Message{Role: chat.RoleUser, Text: text} }

// start returns an open session that has saved and recorded one prompt.
func start(t testing.TB, store Store, id, prompt string) *Session {
	t.Helper()
	s := must(store.New(id))
	t.Cleanup(func() { s.Close() })
	s.Messages = []chat.Message{{Role: chat.RoleSystem, Text: "be brief"}, user(prompt)}
	check(t, errors.Join(s.Record(chat.User{Text: prompt}), s.Save()))
	return s
}

func put(t testing.TB, store Store, name, text string) {
	t.Helper()
	check(t, os.MkdirAll(store.Dir, 0o700))
	check(t, os.WriteFile(store.Dir+"/"+name, []byte(text), 0o644))
}

func content(store Store, name string) string {
	return string(must(os.ReadFile(store.Dir + "/" + name)))
}

func files(store Store) string {
	entries, _ := os.ReadDir(store.Dir)
	var names []string
	for _, e := range entries {
		names = append(names, e.Name())
	}
	return strings.Join(names, " ")
}

func TestEverythingComesBack(t *testing.T) {
	store := newStore(t)
	s := start(t, store, "", "fix <a> & é")
	s.Description, s.DescTurns, s.Source, s.URL, s.Model, s.Dir = "d", 2, "s", "http://u", "m", "/p"
	s.Usage = chat.Usage{Input: 1, CacheRead: 2, Output: 3, Reasoning: 4, Context: 5, Requests: 6}
	s.Tools = []chat.Spec{{Name: "t", Parameters: json.RawMessage(`{"z":1,"a":"<"}`)}}
	s.Changed, s.Notes, s.Quirks = []string{"/p/a"}, []string{"n"}, json.RawMessage(`{"text":true}`)
	s.Messages = append(s.Messages,
		chat.Message{Role: chat.RoleAssistant, Reasoning: "hm", Details: json.RawMessage(`[{"z":1.0,"a":2}]`),
			Calls: []chat.Call{{ID: "1", Name: "t", Args: `{"z": 1, "a": 2}`, Extra: json.RawMessage(`{"sig":"x"}`)}}},
		chat.Message{Role: chat.RoleTool, CallID: "1", Text: "a\r\nb\x00\u2028", Note: true, Views: []chat.View{{Path: "/p/a", Sum: "s", From: 1, To: 2}}})
	check(t, errors.Join(s.Save(), s.Close()))

	back := must(store.Open(s.ID))
	defer back.Close()
	stored := func(s *Session) []any {
		return []any{s.summary(), s.Created.UnixMicro(), s.Messages, s.Tools, s.Usage, s.Changed, s.Notes, s.Quirks}
	}
	if !reflect.DeepEqual(stored(back), stored(s)) || back.Title != "fix <a> & é" {
		t.Errorf("got  %+v\nwant %+v", stored(back), stored(s))
	}
	if !regexp.MustCompile(`^\d{8}-\d{6}-[0-9a-f]{8}$`).MatchString(s.ID) {
		t.Errorf("the id is %s", s.ID)
	}
	if text := content(store, s.ID+".json"); !strings.Contains(text, "\n"+`{"role":"user","content":"fix <a> & é"},`+"\n") {
		t.Errorf("grep would not find the prompt on a line of its own:\n%s", text)
	}
	for name, want := range map[string]fs.FileMode{"": 0o700, s.ID + ".json": 0o600, s.ID + ".jsonl": 0o600} {
		if got := must(os.Stat(store.Dir + "/" + name)).Mode().Perm(); got != want {
			t.Errorf("%q has mode %o", name, got)
		}
	}
}

func TestUnsavedSessionLeavesNothing(t *testing.T) {
	store := newStore(t)
	s := must(store.New(""))
	check(t, errors.Join(s.Record(chat.Start{}), s.Close()))
	if _, err := os.Stat(store.Dir); err == nil || s.Saved() {
		t.Errorf("it left %q", files(store))
	}
}

func TestTitle(t *testing.T) {
	for prompt, want := range map[string]string{
		" a\n\tb\x1b c ":               "a b c",
		strings.Repeat("é", 60):        strings.Repeat("é", 60),
		strings.Repeat("é", 61):        strings.Repeat("é", 59) + "…",
		strings.Repeat("é", 60) + " x": strings.Repeat("é", 59) + "…",
	} {
		if got := start(t, newStore(t), "", prompt).Title; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	s := start(t, newStore(t), "", "first")
	s.Title, s.Messages = "mine", []chat.Message{user("a summary")}
	if check(t, s.Save()); must(s.store.Read(s.ID)).Title != "mine" {
		t.Error("a given title did not stay")
	}
}

func TestIDCannotNameAPath(t *testing.T) {
	store := newStore(t)
	start(t, store, "real", "x")
	put(t, store, "../outside.json", `{"messages":[]}`)
	for _, id := range []string{"../outside", store.Dir + "/../outside", "a/b", `a\b`, ".", "..", ".hidden", "-r", "a\x00", "a\n", "\xff", strings.Repeat("a", maxID+1)} {
		_, errNew := store.New(id)
		_, errOpen := store.Open(id)
		_, errRead := store.Read(id)
		_, errEvents := store.Events(id)
		_, errFind := store.Find(id)
		for i, err := range []error{errNew, errOpen, errRead, errEvents, errFind, store.Delete(id)} {
			if err == nil {
				t.Errorf("operation %d took the id %q", i, id)
			}
		}
	}
}

func TestCallsLeftByACrashGetResults(t *testing.T) {
	store := newStore(t)
	s := start(t, store, "s", "go")
	calls := func(ids ...string) chat.Message {
		m := chat.Message{Role: chat.RoleAssistant}
		for _, id := range ids {
			m.Calls = append(m.Calls, chat.Call{ID: id, Name: "t", Args: "{}"})
		}
		return m
	}
	result := func(id string) chat.Message { return chat.Message{Role: chat.RoleTool, CallID: id, Text: "ok"} }
	s.Messages = []chat.Message{calls("", ""), result(""), user("on"), calls("a", "b"), result("a")}
	check(t, errors.Join(s.Save(), s.Close()))
	s = must(store.Open("s"))
	defer s.Close()
	var got []string
	for _, m := range s.Messages {
		got = append(got, fmt.Sprintf("%.1s:%s:%.5s", m.Role, m.CallID, m.Text))
	}
	if want := "a:: t::ok t::error u::on a:: t:a:ok t:b:error"; strings.Join(got, " ") != want {
		t.Errorf("got %v, want %s", got, want)
	}
}

func TestOpenSessionIsLocked(t *testing.T) {
	store := newStore(t)
	late := must(store.New("s"))
	s := start(t, store, "s", "mine")
	_, err := store.Open("s")
	for i, err := range []error{err, store.Delete("s"), late.Save()} {
		if !errors.Is(err, ErrBusy) {
			t.Errorf("operation %d: got %v", i, err)
		}
	}
	if err := must(store.Read("s")).Save(); err == nil {
		t.Error("a session that was only read could be saved")
	}
	check(t, s.Close())
	if err := late.Save(); !errors.Is(err, ErrBusy) || must(store.Read("s")).Title != "mine" {
		t.Errorf("a new session took a stored one's place: %v", err)
	}
	if check(t, store.Delete("s")); files(store) != "" {
		t.Errorf("Delete left %s", files(store))
	}
	if _, err := store.Open("s"); !errors.Is(err, ErrNotFound) || files(store) != "" {
		t.Errorf("got %v and %q", err, files(store))
	}
}

func TestRivalsLoseNoMessage(t *testing.T) {
	store := newStore(t)
	var wg sync.WaitGroup
	var saved atomic.Int64
	for range 32 {
		wg.Go(func() {
			for range 5 {
				s, err := store.Open("s")
				if errors.Is(err, ErrNotFound) {
					s, err = store.New("s")
				}
				if err == nil {
					s.Messages = append(s.Messages, user("x"))
					err = errors.Join(s.Record(chat.User{Text: "x"}), s.Save(), s.Close())
				}
				if err == nil {
					saved.Add(1)
				} else if !errors.Is(err, ErrBusy) {
					t.Error(err)
				}
			}
		})
	}
	wg.Wait()
	if m, e := len(must(store.Read("s")).Messages), len(must(store.Events("s"))); m != int(saved.Load()) || e != m {
		t.Errorf("%d saves left %d messages and %d events", saved.Load(), m, e)
	}
}

// child runs the calling test again, in a process whose SESSION_TEST_DIR is the store's.
func child(t *testing.T, store Store) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), must(os.Executable()), "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), "SESSION_TEST_DIR="+store.Dir)
	return cmd
}

func TestKilledWriterLeavesASessionThatResumes(t *testing.T) {
	if dir := os.Getenv("SESSION_TEST_DIR"); dir != "" {
		s := must(Store{Dir: dir}.Open("s"))
		for range 1000 {
			s.Messages = append(s.Messages, user(strings.Repeat("x", 5000)))
			check(t, errors.Join(s.Save(), s.Record(chat.User{Text: "x"})))
			fmt.Println(len(s.Messages))
		}
		return
	}
	store := newStore(t)
	check(t, start(t, store, "s", "go").Close())
	for round := range 8 {
		cmd := child(t, store)
		out := bufio.NewReader(must(cmd.StdoutPipe()))
		check(t, cmd.Start())
		var saved int
		for range round + 1 {
			must(fmt.Fscanln(out, &saved))
		}
		check(t, cmd.Process.Kill())
		_ = cmd.Wait() // it was killed
		s := must(store.Open("s"))
		if len(s.Messages) < saved {
			t.Errorf("%d messages were saved, and %d came back", saved, len(s.Messages))
		}
		check(t, errors.Join(s.Save(), s.Close()))
	}
	if files(store) != "s.json s.jsonl" {
		t.Errorf("the kills left %s", files(store))
	}
}

func TestFullDiskLosesNothingSaved(t *testing.T) {
	dir := os.Getenv("SESSION_TEST_DIR")
	if dir == "" { // the limit below holds for a whole process
		if out, err := child(t, newStore(t)).CombinedOutput(); err != nil {
			t.Errorf("%v\n%s", err, out)
		}
		return
	}
	store := Store{Dir: dir}
	s := start(t, store, "s", "before")
	before, big := content(store, "s.json"), strings.Repeat("x", 8192)
	var limit syscall.Rlimit
	check(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
	check(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 4096, Max: limit.Max}))
	s.Messages = append(s.Messages, user(big))
	if s.Save() == nil || s.Record(chat.User{Text: big}) == nil || content(store, "s.json") != before || files(store) != "s.json s.jsonl" {
		t.Errorf("the failure went unreported, or changed the files: %s", files(store))
	}
	check(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit))
	check(t, errors.Join(s.Save(), s.Record(chat.User{Text: "after"})))
	want := []chat.Event{chat.User{Text: "before"}, chat.User{Text: "after"}}
	if got := must(store.Events("s")); !reflect.DeepEqual(got, want) || len(must(store.Read("s")).Messages) != 3 {
		t.Errorf("with room again: got %v", got)
	}
}

func TestTornEventLosesOnlyItself(t *testing.T) {
	store := newStore(t)
	check(t, start(t, store, "s", "a").Close())
	put(t, store, "s.jsonl", content(store, "s.jsonl")+"{\"type\":\"later\"}\n\x00\x00{\"type\":\"user\",\"text\":\"b\"}\n{\"type\":\"us")
	s := must(store.Open("s"))
	check(t, errors.Join(s.Record(chat.Delta{Text: "c"}), s.Record(chat.User{Text: "c"}), s.Close()))
	if got, want := must(store.Events("s")), []chat.Event{chat.User{Text: "a"}, chat.User{Text: "b"}, chat.User{Text: "c"}}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %v", got)
	}
}
