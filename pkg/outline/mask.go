package outline

import (
	"bytes"
	"slices"
)

// A dialect is one of the languages that mask can read.
type dialect int

const (
	javaScript dialect = iota // and TypeScript
	cFamily
	java
	rust
	python
)

// What mask leaves in the place of text that is not code.
const (
	literal   = '"'
	directive = '\x01' // a line for the C preprocessor
)

// A masker blanks the comments of a text and fills in its strings, so that
// the brackets and words that remain are code. Offsets stay as they were.
type masker struct {
	dialect
	text, code []byte
	depth      int // of templates within templates
}

func mask(d dialect, text []byte) []byte {
	m := masker{dialect: d, text: text, code: slices.Clone(text)}
	m.scan(0)
	return m.code
}

// scan masks the code from i on. Within a template it stops after the brace
// that closes the code.
func (m *masker) scan(i int) int {
	for braces := 0; i < len(m.text); {
		end, fill := i, byte(literal)
		switch m.text[i] {
		case '{':
			braces++
		case '}':
			if braces--; braces < 0 && m.depth > 0 {
				return i + 1
			}
		case '#', '/':
			if end, fill = m.comment(i), ' '; end == i {
				end, fill = m.regexp(i), literal
			}
		case '"', '\'', '`':
			end = m.quoted(i)
		}
		for j := i; j < end; j++ {
			if fill == literal || m.text[j] != '\n' {
				m.code[j] = fill
			}
		}
		i = max(end, i+1)
	}
	return i
}

// comment returns the end of the comment that starts at i, or else i. So do
// the methods below, for their kinds of text.
func (m *masker) comment(i int) int {
	switch {
	case m.text[i] == '#' && (m.dialect == python || i == 0 && m.has(i, "#!/")):
	case m.dialect == python:
		return i
	case m.has(i, "/*"):
		return m.after(i+2, "*/")
	case !m.has(i, "//") || m.dialect == javaScript && i > 3 && m.has(i-1, ":") && isWordByte(m.text[i-2]): // a URL in JSX
		return i
	}
	return lineEnd(m.text, i)
}

func (m *masker) regexp(i int) int {
	if m.dialect != javaScript || m.text[i] != '/' || m.has(i, "/>") && i > 0 && m.text[i-1] != '(' {
		return i
	}
	before := bytes.TrimRight(m.code[max(i-maxDefLine, 0):i], " \t\r\n")
	if len(before) > 0 && bytes.IndexByte([]byte("(,=:[!&|?{;+"), before[len(before)-1]) < 0 &&
		!bytes.HasSuffix(before, []byte("return")) && !bytes.HasSuffix(before, []byte("=>")) {
		return i
	}
	inClass := false
	for j := i + 1; j < min(len(m.text), i+maxRegexp) && m.text[j] != '\n'; j++ {
		switch c := m.text[j]; {
		case c == '\\':
			j++
		case c == '[' || c == ']':
			inClass = c == '['
		case c == '/' && !inClass:
			return j + 1
		}
	}
	return i
}

// maxRegexp bounds the look for the end of what may not be a regexp at all.
const maxRegexp = 2000

func (m *masker) quoted(i int) int {
	quote := string(m.text[i : i+1])
	afterWord := i > 0 && isWordByte(m.text[i-1])
	switch {
	case quote == "`" && m.dialect != javaScript:
		return i
	case quote == "`":
		return m.closing(i+1, quote, true)
	case (m.dialect == python || m.dialect == java) && m.has(i, quote+quote+quote):
		return m.closing(i+3, quote+quote+quote, true)
	case m.dialect == rust && quote == `"`:
		prefix := bytes.TrimRight(m.text[:i], "#")
		if bytes.HasSuffix(prefix, []byte("r")) {
			return m.after(i+1, quote+string(m.text[len(prefix):i]))
		}
		return m.closing(i+1, quote, true)
	case m.dialect == rust && i+2 < len(m.text) && m.text[i+1] < 0x80 && m.text[i+1] != '\\' && m.text[i+2] != '\'':
		return i // a lifetime
	case m.dialect == cFamily && afterWord && m.has(i-1, `R"`):
		if tag, _, ok := bytes.Cut(m.text[i+1:min(i+18, len(m.text))], []byte("(")); ok {
			return m.after(i+1, ")"+string(tag)+quote)
		}
	case quote == "'" && afterWord && (m.dialect == javaScript || m.dialect == cFamily && !m.has(i+2, "'") && !m.has(i+1, `\`)):
		return i // an apostrophe in JSX, or 1'000
	}
	return m.closing(i+1, quote, false)
}

// closing returns the end of a string whose content starts at i.
func (m *masker) closing(i int, quote string, multiline bool) int {
	for ; i < len(m.text); i++ {
		switch c := m.text[i]; {
		case c == '\\':
			if i++; m.has(i, "\r\n") {
				i++
			}
		case c == '\n' && !multiline:
			return i
		case c == quote[0] && m.has(i, quote):
			return i + len(quote)
		case quote == "`" && m.has(i, "${") && m.depth < maxDepth:
			m.depth++
			i = m.scan(i+2) - 1
			m.depth--
		}
	}
	return len(m.text)
}

func (m *masker) has(i int, s string) bool {
	return i+len(s) <= len(m.text) && string(m.text[i:i+len(s)]) == s
}

// after returns the offset after the next s from i, or the text's end.
func (m *masker) after(i int, s string) int {
	if n := bytes.Index(m.text[i:], []byte(s)); n >= 0 {
		return i + n + len(s)
	}
	return len(m.text)
}

func lineEnd(text []byte, i int) int {
	if n := bytes.IndexByte(text[i:], '\n'); n >= 0 {
		return i + n
	}
	return len(text)
}

func isWordByte(b byte) bool {
	return 'a' <= b|0x20 && b|0x20 <= 'z' || '0' <= b && b <= '9' || b == '_' || b == '$' || b >= 0x80
}

// wordEnd returns the end of the identifier that starts at i, or else i.
func wordEnd(code []byte, i int) int {
	for i < len(code) && isWordByte(code[i]) {
		i++
	}
	return i
}

// pairs returns, by the offset of each opening bracket that is closed, the
// offset of its closer. A brace outranks the others, so that one stray bracket
// upsets no more than its block, and one left open runs to the end.
func pairs(code []byte) []int32 {
	closer := make([]int32, len(code))
	var open []int32
	braces := 0
	for i, c := range code {
		switch c {
		case '{':
			braces++
			open, closer[i] = append(open, int32(i)), int32(len(code))
		case '(', '[':
			open = append(open, int32(i))
		case ')', ']':
			if n := len(open) - 1; n >= 0 && code[open[n]] != '{' {
				closer[open[n]], open = int32(i), open[:n]
			}
		case '}':
			for before := braces; braces == before && braces > 0; open = open[:len(open)-1] {
				if top := open[len(open)-1]; code[top] == '{' {
					closer[top] = int32(i)
					braces--
				}
			}
		}
	}
	return closer
}
