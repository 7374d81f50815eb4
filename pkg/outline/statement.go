package outline

import (
	"slices"
	"strings"
)

// A word is an identifier, a mark, or a bracketed group with all inside it.
type word struct {
	text       string // of a group: "()", "[]", "{}" or "<>"
	start, end int
}

// A statement is the words of one declaration or statement, such as
// [static int main () {}], without its decorators.
type statement []word

// at returns the text of word i, or "" if there is none.
func (s statement) at(i int) string {
	if i < 0 || i >= len(s) {
		return ""
	}
	return s[i].text
}

func (s statement) last() string { return s.at(len(s) - 1) }

// index returns the place of the first word that is one of texts, or -1.
func (s statement) index(texts ...string) int {
	return slices.IndexFunc(s, func(w word) bool { return slices.Contains(texts, w.text) })
}

// before returns s up to the first word that is one of texts.
func (s statement) before(texts ...string) statement {
	if i := s.index(texts...); i >= 0 {
		return s[:i]
	}
	return s
}

// lastName returns the place of the last identifier, or -1.
func (s statement) lastName() int {
	i := len(s) - 1
	for i >= 0 && !isName(s[i].text) {
		i--
	}
	return i
}

func isName(text string) bool {
	return text != "" && isWordByte(text[0]) && (text[0] < '0' || text[0] > '9')
}

func oneOf(text string, texts ...string) bool { return slices.Contains(texts, text) }

// Limits on a statement, its <type arguments> and its name, past which they are data.
const (
	maxWords     = 1000
	maxTypeBytes = 1000
	maxName      = 120 // the bytes of a name that is an expression
)

// A cutter cuts masked code into statements.
type cutter struct {
	dialect
	code   string
	closer []int32
}

// next returns the statement that starts at or after i and before limit, in
// buf. It spans start to end, with its decorators.
func (c *cutter) next(buf statement, i, limit int) (s statement, start, end int) {
	s, start = buf[:0], -1
	for end = i; len(s) < maxWords; {
		gap := end
		w := c.word(end, limit, s)
		if w.text == "" {
			return s, start, max(end, start+1)
		}
		if w.text == ";" || w.text == "," && c.dialect == javaScript && (s.last() == "{}" || s.index("class", "interface") < 0) {
			return s, start, w.end
		}
		if len(s) > 0 && c.ends(s, c.code[gap:w.start], w.text) {
			break
		}
		if start < 0 {
			start = w.start
		}
		if end = c.decorator(w, limit); end == w.start {
			s, end = append(s, w), w.end
		}
	}
	return s, start, end
}

// word returns the word at or after i, which follows s. At limit it is empty.
func (c *cutter) word(i, limit int, s statement) word {
	for i < limit && c.code[i] <= ' ' {
		i++
	}
	if i >= limit {
		return word{}
	}
	end := i + 1
	switch b := c.code[i]; {
	case c.closer[i] > 0:
		at := strings.IndexByte("()[]{}", b)
		return word{"()[]{}"[at : at+2], i, min(int(c.closer[i])+1, limit)}
	case b == '<' && s.last() != "operator" && s.at(len(s)-2) != "operator":
		if end := c.typeArguments(i, limit); end > i {
			return word{"<>", i, end}
		}
	case b == literal:
		for end < limit && c.code[end] == literal {
			end++
		}
		return word{`"`, i, end}
	case isWordByte(b) || b == '#' && c.dialect == javaScript:
		for end < limit && isWordByte(c.code[end]) {
			end++
		}
	case oneOf(c.code[i:min(i+2, limit)], "::", "=>", "->", "=="):
		end++
	}
	return word{c.code[i:end], i, end}
}

// typeArguments returns the end of the <...> that starts at i, or else i.
func (c *cutter) typeArguments(i, limit int) int {
	if c.dialect == javaScript && strings.HasPrefix(c.code[i:], "< ") {
		return i
	}
	depth := 0
	for j, steps := i, 0; j < limit && steps < maxTypeBytes && depth < 20; j, steps = j+1, steps+1 {
		switch b := c.code[j]; {
		case b == ';':
			return i
		case b == '<':
			depth++
		case b == '>' && c.code[j-1] != '=' && c.code[j-1] != '-':
			if depth--; depth == 0 {
				return j + 1
			}
		case c.closer[j] > 0:
			j = int(c.closer[j])
		}
	}
	return i
}

// decorator returns the end of the @decorator or #[attribute] that w starts,
// or else w's start.
func (c *cutter) decorator(w word, limit int) int {
	if w.text != "@" && (w.text != "#" || c.dialect != rust) {
		return w.start
	}
	end := w.end
	for end < limit && (isWordByte(c.code[end]) || c.code[end] == '.' || c.code[end] == '!') {
		end++
	}
	if c.code[w.start:end] == "@interface" {
		return w.end
	}
	if end < limit && c.closer[end] > 0 {
		end = min(int(c.closer[end])+1, limit)
	}
	return end
}

// ends reports whether s is complete without a semicolon, given the space
// and the word that follow it.
func (c *cutter) ends(s statement, gap, next string) bool {
	if next == "{}" || next != "[]" && next != "::" && strings.Contains(",.:?=|&->", next[:1]) {
		return false
	}
	newline := strings.Contains(gap, "\n")
	switch {
	case s.last() == "{}":
		isVariable := c.dialect == cFamily && s.index("()") < 0 // struct {} name
		return s.at(0) != "typedef" && (newline || !isVariable && (isMemberName(next) || next == "[]" || next == "*" || next == "~"))
	case c.dialect == cFamily:
		return endsInC(s, gap, next)
	case c.dialect == javaScript && newline:
		open := oneOf(s.last(), "=", "=>", ":", "?", ".", ",", "|", "&", "+", "-", "extends", "implements", "new")
		return !open && !oneOf(next, "()", "<>", "extends", "implements")
	}
	return false
}
