package console

import (
	"bytes"
	"context"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/chzyer/readline"
)

// How long the decoder waits for more bytes before it decides.
const (
	escapeWait   = 70 * time.Millisecond  // Esc, or the start of a sequence? A turn must stop within 100 ms.
	sequenceWait = time.Second            // for the rest of a sequence or character that has clearly begun
	enterWait    = 20 * time.Millisecond  // Enter, or a line end in an unmarked paste?
	burstWait    = 150 * time.Millisecond // for the rest of an unmarked paste
	pasteWait    = 5 * time.Second        // for the end of a marked one
)

// The size of the largest paste, and what is said of a larger one.
const (
	maxPaste   = 64 << 20
	overflowed = "that paste is over 64 MiB and was dropped; save it in a file and name that"
)

// burstBytes is more than anyone types between two reads.
const burstBytes = 256

const pasteStart, pasteEnd = "\x1b[200~", "\x1b[201~"

// A key is a character, one of readline's Char and Meta codes, or one of these.
const (
	keyNone     rune = -100 - iota // nothing came in time, or nothing that has a meaning
	keyEsc                         // alone
	keyDelete                      // unlike Ctrl+D, it never means the end of input
	keyPaste                       // comes with its text
	keyOverflow                    // a paste past maxPaste
)

// sequences holds the keys that follow an escape. Modifiers that make no
// difference are not in it; see sequenceKey.
var sequences = map[string]rune{
	"[A": readline.CharPrev, "[B": readline.CharNext, "[C": readline.CharForward, "[D": readline.CharBackward,
	"[H": readline.CharLineStart, "[1~": readline.CharLineStart, "[7~": readline.CharLineStart,
	"[F": readline.CharLineEnd, "[4~": readline.CharLineEnd, "[8~": readline.CharLineEnd,
	"[3~": keyDelete, "[3;5~": readline.MetaDelete, "d": readline.MetaDelete,
	"[1;5C": readline.MetaForward, "[1;3C": readline.MetaForward, "f": readline.MetaForward,
	"[1;5D": readline.MetaBackward, "[1;3D": readline.MetaBackward, "b": readline.MetaBackward,
	"\x7f": readline.CharCtrlW, "\b": readline.CharCtrlW,
	"\r": '\n', "\n": '\n', "[13;2u": '\n', "[27;2;13~": '\n', // Alt+Enter, and Shift+Enter where it is reported
}

// A decoder turns a terminal's bytes into whole keys and whole pastes.
// A call that fails consumes nothing, so the next can carry on.
type decoder struct {
	read     func(ctx context.Context, wait time.Duration) ([]byte, error)
	lineMode bool // the terminal ends a line with a newline, as an editor's shell buffer does
	wary     bool // a question is open, so Enter gets longer to prove part of a paste
	buf      []byte
	arrived  time.Time // when buf last grew
	escaped  time.Time // when the last key was taken for a lone Esc
	overflow bool      // the current paste has lost bytes
	err      error     // of the current call
}

// takeTypedAhead reads what was typed before the mode was set, when Enter
// still gave a newline.
func (d *decoder) takeTypedAhead() {
	defer func(mode bool) { d.lineMode = mode }(d.lineMode)
	d.lineMode = true
	d.more(context.Background(), 0)
}

// more reports whether more bytes arrived within wait of the last ones, or
// of now if none are left.
func (d *decoder) more(ctx context.Context, wait time.Duration) bool {
	if d.err != nil {
		return false
	}
	if len(d.buf) > 0 {
		wait = max(wait-time.Since(d.arrived), 0)
	}
	var data []byte
	if data, d.err = d.read(ctx, wait); d.lineMode {
		data = []byte(strings.NewReplacer("\r\n", "\r", "\n", "\r").Replace(string(data)))
	}
	if len(data) > 0 {
		d.buf, d.arrived = append(d.buf, data...), time.Now()
	}
	return len(data) > 0
}

// next returns the next key that begins within wait, and its text if it is a paste.
func (d *decoder) next(ctx context.Context, wait time.Duration) (key rune, text string, err error) {
	if d.err = nil; len(d.buf) == 0 && !d.more(ctx, wait) {
		return keyNone, "", d.err
	}
	if time.Since(d.escaped) < sequenceWait && isSequenceTail(d.buf) {
		d.buf = append([]byte{'\x1b'}, d.buf...) // it came too late to tell, but it is not text
	}
	var n int
	if d.buf[0] == '\x1b' {
		key, text, n = d.escape(ctx)
	} else if n = d.burst(ctx); n > 0 {
		key, text = keyPaste, pasteText(d.buf[:n])
	} else {
		for !utf8.FullRune(d.buf) && d.more(ctx, sequenceWait) {
		}
		key, n = utf8.DecodeRune(d.buf)
	}
	if d.err != nil {
		return keyNone, "", d.err
	}
	if key == keyPaste && d.overflow {
		key, text = keyOverflow, ""
	}
	d.buf, d.escaped, d.overflow = d.buf[n:], time.Time{}, false
	if key == keyEsc {
		d.escaped = time.Now()
	}
	return key, text, nil
}

// escape decodes the first n bytes, which start with an escape.
func (d *decoder) escape(ctx context.Context) (key rune, text string, n int) {
	if len(d.buf) == 1 && !d.more(ctx, escapeWait) {
		return keyEsc, "", 1
	}
	for sequenceLen(d.buf[1:]) == 0 {
		if !d.more(ctx, sequenceWait) {
			return keyNone, "", len(d.buf)
		}
	}
	n = 1 + sequenceLen(d.buf[1:])
	if string(d.buf[:n]) == pasteStart {
		return d.paste(ctx)
	}
	if key = sequenceKey(string(d.buf[1:n])); key == keyNone && n == 2 {
		return keyEsc, "", 1 // and then a key of its own
	}
	return key, "", n
}

// sequenceLen returns the length of the sequence that starts b, its escape
// left out, or 0 if it is not whole yet.
func sequenceLen(b []byte) int {
	if b[0] != '[' && b[0] != 'O' {
		return 1
	}
	for i := 1; i < len(b); i++ {
		if b[i] < ' ' {
			return i // broken off by another key
		} else if b[i] >= '@' {
			return i + 1
		}
	}
	return 0
}

func sequenceKey(s string) rune {
	if s[0] == 'O' {
		s = "[" + s[1:]
	}
	key, ok := sequences[s]
	if !ok && strings.HasPrefix(s, "[1;") {
		key, ok = sequences["["+s[len(s)-1:]]
	}
	if !ok {
		return keyNone
	}
	return key
}

func isSequenceTail(b []byte) bool {
	n := sequenceLen(b)
	return n > 1 && (sequenceKey(string(b[:n])) != keyNone || string(b[:n]) == pasteStart[1:])
}

// paste decodes a paste that the terminal has marked.
func (d *decoder) paste(ctx context.Context) (key rune, text string, n int) {
	for from := 0; ; {
		if i := bytes.Index(d.buf[from:], []byte(pasteEnd)); i >= 0 {
			return keyPaste, pasteText(d.buf[len(pasteStart) : from+i]), from + i + len(pasteEnd)
		}
		d.bound()
		if from = len(d.buf) - len(pasteEnd); !d.more(ctx, pasteWait) {
			return keyPaste, pasteText(d.buf[len(pasteStart):]), len(d.buf)
		}
	}
}

// bound drops the middle of a paste that has grown too large.
func (d *decoder) bound() {
	if len(d.buf) > maxPaste+len(pasteStart+pasteEnd) {
		d.buf, d.overflow = append(d.buf[:len(pasteStart)], d.buf[len(d.buf)-len(pasteEnd):]...), true
	}
}

// burst returns the length of the unmarked paste that comes next, or 0. It
// gives itself away by coming faster than anyone types: text on the heels of
// a line's end, or a great deal at once.
func (d *decoder) burst(ctx context.Context) int {
	n, wait := textLen(d.buf), enterWait
	if d.wary {
		wait = burstWait
	}
	for n < burstBytes && !textAfter(d.buf[:n], "\r\n") {
		if n < len(d.buf) || !bytes.ContainsAny(d.buf, "\r\n") || !d.more(ctx, wait) {
			return 0
		}
		n += textLen(d.buf[n:])
	}
	for n == len(d.buf) {
		d.bound()
		if n = len(d.buf); !d.more(ctx, burstWait) {
			break
		}
		n += textLen(d.buf[n:])
	}
	if !textAfter(d.buf[:n], "\r") {
		return len(bytes.TrimRight(d.buf[:n], "\r")) // the only CR is the Enter that follows
	}
	return n
}

// textAfter reports whether b has text after one of the given line ends.
func textAfter(b []byte, ends string) bool {
	return bytes.ContainsAny(bytes.TrimRight(b, "\r\n"), ends)
}

// textLen returns how many bytes of b come before a key that no text holds.
func textLen(b []byte) int {
	for i, c := range b {
		if c < ' ' && c != '\t' && c != '\r' && c != '\n' || c == 0x7f {
			return i
		}
	}
	return len(b)
}

// pasteText returns what was copied. Most terminals paste each LF as a CR; if
// an LF has come, this one does not, and any CR is the text's own.
func pasteText(b []byte) string {
	if bytes.ContainsRune(b, '\n') {
		return string(b)
	}
	return strings.ReplaceAll(string(b), "\r", "\n")
}
