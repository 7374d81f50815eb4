package outline

import (
	"bytes"
	"regexp"
	"strings"
	"sync"
)

// A nest follows definitions that hold all that is indented below them.
type nest struct {
	defs []Def
	open []opened // the outermost first
}

type opened struct{ def, indent int }

// leave closes the definitions that a line with this indent is outside of,
// with last as their last line.
func (n *nest) leave(indent, last int) {
	for ; len(n.open) > 0 && n.open[len(n.open)-1].indent >= indent; n.open = n.open[:len(n.open)-1] {
		n.defs[n.open[len(n.open)-1].def].End = last
	}
}

func (n *nest) enter(d Def, indent int) {
	if len(n.open) > 0 && d.Parent == "" {
		d.Parent = n.defs[n.open[len(n.open)-1].def].Name
	}
	n.open, n.defs = append(n.open, opened{len(n.defs), indent}), append(n.defs, d)
}

// split returns a line's indent, its first word and what follows that.
func split(line []byte) (indent int, first string, rest []byte) {
	rest = bytes.TrimLeft(line, " \t")
	end := wordEnd(rest, 0)
	return len(line) - len(rest), string(rest[:end]), bytes.TrimSpace(rest[end:])
}

func parsePython(src *source) []Def {
	code := mask(python, src.text)
	closer := pairs(code)
	var n nest
	last, decorated := 0, 0
	for start, end := 0, 0; start < len(code); start = end + 1 {
		end = logicalLineEnd(code, closer, start)
		indent, first, rest := split(code[start:end])
		if first == "" && len(rest) == 0 {
			continue
		}
		n.leave(indent, last)
		d := Def{Line: src.lineAt(start)}
		if first == "async" {
			_, first, rest = split(rest)
		}
		switch name := string(rest[:wordEnd(rest, 0)]); {
		case first == "def" && bytes.HasSuffix(rest, []byte(": ...")): // a stub or an overload
			d.Name, d.Kind = name, Decl
		case first == "def":
			d.Name, d.Kind = name, Func
		case first == "class", first == "type" && indent == 0:
			d.Name, d.Kind = name, Type
		case indent == 0 && isAssignment(first, rest):
			d.Name, d.Kind = first, Value
		}
		if decorated == 0 {
			decorated = d.Line
		}
		if d.Name != "" {
			d.Doc = src.commentAbove(code, decorated)
			n.enter(d, indent)
		}
		if last = src.lineAt(end); first != "" || !bytes.HasPrefix(rest, []byte("@")) {
			decorated = 0
		}
	}
	n.leave(0, last)
	return n.defs
}

func isAssignment(first string, rest []byte) bool {
	return len(rest) > 1 && (rest[0] == '=' && rest[1] != '=' || rest[0] == ':' && !oneOf(first, "else", "try", "except", "finally"))
}

// logicalLineEnd returns the offset of the newline that ends a Python statement.
func logicalLineEnd(code []byte, closer []int32, i int) int {
	for escaped := false; i < len(code) && (code[i] != '\n' || escaped); i++ {
		escaped = code[i] == '\\' || escaped && code[i] == '\r'
		if end := int(closer[i]); end > 0 && end < len(code) {
			i = end
		}
	}
	return i
}

var (
	rubyDef = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?:(?:\w+ )?def\s+(?:([@\w:]+)(?:\.|::))?([\pL\w]+[?!=]?|[^\s\w(;]+)|(?:class|module)\s+(?:::)?(?:\w+::)*([A-Z]\w*)|([A-Z]\w*)\s*=[^=~>])`)
	})
	rubyHeredoc = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`<<[-~]?['"]?(\w+)`) })
)

// parseRuby goes by indentation, since only a full parser can tell which of
// Ruby's keywords take an "end".
func parseRuby(src *source) []Def {
	code := maskLines(src, rubyHeredoc())
	var n nest
	last := 0
	for line := 1; line <= len(src.starts); line++ {
		text := src.line(code, line)
		indent, first, rest := split(text)
		switch {
		case len(rest) == 0 && oneOf(first, "", "private", "protected", "public"): // these are often outdented
			continue
		case first == "end" || first == "" && (rest[0] == '}' || rest[0] == ']'):
			n.leave(indent+1, last)
			n.leave(indent, line)
		case first == "" && oneOf(string(rest[:1]), ")", `"`), oneOf(first, "rescue", "ensure", "else"):
		default:
			n.leave(indent, last)
			if d := findInRuby(text[indent:]); d.Name != "" {
				d.Line, d.Doc = line, src.commentAbove(code, line)
				n.enter(d, indent)
			}
		}
		last = line
	}
	n.leave(0, last)
	return n.defs
}

func findInRuby(line []byte) Def {
	m := rubyDef().FindSubmatch(line[:min(len(line), maxDefLine)])
	switch {
	case m == nil:
		return Def{}
	case m[2] != nil:
		return Def{Name: string(m[2]), Parent: strings.TrimPrefix(string(m[1]), "self"), Kind: Func}
	case m[3] != nil:
		return Def{Name: string(m[3]), Kind: Type}
	}
	return Def{Name: string(m[4]), Kind: Value}
}

// maskLines masks the lines of Ruby or shell that are comments or lie in
// here-documents. The group in heredoc is the word that ends one.
func maskLines(src *source, heredoc *regexp.Regexp) []byte {
	code := bytes.Clone(src.text)
	lastUse := map[string]int{} // a shift such as 1<<N has no end, and so is no here-document
	for n := 1; n <= len(src.starts); n++ {
		if text := bytes.TrimSpace(src.line(code, n)); len(text) > 0 && wordEnd(text, 1) == len(text) {
			lastUse[string(text)] = n
		}
	}
	until, fill := "", byte(' ')
	for n := 1; n <= len(src.starts); n++ {
		line := src.line(code, n)
		switch text := string(bytes.TrimSpace(line)); {
		case until != "":
			if text == until {
				until = ""
			}
		case strings.HasPrefix(text, "#") && !strings.HasPrefix(text, "#!"):
			fill = ' '
		case strings.HasPrefix(text, "=begin"):
			until, fill = "=end", ' '
		case strings.Contains(text, "<<"):
			if m := heredoc.FindStringSubmatch(text); m != nil && lastUse[m[1]] > n {
				until, fill = m[1], literal
			}
			continue
		default:
			continue
		}
		copy(line, bytes.Repeat([]byte{fill}, len(line)))
	}
	return code
}
