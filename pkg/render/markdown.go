package render

import (
	"strings"
	"unicode/utf8"
)

// maxSpan bounds how many bytes wait for a closing mark. A mark that is not
// closed by then, or on its line, is shown as it was written.
const maxSpan = 160

// A markdown styles headings, bold and code as they stream. It neither wraps
// nor indents, so code can be copied from the screen. What it shows does not
// depend on how the text was split.
type markdown struct {
	palette
	held    string // the text that cannot be judged yet
	last    byte   // the byte before held; 0 at the start of a line
	fence   string // the mark that opened the current code block
	heading bool
}

// write takes safe text, and returns what can be shown now. With final set,
// that is all of it.
func (m *markdown) write(s string, final bool) string {
	if !m.palette {
		return s
	}
	var out strings.Builder
	for m.held += s; m.held != ""; {
		shown, n := m.next(m.held, final)
		if n == 0 {
			break
		}
		if m.heading {
			shown = m.paint(bold, shown)
		}
		out.WriteString(shown)
		if m.last, m.held = m.held[n-1], m.held[n:]; m.last == '\n' {
			m.last, m.heading = 0, false
		}
	}
	return out.String()
}

// next returns how to show the first n bytes of s. It needs more text if n is 0.
func (m *markdown) next(s string, final bool) (shown string, n int) {
	line, _, whole := strings.Cut(s[:min(len(s), maxSpan)], "\n")
	whole = whole || final || len(s) >= maxSpan
	if m.last == 0 && line != "" {
		if shown, n, ok := m.block(line, whole); ok {
			return shown, n
		}
	}
	switch {
	case line == "":
		return "\n", 1
	case m.fence == "" && (s[0] == '`' || s[0] == '*'):
		return m.span(line, whole)
	}
	stops := "\n`*"
	if m.fence != "" {
		stops = "\n"
	}
	if n = strings.IndexAny(s, stops); n < 0 {
		n = len(s)
	}
	return s[:n], n
}

// block is next for the start of a line. It reports whether the line is, or
// may yet be, a fence or a heading.
func (m *markdown) block(line string, whole bool) (shown string, n int, ok bool) {
	text := strings.TrimLeft(line, " ")
	if mark := run(text, "`~"); len(mark) >= 3 || mark == text {
		info := strings.TrimSpace(text[len(mark):])
		switch {
		case !whole:
			return "", 0, true
		case len(mark) < 3 || strings.Contains(info, "`") || !utf8.ValidString(line):
			return "", 0, false
		case m.fence == "":
			m.fence = mark
		case info == "" && strings.HasPrefix(mark, m.fence):
			m.fence = ""
		default:
			return "", 0, false
		}
		return m.paint(dim, line), len(line), true
	}
	if mark := run(line, "#"); m.fence == "" && mark != "" && len(mark) <= 6 {
		if m.heading = strings.HasPrefix(line[len(mark):], " "); m.heading {
			return "", len(mark) + 1, true
		}
		return "", 0, mark == line && !whole
	}
	return "", 0, false
}

// span is next for text that starts with a backtick or an asterisk.
func (m *markdown) span(line string, whole bool) (shown string, n int) {
	mark := run(line, "`*")
	rest := line[len(mark):]
	code := mark[0] == '`'
	if rest == "" && !whole {
		return "", 0
	}
	// As in 2 ** 3 and src/**/a.go, most asterisks open nothing.
	if !code && (mark != "**" || strings.HasPrefix(rest, " ") || !strings.ContainsRune("\x00 \t([\"", rune(m.last))) {
		return mark, len(mark)
	}
	inner, _, closed := strings.Cut(rest, mark)
	switch n = len(inner) + 2*len(mark); {
	case !closed && !whole:
		return "", 0
	case closed && code:
		return m.paint(cyan, inner), n
	case closed && !strings.HasSuffix(inner, " "):
		nested := markdown{palette: m.palette, last: ' ', heading: true}
		return nested.write(inner, true), n
	}
	return mark, len(mark)
}

// run returns the repeats of one of marks with which s starts.
func run(s, marks string) string {
	if s == "" || !strings.Contains(marks, s[:1]) {
		return ""
	}
	return s[:len(s)-len(strings.TrimLeft(s, s[:1]))]
}
