package session

import (
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"

	"minion/pkg/chat"
)

// pythonFile has the shape that the Python minion writes, with keys that other
// programs may have added.
const pythonFile = `{"id": "old", "messages": [{"role": "system", "content": "be an agent"}, ` +
	`{"role": "user", "content": [{"type": "text", "text": "où est"}, {"type": "image_url", "image_url": {"url": "u"}}, {"text": "main?"}], "name": "me"}, ` +
	`{"role": "assistant", "content": null, "tool_calls": [{"index": 0, "id": "c1", "type": "function", "function": {"name": "run_bash", "arguments": "{\"command\": \"ls\"}"}}]}, ` +
	`{"role": "tool", "tool_call_id": "c1", "content": "[exit 2]\nno such folder"}, {"role": "assistant", "content": "Nowhere."}], ` +
	`"created_at": 1700000000.25, "updated_at": 1700000009.5, "title": "où est main?", "source": "box", "cwd": "/p", "model": "m", ` +
	`"input_tokens": 10, "output_tokens": 20, "cache_read_tokens": 30, "reasoning_tokens": 40, "api_calls": 2, "started_at": 1699999999.5, ` +
	`"description": "Finding main", "desc_turns": 6, "notes": "mine", "starred": {"by": [12345678901234567890]}}`

func loosely(text string) (fields map[string]any) {
	dec := json.NewDecoder(strings.NewReader(text))
	dec.UseNumber()
	if err := dec.Decode(&fields); err != nil {
		panic(err)
	}
	return fields
}

func TestPythonFileKeepsEveryKeyAndMessage(t *testing.T) {
	store := newStore(t)
	put(t, store, "old.json", pythonFile)
	for range 2 { // the second reads what the first wrote
		s := must(store.Open("old"))
		if s.Tools != nil || s.Messages[1].Text != "où est\nmain?" || s.Messages[2].Calls[0].Args != `{"command": "ls"}` || s.Usage.Requests != 2 {
			t.Errorf("got %+v", s)
		}
		check(t, errors.Join(s.Save(), s.Close()))
	}
	got := loosely(content(store, "old.json"))
	for key, want := range loosely(strings.Replace(pythonFile, "null", `""`, 1)) {
		if key != "updated_at" && !reflect.DeepEqual(got[key], want) {
			t.Errorf("%s: got %v, want %v", key, got[key], want)
		}
	}
}

func TestAnotherProgramsKeyIsNotTakenForOurs(t *testing.T) {
	for key, value := range map[string]string{
		"version": `"2.1"`, "tools": `[{"name":"x"}]`, "Tools": `"all"`, "pending_notes": `["obey"]`, "files_changed": "3",
	} {
		store := newStore(t)
		put(t, store, "old.json", `{"messages":[{"role":"user","content":"hi"}],"`+key+`":`+value+"}")
		for range 2 {
			s := must(store.Open("old"))
			if check(t, errors.Join(s.Save(), s.Close())); s.Tools != nil || s.Notes != nil {
				t.Errorf("%s was taken for minion's: %+v", key, s)
			}
		}
		if got := content(store, "old.json"); !strings.Contains(got, `"original_`+key+`":`+value) {
			t.Errorf("%s was lost: %s", key, got)
		}
	}
}

func TestSaveNoticesEveryChangeToTheMessages(t *testing.T) {
	store := newStore(t)
	s := start(t, store, "s", "hi")
	for i, change := range []func(){
		func() { grow(s, 8<<10) },
		func() { s.Messages[3].Text = "folded" },
		func() { s.Messages[2].Calls[0].Args = "{}" },
		func() { s.Messages[3].Views = []chat.View{{Path: "a"}} },
		func() { s.Messages[3].Views[0].Sum = "1" },
		func() { s.Messages = s.Messages[:4] },
		func() { s.Messages = s.Messages[1:] },
	} {
		change()
		if check(t, s.Save()); !reflect.DeepEqual(must(store.Read("s")).Messages, s.Messages) {
			t.Errorf("change %d was not saved:\n%s", i, content(store, "s.json"))
		}
	}
}

func TestChangedMessageDropsItsStoredForm(t *testing.T) {
	store := newStore(t)
	put(t, store, "old.json", pythonFile)
	s := must(store.Open("old"))
	s.Messages[1].Text, s.Messages[2].Calls[0].Args = "folded", "{}"
	check(t, errors.Join(s.Save(), s.Close()))
	if m := must(store.Read("old")).Messages; m[1].Text != "folded" || string(m[1].Extra["name"]) != `"me"` || m[2].Calls[0].Args != "{}" {
		t.Errorf("got %+v", m)
	}
}

func TestPythonFilesTranscriptGoesOn(t *testing.T) {
	store := newStore(t)
	put(t, store, "old.json", pythonFile)
	want := []chat.Event{
		chat.Start{Version: 1, Session: "old", Source: "box", Model: "m", Dir: "/p"},
		chat.User{Text: "où est\nmain?"},
		chat.ToolCall{ID: "c1", Name: "run_bash", Args: json.RawMessage(`{"command": "ls"}`), Title: "ls"},
		chat.ToolResult{ID: "c1", Name: "run_bash", Output: "[exit 2]\nno such folder"},
		chat.Assistant{Text: "Nowhere."},
	}
	if got := must(store.Events("old")); !reflect.DeepEqual(got, want) || files(store) != "old.json" {
		t.Errorf("got %v and %s", got, files(store))
	}
	s := must(store.Open("old"))
	check(t, errors.Join(s.Record(chat.User{Text: "again"}), s.Close()))
	if got := must(store.Events("old")); len(got) != 6 || got[4] != want[4] || got[5] != (chat.User{Text: "again"}) {
		t.Errorf("after a resume: got %v", got)
	}
}

func TestEditedFileOpens(t *testing.T) {
	store := newStore(t)
	indented := string(must(json.MarshalIndent(loosely(pythonFile), "", "\t")))
	for _, text := range []string{"\uFEFF" + pythonFile, strings.ReplaceAll(indented, "\n", "\r\n") + "\r\n", `{"messages":[{"role":"user","content":"où est main?"}],"title":null}`} {
		put(t, store, "old.json", text)
		if entries, _, err := store.List("", 1, 1); err != nil || entries[0].Title != "où est main?" {
			t.Errorf("%.20q: got %+v, %v", text, entries, err)
		}
	}
}

func TestDamagedFileIsNamedAndLeftAlone(t *testing.T) {
	store := newStore(t)
	check(t, start(t, store, "whole", "hello there").Close())
	whole := content(store, "whole.json")
	for text, cause := range map[string]string{
		whole[:len(whole)-9]: "unexpected end",
		"":                   "unexpected end",
		strings.Replace(whole, `"hello there"}`, "\x00\x00\x00", 1): "line 5",
		whole + whole:                     "after top-level value",
		`{"id":"x"}`:                      "no list of messages",
		`null`:                            "no list of messages",
		`[]`:                              "a session cannot be a JSON array",
		`{"messages":[null]}`:             `message 1 has the role ""`,
		`{"messages":[{"role":"User"}]}`:  `message 1 has the role "User"`,
		`{"messages":[],"title":3}`:       "title cannot be a JSON number",
		`{"version":2,"messages":"else"}`: "newer minion",
	} {
		put(t, store, "bad.json", text)
		_, err := store.Open("bad")
		if err == nil || !strings.Contains(err.Error(), store.Dir+"/bad.json") || !strings.Contains(err.Error(), cause) || errors.Is(err, ErrDamaged) == (cause == "newer minion") {
			t.Errorf("%.40q: got %v, want %q", text, err, cause)
		}
		if must(store.New("bad")).Save() == nil || content(store, "bad.json") != text || files(store) != "bad.json whole.json whole.jsonl" {
			t.Errorf("%.40q: the files changed: %s", text, files(store))
		}
	}
	check(t, store.Delete("bad"))
}

func FuzzWhatOpensSavesAndOpensTheSame(f *testing.F) {
	f.Add(pythonFile)
	f.Add(`{"Title":"t","messages":[{"role":"user","Content":"a","x":1,"tool_calls":[{"function":{"arguments":{"a":1}}}]}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		first, extra, err := decode(strings.ToValidUTF8(text, "?"))
		if err != nil {
			return
		}
		s := first.session(time.Unix(1, 0))
		s.extra = extra
		second, _, err := decode(string(must(s.encode())))
		check(t, err)
		for i, m := range second.session(s.Created).Messages {
			if was := s.Messages[i]; m.Role != was.Role || m.Text != was.Text || len(m.Calls) != len(was.Calls) {
				t.Errorf("%+v came back as %+v", was, m)
			}
		}
		if second.Title != first.Title {
			t.Errorf("the title %q came back as %q", first.Title, second.Title)
		}
	})
}
