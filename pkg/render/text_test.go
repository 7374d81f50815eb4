package render

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"minion/pkg/chat"
	"minion/pkg/session"
	"minion/tests/vt"
)

const change = "--- a/a.go\n+++ b/a.go\n@@ -1 +1 @@\n-old\n+new\n"

func turn() []chat.Event {
	return []chat.Event{
		chat.Start{Version: 1},
		chat.User{Text: "fix it"},
		chat.Progress{Activity: "waiting"},
		chat.Delta{Text: "Hm.", Reasoning: true},
		chat.Delta{Text: "Editing."},
		chat.Reasoning{Text: "Hm."},
		chat.Assistant{Text: "Editing."},
		chat.Usage{Input: 100, Output: 20},
		chat.ToolCall{ID: "1", Name: "edit_file", Title: "a.go", Args: json.RawMessage(`{"path":"a.go"}`)},
		chat.Approval{ID: "1", Risk: chat.Medium, Reason: "edits", Decision: chat.Auto, Diff: change},
		chat.ToolResult{ID: "1", Name: "edit_file", OK: true, Output: "edited", Summary: "+1 -1"},
		chat.ToolCall{ID: "2", Name: "run_bash", Title: "make", Args: json.RawMessage(`{"command":"make"}`)},
		chat.ToolResult{ID: "2", Name: "run_bash", Output: "1\n2\n3\n4\n5\n[exit 2]", Summary: "exit 2"},
		chat.Notice{Text: "retrying"},
		chat.Assistant{Text: "Done."},
		chat.Outcome{Status: chat.StatusOK, Files: []string{"a.go"}, Window: 32768, Usage: chat.Usage{
			Input: 100, CacheRead: 300, Output: 40, Context: 1500, FirstToken: 300 * time.Millisecond, Generating: 2 * time.Second,
		}},
	}
}

func shown(o Options, events ...chat.Event) string {
	var out strings.Builder
	t := NewText(&out, o)
	for _, e := range events {
		t.Event(e)
	}
	t.Idle()
	return out.String()
}

func onTerminal(t *testing.T) {
	t.Setenv("TERM", "xterm")
	t.Setenv("NO_COLOR", "")
}

func TestATurnInEachView(t *testing.T) {
	const work = `Editing.

• edit_file a.go · medium: edits · +1 -1
    @@ -1 +1 @@
    -old
    +new
• run_bash make · exit 2
    2
    3
    4
    5
retrying
`
	const footer = "20 tok/s · first token 0.3s · cache 75% · context 1.5K/32K\nchanged a.go\n"
	for o, want := range map[*Options]string{
		{Answers: true}:              "Hm.\n\n" + work + "\nDone.\n\n" + footer,
		{}:                           work + "\n" + footer,
		{Quiet: true}:                "",
		{Quiet: true, Answers: true}: "Editing.\n\nDone.\n\n",
	} {
		if got := shown(*o, turn()...); got != want {
			t.Errorf("%+v shows\n%s\nwant\n%s", *o, got, want)
		}
	}
	verbose := shown(Options{Verbose: true}, turn()...)
	for _, want := range []string{"Hm.", `{"path":"a.go"}`, "edited", "    1\n", "100 new"} {
		if !strings.Contains(verbose, want) {
			t.Errorf("verbose lacks %q:\n%s", want, verbose)
		}
	}
}

func TestErrorsShowEvenWhenQuiet(t *testing.T) {
	if got := shown(Options{Quiet: true}, chat.Outcome{Status: chat.StatusError, Error: "no server"}); got != "error: no server\n" {
		t.Errorf("got %q", got)
	}
}

func TestATerminalGetsMessagesInWholeWords(t *testing.T) {
	onTerminal(t)
	screen := vt.New(30, 24)
	text := NewText(screen, Options{Terminal: true, Width: func() int { return 30 }})
	text.Error(errors.New("the server wants another template"))
	text.Table([][]string{{"tools", "the model made no call when asked"}, {"", "try text"}})
	if want := "error: the server wants\nanother template\ntools  the model made no call\n       when asked\n       try text"; screen.String() != want {
		t.Errorf("got\n%s", screen)
	}
}

func TestAnOutcomeReadsWellWhereverItLands(t *testing.T) {
	got := shown(Options{},
		chat.ToolCall{Name: "read_file", Title: "a.go"}, chat.ToolResult{Summary: "a.go: no such file"},
		chat.ToolCall{Name: "edit_file", Title: "b.go"}, chat.Notice{Text: "a question"}, chat.ToolResult{OK: true, Summary: "line 4"})
	if want := "• read_file a.go · no such file\n• edit_file b.go\na question\n  done · line 4\n"; got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestContextTurnsFromGreenToRed(t *testing.T) {
	onTerminal(t)
	for used, want := range map[int]string{490: "\x1b[32m490/", 500: "\x1b[33m500/", 800: "\x1b[31m800/"} {
		got := shown(Options{Terminal: true}, chat.Outcome{Status: chat.StatusOK, Window: 1000, Usage: chat.Usage{Context: used}})
		if !strings.Contains(got, want) {
			t.Errorf("got %q, want %q in it", got, want)
		}
	}
}

func TestNoFieldReachesTheTerminalAsAControlSequence(t *testing.T) {
	const bad = "x\x1b]0;title\a\x1b[6n\r\u009b\u202e"
	onTerminal(t)
	for _, verbose := range []bool{false, true} {
		screen := vt.New(80, 24)
		text := NewText(screen, Options{Terminal: true, Answers: true, Verbose: verbose})
		events := []chat.Event{
			chat.User{Text: bad}, chat.User{Text: bad}, chat.Reasoning{Text: bad}, chat.Assistant{Text: bad},
			chat.Delta{Text: "\x1b"}, chat.Delta{Text: "[6n"}, chat.Notice{Text: bad},
			chat.ToolCall{Name: bad, Title: bad, Args: json.RawMessage(bad)}, chat.Progress{Activity: bad, Line: bad},
			chat.Approval{Risk: chat.High, Reason: bad, Diff: bad},
			chat.ToolResult{Name: commandTool, OK: true, Output: bad + "1", Summary: bad},
			chat.Outcome{Status: chat.StatusError, Error: bad, Files: []string{bad}},
		}
		for _, e := range events {
			text.Event(e)
			text.Draft(bad)
			text.Queue(bad)
			text.tick()
		}
		text.Question(chat.Question{Action: bad, Command: bad, Diff: bad, Reason: bad, Caveat: bad, Rule: bad})
		text.Transcript(events)
		text.Banner(bad, bad)
		text.Table([][]string{{bad, bad}})
		text.Diff(bad)
		text.Sessions([]session.Entry{{ID: bad, Title: bad, Description: bad, Model: bad, Dir: bad}, {Error: bad}})
		text.Recap(&session.Session{ID: bad, Title: bad, Messages: []chat.Message{{Role: chat.RoleUser, Text: bad}}})
		text.Error(errors.New(bad))
		text.Idle()
		if got := screen.Unknown(); got != nil || !strings.Contains(screen.String(), "$ x^[]0;title^G^[[6n^M<U+009B><U+202E>") {
			t.Errorf("the terminal was sent %q, and shows\n%s", got, screen)
		}
	}
}

func TestTheStatusLeavesNoTraceAtAnyWidth(t *testing.T) {
	onTerminal(t)
	for columns := 1; columns < 50; columns++ {
		o := Options{Answers: true, Width: func() int { return columns }}
		want := vt.New(columns, 4)
		fmt.Fprint(want, shown(o, turn()...))

		screen := vt.New(columns, 4)
		o.Terminal = true
		text := NewText(screen, o)
		for _, e := range turn() {
			text.Event(e)
			text.Draft("日本語 typed meanwhile")
			text.tick()
		}
		if text.Idle(); screen.String() != want.String() {
			t.Fatalf("%d columns:\n%s\nwant\n%s", columns, screen, want)
		}
	}
}

func TestTheStatusSaysWhatIsAwaited(t *testing.T) {
	now := time.Now()
	for want, p := range map[string]chat.Progress{
		"waiting · 3s": {},
		"reading the prompt 25% of 8.0K tokens · 3s": {Activity: "reading the prompt", Done: 2000, Total: 8000},
		"writing write_file 1.5K bytes · 3s":         {Activity: "writing write_file", Done: 1500},
		"running · 3s · ok pkg/a":                    {Activity: "running", Line: "ok\tpkg/a"},
		"retrying in 2s":                             {Activity: "retrying", Until: now.Add(1500 * time.Millisecond)},
	} {
		s := status{Progress: p, since: now.Add(-3 * time.Second)}
		if got := s.describe(now, 80); got != "  ⠋ "+want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestProgressWritesNothingByItself(t *testing.T) {
	onTerminal(t)
	var events []chat.Event
	for i := range 10000 {
		events = append(events, chat.Progress{Activity: "writing", Done: i})
	}
	if got := shown(Options{Terminal: true}, events...); len(got) > len(events) {
		t.Errorf("wrote %d bytes", len(got))
	}
}

func TestPlainTerminalsGetNoColour(t *testing.T) {
	for name, value := range map[string]string{"TERM": "dumb", "NO_COLOR": "1"} {
		onTerminal(t)
		t.Setenv(name, value)
		if got := shown(Options{Terminal: true, Answers: true}, turn()...); strings.Contains(got, "\x1b[0m") {
			t.Errorf("with %s=%s: %q", name, value, got)
		}
	}
}

func TestAQuestionShowsAllOfTheChange(t *testing.T) {
	var out strings.Builder
	diff := "--- a\n+++ b\n@@ -1 +1,100 @@\n" + strings.Repeat("+x\r\n", 100)
	NewText(&out, Options{Quiet: true}).Question(chat.Question{Action: "edit a", Diff: diff, Risk: chat.Medium, Reason: "why", Rule: "edits"})
	if got := out.String(); strings.Count(got, "+x\n") != 100 || !strings.Contains(got, "edit a · medium risk: why") {
		t.Errorf("got\n%s", got)
	}
	if got := palette(false).paintDiff("@@ -1 +1 @@\n-x\n+x\r\n"); got[2] != "+x^M" {
		t.Errorf("a changed line ending shows as %q", got)
	}
}

func TestJSONIsOneHarmlessLineAnEvent(t *testing.T) {
	for verbose, want := range map[bool]string{
		false: `{"type":"user","text":"é\u001b\u009b\u202e"}` + "\n",
		true:  `{"type":"delta","text":"a"}` + "\n" + `{"type":"user","text":"é\u001b\u009b\u202e"}` + "\n",
	} {
		var out strings.Builder
		emit := JSON(&out, verbose)
		emit(chat.Progress{})
		emit(chat.Delta{Text: "a"})
		emit(chat.User{Text: "é\x1b\u009b\u202e"})
		if out.String() != want {
			t.Errorf("got %s", &out)
		}
	}
}

func TestCount(t *testing.T) {
	for n, want := range map[int]string{832: "832", 1500: "1.5K", 9999: "10K", 32768: "32K", 128000: "128K", 999_999: "1.0M"} {
		if got := Count(n); got != want {
			t.Errorf("Count(%d) = %s, want %s", n, got, want)
		}
	}
}

func TestAListingNamesEachSessionAndEachDamagedFile(t *testing.T) {
	t.Setenv("HOME", "/home/u")
	var out strings.Builder
	NewText(&out, Options{}).Sessions([]session.Entry{
		{Number: 1, ID: "id", Title: "fix it", Messages: 2, Source: "local", Model: "/m/q.gguf", Dir: "/home/u/p", Updated: time.Now().Add(-3 * time.Hour)},
		{Number: 2, Error: "b.json is damaged"},
	})
	if want := "  1  fix it  ~/p\n     id · 3h ago · 2 messages · local · q\n  2  b.json is damaged\n"; out.String() != want {
		t.Errorf("got\n%s", &out)
	}
}
