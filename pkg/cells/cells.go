// Package cells makes text fit for a terminal: harmless, measured and clipped.
// It measures one character at a time, so an emoji that is joined from several
// counts as wider than most terminals draw it.
package cells

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"
)

// Safe returns s with everything that could command a terminal, or hide or
// reorder text, written out: ^[ for escape, <U+202E> for a bidi override, \xff
// for a bad byte. Newlines and tabs stay. It judges each character alone, so
// the pieces of a stream need no more care than the whole.
func Safe(s string) string {
	var b strings.Builder
	b.Grow(len(s))
	for s != "" {
		r, n := utf8.DecodeRuneInString(s)
		switch {
		case r == utf8.RuneError && n == 1:
			fmt.Fprintf(&b, `\x%02x`, s[0])
		case plain(r):
			b.WriteString(s[:n])
		case r < utf8.RuneSelf:
			b.Write([]byte{'^', byte(r) ^ 0x40})
		default:
			fmt.Fprintf(&b, "<%U>", r)
		}
		s = s[n:]
	}
	return b.String()
}

func plain(r rune) bool {
	switch {
	case r < utf8.RuneSelf:
		return r >= ' ' && r != 0x7f || r == '\n' || r == '\t'
	case r == '\u200c' || r == '\u200d': // the joiners, which Persian and emoji need
		return true
	}
	return !unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp)
}

// SafeJSON escapes the characters that JSON allows as they are, but
// that a terminal would obey.
func SafeJSON(line []byte) []byte {
	out := make([]byte, 0, len(line))
	for _, r := range string(line) {
		if r >= 0x7f && unicode.In(r, unicode.Cc, unicode.Bidi_Control) {
			out = fmt.Appendf(out, `\u%04x`, r)
		} else {
			out = utf8.AppendRune(out, r)
		}
	}
	return out
}

// RuneWidth returns the number of columns that r takes.
func RuneWidth(r rune) int {
	switch {
	case r < utf8.RuneSelf:
		return 1
	case unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf):
		return 0
	}
	if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
		return 2
	}
	return 1
}

// Width returns the number of columns that one line of safe text takes.
func Width(s string) int {
	n := 0
	for _, r := range s {
		n += RuneWidth(r)
	}
	return n
}

// Line returns s as one safe line of at most the given columns, with each run
// of white space as one space, and an ellipsis where it was cut.
func Line(s string, columns int) string {
	var b strings.Builder
	used := 0
	for word := range strings.FieldsSeq(s) {
		if b.Len() > 0 {
			word = " " + word
		}
		word = Safe(word)
		b.WriteString(word)
		if used += Width(word); used > columns {
			break
		}
	}
	return Clip(b.String(), columns)
}

// Clip cuts one line of safe text to the given columns, ending in an ellipsis.
func Clip(s string, columns int) string {
	if columns < 1 {
		return ""
	}
	used, cut := 0, 0
	for i, r := range s {
		if used < columns {
			cut = i
		}
		if used += RuneWidth(r); used > columns {
			return s[:cut] + "…"
		}
	}
	return s
}

// Wrap breaks one line of safe text at spaces, into rows of at most the given
// columns. A word that is longer than that stays whole.
func Wrap(s string, columns int) (rows []string) {
	start, end, used := 0, 0, 0
	for word := range strings.SplitAfterSeq(s, " ") {
		if bare := strings.TrimSuffix(word, " "); bare != "" && used > 0 && used+Width(bare) > columns {
			rows, start, used = append(rows, strings.TrimRight(s[start:end], " ")), end, 0
		}
		end, used = end+len(word), used+Width(word)
	}
	return append(rows, s[start:])
}

// A Point is a place on the screen, counted from where some text began.
// After a row's last column has been written, Col equals the screen's width
// until the next character wraps.
type Point struct{ Row, Col int }

// After returns where the cursor stands once safe text is written at p, on a
// screen of the given width. It passes over colour codes.
func (p Point) After(s string, columns int) Point {
	colour := false
	for _, r := range s {
		switch w := RuneWidth(r); {
		case colour || r == '\x1b':
			colour = r != 'm'
		case r == '\n':
			p = Point{p.Row + 1, 0}
		case r == '\t':
			p.Col = max(p.Col, min(p.Col/8*8+8, columns-1))
		case w > 0 && p.Col+w > columns:
			p = Point{p.Row + 1, min(w, columns)}
		default:
			p.Col += w
		}
	}
	return p
}
