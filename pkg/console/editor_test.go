package console

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chzyer/readline"

	"minion/pkg/cells"
	"minion/tests/vt"
)

// typeInto gives e each piece after a pause, and returns the messages.
func typeInto(e *editor, pieces ...string) (messages []string) {
	var script []any
	for _, piece := range pieces {
		script = append(script, time.Minute, piece)
	}
	for _, key := range decodeAll(&decoder{read: link(script...)}) {
		r, ok := key.(rune)
		text, _ := key.(pasted)
		if !ok {
			r = keyPaste
		}
		if message, done := e.handle(r, string(text)); done {
			messages = append(messages, message)
		}
	}
	return messages
}

func TestEditingKeys(t *testing.T) {
	const up, down, left = "\x1b[A", "\x1b[B", "\x1b[D"
	odd := "tab\t\x1b[31m\xff\U00100000 \\"
	big := strings.Repeat("line\n", 5000)
	for _, tc := range []struct {
		name string
		keys []string
		want string // the last message
	}{
		{"accents and CJK", []string{"café 日本x\x7f\r"}, "café 日本"},
		{"start, end and word", []string{"b c\x01a \x05 d\x17e\r"}, "a b c e"},
		{"kill and yank", []string{"one two\x1bb\x0b\x01\x19 \r"}, "two one "},
		{"Delete and Ctrl+Space on an empty line", []string{"\x1b[3~\x00a\r"}, "a"},
		{"Ctrl+C clears", []string{"wrong\x03right\r"}, "right"},
		{"three ways to a new line", []string{"a\x1b\rb\n", "c\\\r", "d\r"}, "a\nb\nc\nd"},
		{"a backslash inside", []string{`a\b` + left + "\r"}, `a\b`},
		{"up moves within a message", []string{"old\r", "ab\n", "cd" + left + up + "X" + down + "Y\r"}, "aXb\ncdY"},
		{"history", []string{"one\r", "two\r", up + up + "!\r"}, "one!"},
		{"history keeps the draft", []string{"one\r", "draft" + up + down + "\r"}, "draft"},
		{"search", []string{"Alpha\r", "beta\r", "\x12alp\r"}, "Alpha"},
		{"search further", []string{"a 1\r", "a 2\r", "\x12a\x12\r"}, "a 1"},
		{"a cancelled search", []string{"one\r", "draft\x12on\x03\r"}, "draft"},
		{"a search of no history", []string{"\x12\x03a\r"}, "a"},
		{"editing a match leaves the history", []string{"one\r", "\x12on\x05\x7f\x7fff\r", up + up + "\r"}, "one"},
		{"a small paste can be edited", []string{pasteStart + "a\rb" + pasteEnd + "\x7fc\r"}, "a\nc"},
		{"a paste of odd bytes", []string{pasteStart + odd + pasteEnd + "\r"}, odd},
		{"a large paste", []string{"see " + pasteStart + big + pasteEnd + ".\r"}, "see " + big + "."},
		{"one key deletes a large paste", []string{"a" + pasteStart + big + pasteEnd + "\x7f\r"}, "a"},
		{"a large paste from the history", []string{pasteStart + big + pasteEnd + "\r", up + "\r"}, big},
	} {
		e := newEditor()
		if got := typeInto(e, tc.keys...); len(got) == 0 || got[len(got)-1] != tc.want {
			t.Errorf("%s: got %.60q, want %.60q last", tc.name, got, tc.want)
		}
		e.close()
	}
}

func TestAnyKeysLeaveTheEditorSound(t *testing.T) {
	keys := []rune{
		'a', 'a', 'b', ' ', '日', '\\', keyPaste, keyDelete, keyEsc, readline.CharBackspace,
		readline.MetaBackward, readline.MetaForward, readline.MetaDelete, readline.CharBckSearch, readline.CharBckSearch,
	}
	for r := range ' ' {
		keys = append(keys, r)
	}
	rng := rand.New(rand.NewPCG(1, 2))
	for range 20 {
		e := newEditor()
		for range 1000 {
			e.handle(keys[rng.IntN(len(keys))], strings.Repeat("ab\n", rng.IntN(14)))
			if shown := e.display(e.line); e.pos < 0 || e.pos > len(e.line) || strings.Contains(shown, "^") {
				t.Fatalf("cursor at %d in %q", e.pos, shown)
			}
		}
		e.close()
	}
}

func TestRedrawingEqualsDrawingAfresh(t *testing.T) {
	pieces := []string{"a", "b", " ", "日", "🙂", "！", "e\u0301", "\n  "}
	rng := rand.New(rand.NewPCG(3, 4))
	for columns := 2; columns < 14; columns++ {
		screen, v, line := vt.New(columns, 1000), view{}, []string{"> "}
		for range 300 {
			at := 1 + rng.IntN(len(line))
			if at < len(line) && rng.IntN(30) < len(line) {
				line = slices.Delete(line, at, at+1)
			} else if rng.IntN(4) > 0 {
				line = slices.Insert(line, at, pieces[rng.IntN(len(pieces))])
			}
			text, before := strings.Join(line, ""), strings.Join(line[:at], "")
			fmt.Fprint(screen, v.draw(text, len(before), columns, 1000))

			fresh := vt.New(columns, 1000)
			fmt.Fprint(fresh, before)
			cursor := fresh.Cursor()
			if cursor.Col == columns {
				cursor = cells.Point{Row: cursor.Row + 1}
			}
			fmt.Fprint(fresh, text[len(before):])
			if screen.String() != fresh.String() || screen.Cursor() != cursor {
				t.Fatalf("%d columns, %q:\n%s\nat %v, want\n%s\nat %v", columns, text, screen, screen.Cursor(), fresh, cursor)
			}
		}
	}
}

func TestAMessageTallerThanTheScreenCanBeEditedAtItsTop(t *testing.T) {
	screen, v, text := vt.New(20, 3), view{}, "> 1\n2\n3\n4\n5"
	fmt.Fprint(screen, v.draw(text, len(text), 20, 3)+v.draw(text, 2, 20, 3)+v.draw("> x"+text[2:], 3, 20, 3)+v.leave(20, 3)+"end")
	if want := "> x1\n2\n3\n4\n5\nend"; !strings.HasSuffix(screen.String(), want) {
		t.Errorf("got\n%s", screen)
	}
}

func TestATypedKeyCostsItsOwnBytes(t *testing.T) {
	v, text := view{}, strings.Repeat("word ", 50)
	v.draw(text, len(text), 80, 24)
	if got := v.draw(text+"é", len(text+"é"), 80, 24); got != "é" {
		t.Errorf("wrote %q", got)
	}
}

func TestHistoryIsPrivateBoundedAndSurvivesDamage(t *testing.T) {
	path := filepath.Join(t.TempDir(), "home", "history")
	open := func() *editor {
		c := &Console{draft: newEditor()}
		c.KeepHistory(path, func(err error) { t.Error(err) })
		t.Cleanup(c.draft.close)
		return c.draft
	}
	typeInto(open(), "two\nlines\r", "\r")
	data, err := os.ReadFile(path)
	if info, _ := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
		t.Fatal(info, err)
	}
	old := strings.Repeat("\"old\"\n", 2*historyEntries)
	if err := os.WriteFile(path, []byte(old+string(data)+"\"torn\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if got := typeInto(open(), "\x1b[A\r"); !slices.Equal(got, []string{"two\nlines"}) {
		t.Errorf("recalled %q", got)
	}
	if data, _ = os.ReadFile(path); strings.Count(string(data), "\n") != historyEntries+1 {
		t.Errorf("the file has %d lines", strings.Count(string(data), "\n"))
	}
}

func TestAResizeRedrawsFromTheStart(t *testing.T) {
	v, text := view{}, "> 0123456789日本語"
	v.draw(text, len(text), 80, 24)
	if got, want := v.draw(text+"x", len(text)+1, 10, 24), "\r\x1b[1A\x1b[J"+text+"x"; got != want {
		t.Errorf("wrote %q, want %q", got, want)
	}
}
