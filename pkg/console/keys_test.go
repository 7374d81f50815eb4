package console

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chzyer/readline"
)

// link returns a decoder's source that gives each string after the pause before it.
// No real time passes.
func link(script ...any) func(context.Context, time.Duration) ([]byte, error) {
	return func(_ context.Context, wait time.Duration) ([]byte, error) {
		for len(script) > 0 {
			step := script[0]
			if pause, ok := step.(time.Duration); ok && wait != forever && pause > wait {
				script[0] = pause - wait
				return nil, nil
			}
			script = script[1:]
			if data, ok := step.(string); ok {
				return []byte(data), nil
			}
		}
		if wait == forever {
			return nil, io.EOF
		}
		return nil, nil
	}
}

type pasted string

func decodeAll(d *decoder) (keys []any) {
	for {
		switch key, text, err := d.next(context.Background(), forever); {
		case err != nil:
			return keys
		case key == keyPaste:
			keys = append(keys, pasted(text))
		case key != keyNone:
			keys = append(keys, key)
		}
	}
}

func TestBytesBecomeWholeKeysAndPastes(t *testing.T) {
	const ms = time.Millisecond
	const up, home rune = readline.CharPrev, readline.CharLineStart
	long := strings.Repeat("word\t", 100)
	for _, tc := range []struct {
		name   string
		script []any
		want   []any
	}{
		{"a line with its Enter", []any{"hi\r"}, []any{'h', 'i', '\r'}},
		{"a character in two reads", []any{"\xe6\x97", 300 * ms, "\xa5"}, []any{'日'}},
		{"a lone Esc eats no key", []any{"\x1b", 200 * ms, "d"}, []any{keyEsc, 'd'}},
		{"Esc twice", []any{"\x1b\x1b"}, []any{keyEsc, keyEsc}},
		{"an arrow split after its escape", []any{"\x1b", 30 * ms, "[A"}, []any{up}},
		{"an arrow split further on", []any{"\x1b[", 500 * ms, "A"}, []any{up}},
		{"the late rest of an arrow is no text", []any{"\x1b", 200 * ms, "[A"}, []any{keyEsc, up}},
		{"Home in three spellings", []any{"\x1b[H\x1bOH\x1b[1~"}, []any{home, home, home}},
		{"Ctrl+Left", []any{"\x1b[1;5D"}, []any{readline.MetaBackward}},
		{"Shift+Up", []any{"\x1b[1;2A"}, []any{up}},
		{"Delete", []any{"\x1b[3~"}, []any{keyDelete}},
		{"keys with no meaning", []any{"\x1b[15~\x1b[I\x1bOPx"}, []any{'x'}},
		{"Alt+Enter", []any{"a\x1b\rb"}, []any{'a', '\n', 'b'}},
		{"Ctrl+J", []any{"a\n", 100 * ms, "b\r"}, []any{'a', '\n', 'b', '\r'}},
		{"an unmarked paste with LFs keeps its tabs", []any{"a\n\tb\r"}, []any{pasted("a\n\tb"), '\r'}},
		{"a marked paste", []any{"\x1b[200~a\r\rb\x1b[201~\r"}, []any{pasted("a\n\nb"), '\r'}},
		{"a paste that came as it was copied", []any{"\x1b[200~a\r\nb\rc\n\x1b[201~"}, []any{pasted("a\r\nb\rc\n")}},
		{"marks in pieces", []any{"\x1b[2", "00~a\x03\x1b", time.Second, "[20", "1~"}, []any{pasted("a\x03")}},
		{"a paste that lost its end", []any{"\x1b[200~a\r", time.Minute, "b"}, []any{pasted("a\n"), 'b'}},
		{"an unmarked paste", []any{"a\r\n\r\nb"}, []any{pasted("a\r\n\r\nb")}},
		{"an unmarked paste in pieces", []any{"a\r", 2 * ms, "b\r", 60 * ms, "c\r", time.Second, "\r"}, []any{pasted("a\nb\nc\n"), '\r'}},
		{"a long line at once", []any{long + "\r"}, []any{pasted(long), '\r'}},
		{"two typed lines", []any{"a\r", 100 * ms, "b\r\r"}, []any{'a', '\r', 'b', '\r', '\r'}},
	} {
		if got := decodeAll(&decoder{read: link(tc.script...)}); !slices.Equal(got, tc.want) {
			t.Errorf("%s: got %q, want %q", tc.name, got, tc.want)
		}
	}
}

func TestAPastePastTheLimitIsDroppedWhole(t *testing.T) {
	script := []any{pasteStart}
	for piece := strings.Repeat("x", maxPaste/16); len(script) < 19; {
		script = append(script, piece)
	}
	got := decodeAll(&decoder{read: link(append(script, pasteEnd+"a")...)})
	if !slices.Equal(got, []any{keyOverflow, 'a'}) {
		t.Errorf("got %d keys, want the overflow and then a", len(got))
	}
}

func TestACancelledReadKeepsHalfAPaste(t *testing.T) {
	d := &decoder{buf: []byte(pasteStart + "a\r")}
	d.read = func(context.Context, time.Duration) ([]byte, error) { return nil, context.Canceled }
	if _, _, err := d.next(t.Context(), forever); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	d.read = link("y\r" + pasteEnd)
	if got := decodeAll(d); !slices.Equal(got, []any{pasted("a\ny\n")}) {
		t.Errorf("got %q", got)
	}
}
