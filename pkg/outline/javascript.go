package outline

import "strings"

// findInJavaScript also reads TypeScript. It looks inside functions and
// expressions, since whole modules are written in them.
func findInJavaScript(s statement, in scope, code string) finding {
	byDefault := s.at(0) == "export" && s.at(1) == "default"
	for isModifier(s.at(0)) && (isMemberName(s.at(1)) || oneOf(s.at(1), "*", "[]")) ||
		s.at(0) == "const" && s.at(1) == "enum" {
		s = s[1:]
	}
	if in != global && s.at(0) == "[]" && s[0].end-s[0].start < maxName { // [Symbol.iterator]
		s[0].text = strings.Join(strings.Fields(code[s[0].start:s[0].end]), "")
	}
	if i := s.index("class"); i > 0 && s.at(i-1) == "=>" { // a mixin
		s = s[i:]
	}
	name := s.at(1)
	if name == "*" {
		name = s.at(2)
	}
	named := isName(name) && name != "extends"
	if !named && byDefault {
		name, named = "default", true
	}
	switch first := s.at(0); {
	case first == "function" && named:
		return finding{name: name, kind: funcKind(s), inside: local}
	case (first == "class" || first == "interface") && named:
		return finding{name: name, kind: Type, inside: members}
	case (first == "namespace" || first == "module") && named:
		return finding{name: name, kind: Type, inside: global}
	case (first == "enum" || first == "type" && oneOf(s.at(2), "=", "<>")) && named:
		return finding{name: name, kind: Type}
	case first == "class" && s.last() == "{}":
		return finding{inside: members}
	case first == "global" && name == "{}" || first == "module" && name == `"`:
		return finding{inside: global}
	case isMethod(s, in):
		return finding{name: first, kind: funcKind(s), inside: local}
	}
	return findBinding(s, in)
}

func isModifier(text string) bool {
	return oneOf(text, "export", "default", "declare", "abstract", "async", "static", "public", "private",
		"protected", "readonly", "override", "accessor", "get", "set", "*", "return")
}

func isMemberName(text string) bool {
	return isName(text) || len(text) > 1 && (text[0] == '#' || text[0] == '[' && text != "[]")
}

func isMethod(s statement, in scope) bool {
	i := 1
	for oneOf(s.at(i), "?", "<>") {
		i++
	}
	if !isMemberName(s.at(0)) || s.at(i) != "()" {
		return false
	}
	return in == members || in == local && s.last() == "{}" && oneOf(s.at(i+1), "{}", ":") && s.index("=>") < 0 &&
		!oneOf(s.at(0), "if", "for", "while", "switch", "catch", "with", "function", "async")
}

// findBinding reads "const a = ...", "A.prototype.b = ..." and "c: ...".
func findBinding(s statement, in scope) finding {
	declared := oneOf(s.at(0), "const", "let", "var")
	if declared {
		s = s[1:]
	}
	var f finding
	for ; isName(s.at(0)) && s.at(1) == "."; s = s[2:] {
		if !oneOf(s.at(0), "prototype", "this", "module", "exports") {
			f.parent = s.at(0)
		}
	}
	sign := s.index("=")
	if sign < 0 && s.at(1) == ":" && !declared {
		sign = 1
	}
	if !isMemberName(s.at(0)) || !oneOf(s.at(1), "=", ":", "?", "!") {
		return finding{inside: local}
	}
	f.name, f.inside = s.at(0), local
	switch value := s[sign+1:]; {
	case sign > 0 && value.at(0) == "class":
		f.kind, f.inside = Type, members
	case sign > 0 && isFunction(value) && (in != local || declared || value.last() == "{}"):
		f.kind = Func
	case declared && in == global && value.at(0) != "require":
		f.kind = Value
	default:
		return finding{inside: local}
	}
	return f
}

func isFunction(value statement) bool {
	for oneOf(value.at(0), "async", "<>") {
		value = value[1:]
	}
	return value.at(0) == "function" || value.at(1) == "=>" || value.at(0) == "()" && value.at(1) == ":" && value.index("=>") > 0
}
