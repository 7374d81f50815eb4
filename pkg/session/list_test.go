package session

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"minion/pkg/chat"
	"minion/pkg/workspace"
)

func listed(t *testing.T, store Store, query string, page, limit int) string {
	t.Helper()
	entries, more, err := store.List(query, page, limit)
	check(t, err)
	var words []string
	for _, e := range entries {
		words = append(words, fmt.Sprintf("%d:%s", e.Number, e.ID))
	}
	if more {
		words = append(words, "...")
	}
	return strings.Join(words, " ")
}

func TestPagesGoFromTheNewest(t *testing.T) {
	store := newStore(t)
	if got := listed(t, store, "", 1, 2); got != "" {
		t.Errorf("with no folder: %s", got)
	}
	first := start(t, store, "a", "x")
	for _, id := range []string{"d", "c", "b"} {
		start(t, store, id, "x")
	}
	check(t, first.Save())
	put(t, store, "a.json.tmp", "")
	put(t, store, "._a.json", "")
	check(t, os.Mkdir(store.Dir+"/folder.json", 0o700))
	for page, want := range map[int]string{1: "1:a 2:b ...", 2: "3:c 4:d", 3: "", 1 << 62: ""} {
		if got := listed(t, store, "", page, 2); got != want {
			t.Errorf("page %d: got %q, want %q", page, got, want)
		}
	}
}

func TestSearchReadsTheTranscript(t *testing.T) {
	store := newStore(t)
	put(t, store, "old.json", pythonFile)
	check(t, os.Chtimes(store.Dir+"/old.json", time.Time{}, time.Unix(1, 0)))
	s := start(t, store, "new", "Tidy up")
	check(t, errors.Join(
		s.Record(chat.Assistant{Text: `Folded away: "ÉCLAIR" <b>`}),
		s.Record(chat.ToolCall{Args: json.RawMessage(`{"path":"deep/file.go"}`)}),
		s.Record(chat.ToolResult{Output: "no such file"})))
	for query, want := range map[string]string{
		"tidy": "1:new", `"éclair" <b>`: "1:new", "deep/file": "1:new", "finding MAIN": "2:old", "nowhere": "2:old", "OLD": "1:new 2:old", "no such": "1:new 2:old",
		"output": "", "path": "", "be brief": "", "be an agent": "", // names of fields, and system prompts
	} {
		if got := listed(t, store, query, 1, 10); got != want {
			t.Errorf("%q: got %q, want %q", query, got, want)
		}
	}
}

func TestListingNamesAFileThatWasCutShort(t *testing.T) {
	store := newStore(t)
	s := must(store.New("s"))
	s.Messages = []chat.Message{user("hello")}
	check(t, errors.Join(s.Record(chat.Start{Dir: "/p"}), s.Save(), s.Close()))
	put(t, store, "s.json", strings.TrimSuffix(content(store, "s.json"), ending))
	if entries, _, _ := store.List("", 1, 1); !strings.Contains(entries[0].Error, "s.json is damaged") {
		t.Errorf("got %+v", entries)
	}
	if id, err := store.Latest("/p"); id != "s" {
		t.Errorf("Latest passed over it: %v", err)
	}
}

func TestFind(t *testing.T) {
	store := newStore(t)
	if _, err := store.Find(""); !errors.Is(err, ErrNotFound) {
		t.Errorf("with no sessions: %v", err)
	}
	const a, b, c = "20270101-101010-abc123", "20270102-101010-000002", "20270102-111111-def456"
	start(t, store, a, "Fix the parser")
	start(t, store, "1", "twice")
	start(t, store, b, "twice")
	start(t, store, c, "a/b")
	for target, want := range map[string]string{
		"": c, a: a, "[" + a + "]": a, a + ".json": a, "1": "1", "2": b, "4": a, "20270101": a, "abc123": a, "000002": b, `"fix the PARSER"`: a, "a/b": c,
		"20": "no session", "5": "no session", "0": "no session", "Fix": "no session", "[]": "no session",
		"20270102": "several sessions (" + c + ", " + b + ")", "twice": "several sessions",
	} {
		id, err := store.Find(target)
		if id != want && (err == nil || !strings.Contains(want, " ") || !strings.Contains(err.Error(), want)) {
			t.Errorf("%q: got %q, %v; want %q", target, id, err, want)
		}
	}
}

func TestLatestKeepsToItsProject(t *testing.T) {
	store, root := newStore(t), workspace.Resolve(t.TempDir())
	for _, dir := range []string{"/.git", "/sub", "/nested/.git"} {
		check(t, os.MkdirAll(root+dir, 0o700))
	}
	for i, dir := range []string{root, root + "/sub", root + "/nested", root + "-other"} {
		s := start(t, store, fmt.Sprint("s", i), "x")
		s.Dir = dir
		check(t, s.Save())
	}
	if id, err := store.Latest(root); id != "s1" {
		t.Errorf("got %q, %v", id, err)
	}
	if _, err := store.Latest(root + "/none"); !errors.Is(err, ErrNotFound) {
		t.Errorf("got %v", err)
	}
}
