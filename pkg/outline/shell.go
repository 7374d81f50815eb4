package outline

import (
	"bytes"
	"regexp"
	"sync"
)

var (
	shellFunc = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?:function\s+([\w:.@+-]+)|([\w:.@+-]+)\s*\(\s*\))`)
	})
	shellHeredoc = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?:^|[^<])<<-?\s*['"\\]?([A-Za-z_]\w*)`) })
)

// parseShell returns the functions of a script. One that does not end on its
// first line ends at the next closing bracket that is indented no further.
func parseShell(src *source) []Def {
	code := maskLines(src, shellHeredoc())
	var n nest
	for line := 1; line <= len(src.starts); line++ {
		text := src.line(code, line)
		indent, _, _ := split(text)
		text = bytes.TrimSpace(text)
		if bytes.HasPrefix(text, []byte("}")) || string(text) == ")" {
			n.leave(indent, line)
		}
		m := shellFunc().FindSubmatch(text[:min(len(text), maxDefLine)])
		if m == nil {
			continue
		}
		n.leave(indent, line-1)
		n.enter(Def{Name: string(m[1]) + string(m[2]), Kind: Func, Line: line, Doc: src.commentAbove(code, line)}, indent)
		if braces := bytes.Count(text, []byte("{")); braces > 0 && braces == bytes.Count(text, []byte("}")) {
			n.leave(indent, line)
		}
	}
	n.leave(0, len(src.starts))
	return n.defs
}
