package outline

import (
	"bytes"
	"strings"
)

// preprocess returns the macros of masked C or C++, and masks its directives.
// Where the first branch of an #if leaves a brace open, the others would open
// it again, so it masks those too.
func preprocess(src *source, code []byte) (macros []Def) {
	var depths []int // of braces, at each open #if
	depth, skipping := 0, 0
	for n := 1; n <= len(src.starts); n++ {
		line, first := src.line(code, n), n
		rest, isDirective := bytes.CutPrefix(bytes.TrimSpace(line), []byte("#"))
		if !isDirective && skipping == 0 {
			depth += bytes.Count(line, []byte("{")) - bytes.Count(line, []byte("}"))
			continue
		}
		for n < len(src.starts) && bytes.HasSuffix(bytes.TrimSpace(src.line(src.text, n)), []byte(`\`)) {
			n++
		}
		rest = bytes.TrimSpace(rest)
		switch keyword := string(rest[:wordEnd(rest, 0)]); {
		case !isDirective:
		case strings.HasPrefix(keyword, "if"):
			depths = append(depths, depth)
		case strings.HasPrefix(keyword, "el") && skipping == 0 && len(depths) > 0 && depths[len(depths)-1] != depth:
			skipping = len(depths)
		case keyword == "endif" && len(depths) > 0:
			if depths = depths[:len(depths)-1]; len(depths) < skipping {
				skipping = 0
			}
		case keyword == "define":
			if d, ok := macro(bytes.TrimSpace(rest[len(keyword):])); ok {
				d.Line, d.End, d.Doc = first, n, src.commentAbove(code, first)
				macros = append(macros, d)
			}
		}
		for ; first <= n; first++ {
			line := bytes.TrimSuffix(src.line(code, first), []byte("\n"))
			for i := range line {
				line[i] = directive
			}
		}
	}
	return macros
}

// macro reads what follows #define. One with no value, such as a guard, is left out.
func macro(text []byte) (d Def, ok bool) {
	end := wordEnd(text, 0)
	if end == 0 || end == len(text) {
		return d, false
	}
	if text[end] == '(' {
		return Def{Name: string(text[:end]), Kind: Func}, true
	}
	return Def{Name: string(text[:end]), Kind: Value}, true
}

// endsInC finds the ends of labels, and of macros that need no semicolon.
func endsInC(s statement, gap, next string) bool {
	if s.last() == ":" {
		return len(s) <= 3 && oneOf(s.at(len(s)-2), "public", "private", "protected", "slots", "signals")
	}
	if !strings.Contains(gap, "\n") || s.last() == "," || next == "()" {
		return false
	}
	alone := isMacro(s.at(0)) && (len(s) == 1 || len(s) == 2 && s.at(1) == "()")
	blankLine := strings.Contains(gap, "\n\n") || strings.Contains(gap, "\n\r\n")
	return blankLine && s.at(0) != "template" || alone && strings.Contains(s.at(0), "_") ||
		oneOf(next, "public", "private", "protected") && s.index(":") < 0
}

func isMacro(text string) bool { return len(text) > 1 && isName(text) && text == strings.ToUpper(text) }

func findInC(s statement, in scope, parent, code string) finding {
	for s.at(0) == "template" && s.at(1) == "<>" {
		s = s[2:]
	}
	switch {
	case s.before("{}").index("namespace") >= 0, s.at(0) == "extern" && s.at(2) == "{}":
		return finding{inside: global}
	case s.at(0) == "using" && s.at(2) == "=":
		return finding{name: s.at(1), kind: Type}
	case oneOf(s.at(0), "using", "static_assert", "_Static_assert") || s.at(0) == "friend" && s.last() != "{}":
		return finding{}
	case s.before("{}").index("typedef") >= 0:
		return finding{name: typedefName(s, code), tag: findCType(s).name, kind: Type}
	}
	if f := findCType(s); f.kind != "" {
		return f
	}
	if f := findCFunc(s, parent, code); f.name != "" {
		return f
	}
	if head := s.before("=", "[]"); in == global && s.index("=") > 1 && isName(head.last()) {
		return finding{name: head.last(), kind: Value}
	}
	return finding{}
}

func typedefName(s statement, code string) string {
	for i, w := range s {
		if inner := code[w.start:w.end]; w.text == "()" && s.at(i+1) == "()" { // (*name)(arguments)
			inner = strings.TrimRight(inner, ") \t")
			return inner[strings.LastIndexAny(inner, "(* \t\n")+1:]
		}
	}
	s = s[s.index("{}")+1:].before(",", "__attribute__")
	return s.at(s.lastName())
}

// findCType reads a struct, class, union or enum that has a body.
func findCType(s statement) finding {
	head := s.before("{}").before(":")
	i := head.index("struct", "class", "union", "enum")
	if i < 0 || s.index("{}") < 0 || head.index("=") >= 0 {
		return finding{}
	}
	head = head[i+1:].before("final")
	if j := head.index("()"); j >= 0 && !isMacro(head.at(j-1)) && !isSpecifier(head.at(j-1)) || head.last() == "()" {
		return finding{} // a function that returns one
	}
	if s.at(i) == "enum" {
		return finding{name: head.at(head.lastName()), kind: Type}
	}
	return finding{name: head.at(head.lastName()), kind: Type, inside: members}
}

// isSpecifier reports whether a word that parentheses follow is not a function's name.
func isSpecifier(text string) bool {
	return oneOf(text, "__attribute__", "__attribute", "__declspec", "decltype", "typeof", "__typeof__", "alignas", "_Alignas",
		"noexcept", "throw", "requires", "explicit", "asm", "__asm__", "void", "int", "char")
}

// findCFunc takes for a function's name the first that parentheses follow, or
// the last if they all look like macros.
func findCFunc(s statement, parent, code string) (f finding) {
	at := -1
	for i := 0; i < len(s) && !oneOf(s.at(i), "=", "{}", ":"); i++ {
		if s.at(i) == "operator" && i+2 < len(s) {
			end := i + 2 + max(s[i+2:].index("()"), 0)
			at, f.name = i, strings.Join(strings.Fields(code[s[i].start:s[end].start]), " ")
			break
		}
		next := i + 1
		if s.at(next) == "<>" {
			next++
		}
		if isName(s.at(i)) && s.at(next) == "()" && !isSpecifier(s.at(i)) && s.at(next+1) != "()" {
			if at, f.name = i, s.at(i); !isMacro(f.name) || f.name == parent || s.at(i-1) == "::" {
				break
			}
		}
	}
	switch f.kind = funcKind(s); {
	case at == 0 && f.kind == Decl && f.name != parent && s.at(0) != "operator": // a macro's use
		return finding{}
	case at == 0 && isMacro(f.name) && f.name != parent: // TEST(Suite, Name) {}
		if arguments := code[s[1].start:s[1].end]; len(arguments) < maxName {
			f.name += strings.Join(strings.Fields(arguments), "")
		}
	case s.at(at-1) == "~":
		at, f.name = at-1, "~"+f.name
	}
	if s.at(at-1) == "::" {
		f.parent = s.at(s[:at].lastName())
	}
	return f
}
