package outline

import (
	"cmp"
	"strings"
)

// A scope is a kind of place in which a statement stands.
type scope int

const (
	noScope scope = iota
	global        // a file or a namespace
	members       // the body of a type
	local         // the body of a function, or an expression
)

// A finding is what a statement defines, if its name is not empty.
type finding struct {
	name, kind string
	parent     string // if the statement itself names one
	tag        string // a second name, as in typedef struct tag {} name
	inside     scope  // where its braces may hold more definitions
}

// A braced outlines a file in a language of braces.
type braced struct {
	cutter
	src    *source
	masked []byte
	defs   []Def
}

func (d dialect) parse(src *source) []Def {
	b := &braced{src: src, masked: mask(d, src.text)}
	if d == cFamily {
		b.defs = preprocess(src, b.masked)
	}
	b.cutter = cutter{d, string(b.masked), pairs(b.masked)}
	b.block(0, len(b.code), global, "", 0)
	return b.defs
}

func (b *braced) block(from, limit int, in scope, parent string, depth int) {
	var s statement
	for from < limit && depth < maxDepth {
		start, end := 0, 0
		if s, start, end = b.next(s, from, limit); end <= from {
			return
		}
		if from = end; len(s) == 0 {
			continue
		}
		f, holder := b.find(s, in, parent), parent
		if f.name != "" {
			holder = f.name
			b.add(f, parent, start, s[0].start, end)
		}
		for i, w := range s {
			switch body := w.text == "{}"; {
			case body && f.inside != noScope && s[i+1:].index("{}") < 0:
				b.block(w.start+1, min(int(b.closer[w.start]), limit), f.inside, holder, depth+1)
			case f.inside == local && (body || w.text == "()" || w.text == "[]") && strings.Contains(b.code[w.start:w.end], "{"):
				b.block(w.start+1, w.end-1, local, holder, depth+1)
			}
		}
	}
}

// add records a finding, given the offsets of its decorators, its start and its end.
func (b *braced) add(f finding, parent string, decorators, start, end int) {
	d := Def{
		Parent: strings.Clone(cmp.Or(f.parent, parent)), Kind: f.kind,
		Line: b.src.lineAt(start), End: b.src.lineAt(end - 1), Doc: b.src.commentAbove(b.masked, b.src.lineAt(decorators)),
	}
	for _, name := range []string{f.tag, f.name} {
		if name != "" && name != d.Name {
			d.Name = strings.Clone(name) // a slice would keep all the code alive
			b.defs = append(b.defs, d)
		}
	}
}

func (b *braced) find(s statement, in scope, parent string) finding {
	switch b.dialect {
	case cFamily:
		return findInC(s, in, parent, b.code)
	case java:
		return findInJava(s, in, parent)
	case rust:
		return findInRust(s, in)
	}
	return findInJavaScript(s, in, b.code)
}

// funcKind returns the kind of the function that s declares.
func funcKind(s statement) string {
	if s.last() == "{}" {
		return Func
	}
	return Decl
}

func findInJava(s statement, in scope, parent string) finding {
	head := s.before("=", "{}")
	if i := head.index("class", "interface", "enum", "record"); i >= 0 && isName(s.at(i+1)) && s.last() == "{}" {
		return finding{name: s.at(i + 1), kind: Type, inside: members}
	}
	i := head.index("()") - 1
	switch {
	case isName(s.at(i)) && (i > 0 && s.at(i-1) != "," || s.at(i) == parent): // not an enum's constant
		return finding{name: s.at(i), kind: funcKind(s)}
	case s.last() == "{}" && head.last() == parent && len(head) == len(s)-1: // a record's constructor
		return finding{name: parent, kind: Func}
	case in == members && head.index("static") >= 0 && head.index("final") >= 0:
		return finding{name: s.at(head.lastName()), kind: Value}
	}
	return finding{}
}

func findInRust(s statement, in scope) finding {
	for oneOf(s.at(0), "pub", "()", "async", "unsafe", "safe", "default", "extern", `"`, "auto") ||
		s.at(0) == "const" && oneOf(s.at(1), "fn", "unsafe", "async", "extern") {
		s = s[1:]
	}
	name := s.at(1)
	if name == "mut" || s.at(2) == "#" || s.at(0) == "macro_rules" {
		name = s.at(s.before(":", "{}", "()").lastName())
	}
	switch s.at(0) {
	case "fn":
		return finding{name: name, kind: funcKind(s)}
	case "macro_rules":
		return finding{name: name, kind: Func}
	case "struct", "enum", "union", "type":
		return finding{name: name, kind: Type}
	case "trait":
		return finding{name: name, kind: Type, inside: members}
	case "mod":
		if s.last() == "{}" {
			return finding{name: name, kind: Type, inside: global}
		}
	case "const", "static":
		if name != "_" {
			return finding{name: name, kind: Value}
		}
	case "impl":
		head := s.before("where", "+")
		return finding{name: s.at(head.lastName()), kind: Impl, inside: members}
	case "use":
	default:
		return finding{inside: in} // an extern block, or a macro that wraps items
	}
	return finding{}
}
