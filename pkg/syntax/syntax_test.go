package syntax

import (
	"strings"
	"testing"
)

func TestOnlyNewErrorsAreReported(t *testing.T) {
	const broken = "{\n\"a\": 1,\n\"b\": 2,\n\"c\": ?,\n\"d\": 4,\n\"e\": !\n}\n"
	for _, tt := range []struct {
		name, path, old, new string
		line                 int // 0 for no error
		message              string
	}{
		{"Go", "a.go", "package a\n", "package a\n\nvar x = )\n", 3, "expected operand"},
		{"Go, unclosed", "a.go", "", "package a\nfunc f() {\n", 2, "expected '}'"},
		{"Go with a line comment", "a.go", "", "package a\n//line b.y:90\nvar x = )\n", 3, "expected operand"},
		{"Go, sound", "a.go", "", "package a\n", 0, ""},
		{"JSON", "a.JSON", "{}", "{\n\"a\": 1,\n}\n", 3, "invalid character '}'"},
		{"JSON with a huge number", "a.json", "", "[1e999]", 0, ""},
		{"JSON that allows comments", "tsconfig.json", "{}", "{ // c\n}", 0, ""},
		{"TOML", "a.toml", "a = 1\n", "a = 1\nb = \n", 2, ""},
		{"TOML, a key twice", "a.toml", "a = 1\n", "a = 1\na = 2\n", 2, "already defined"},
		{"shell", "a.sh", "", "echo\nif true; then\n  echo\n", 2, "fi"},
		{"shell by its first line", "run", "", "#!/usr/bin/env -S bash -e\necho 'a\n", 2, "quote"},
		{"bash", "a.sh", "", "a=(1 2); [[ -n $a ]]\n", 0, ""},
		{"another shell", "a.sh", "", "#!/bin/fish\nif true\n", 0, ""},
		{"another language", "a.py", "", "def (", 0, ""},
		{"an old error that moved", "a.json", broken, "\n\n" + broken, 0, ""},
		{"an old error that a mend uncovers", "a.json", broken, strings.Replace(broken, "?", "3", 1), 0, ""},
		{"a new error before an old one", "a.json", broken, strings.Replace(broken, "1,", "1", 1), 3, "after object key:value pair"},
		{"a mend that is wrong too", "a.json", broken, strings.Replace(broken, "?", "'3'", 1), 4, "invalid character"},
		{"a new error after an old one", "a.go", "package a\nvar x = 09\n\nvar y = 1\n", "package a\nvar x = 09\n\nvar y = ]\n", 4, "found ']'"},
	} {
		errs := Introduced(tt.path, []byte(tt.old), []byte(tt.new))
		if len(errs) == 0 {
			errs = []Error{{}}
		}
		if errs[0].Line != tt.line || !strings.Contains(errs[0].Message, tt.message) {
			t.Errorf("%s: got %v, want line %d with %q", tt.name, errs, tt.line, tt.message)
		}
	}
}

func TestDeepNestingIsAnErrorAndNoCrash(t *testing.T) {
	for path, src := range map[string]string{
		"a.go":   "package a\nvar x = " + strings.Repeat("(", 200_000),
		"a.json": strings.Repeat("[", 100_000),
		"a.toml": "a = " + strings.Repeat("[", 100_000),
		"a.sh":   strings.Repeat("$(", maxShellSize/2),
	} {
		if len(Introduced(path, nil, []byte(src))) == 0 {
			t.Errorf("%s: no error", path)
		}
	}
}
