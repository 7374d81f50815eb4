package edit

import (
	"strings"
	"testing"
	"unicode/utf16"
)

func utf16Of(s string, bigEndian bool) string {
	var b []byte
	for _, u := range utf16.Encode([]rune("\ufeff" + s)) {
		if bigEndian {
			u = u<<8 | u>>8
		}
		b = append(b, byte(u), byte(u>>8))
	}
	return string(b)
}

type replacement struct{ name, content, old, new, want string }

func checkReplacements(t *testing.T, loose bool, tests []replacement) {
	t.Helper()
	for _, tt := range tests {
		c, err := Replace([]byte(tt.content), tt.old, tt.new)
		if err != nil || string(c.Content) != tt.want || c.Loose != loose {
			t.Errorf("%s:\n got %q, loose %v, error %v\nwant %q", tt.name, c.Content, c.Loose, err, tt.want)
		}
	}
}

func TestBytesOutsideTheMatchSurvive(t *testing.T) {
	checkReplacements(t, false, []replacement{
		{"plain", "a\nb\nc\n", "b", "x\ny", "a\nx\ny\nc\n"},
		{"deletion", "a\nb\nc\n", "b\n", "", "a\nc\n"},
		{"everything deleted", "a\n", "a\n", "", ""},
		{"LF in old, CRLF in the file", "a\r\nb\r\n", "a\nb", "a\nx\nb", "a\r\nx\r\nb\r\n"},
		{"CRLF in old and file", "a\r\nb\r\n", "a\r\nb", "a\r\nc", "a\r\nc\r\n"},
		{"CRLF in new, LF in the file", "a\nb\n", "b", "c\r\nd", "a\nc\nd\n"},
		{"old begins with the ending", "a\r\nb\r\n", "\nb", "", "a\r\n"},
		{"old ends in half an ending", "a\r\nb\r\n", "a\r", "c\r", "c\r\nb\r\n"},
		{"mixed endings", "a\r\nb\nc\r\nd\n e\n", "a\nb\nc\nd", "A\nb\nx\nc\nD", "A\r\nb\nx\nc\r\nD\n e\n"},
		{"lone CR as the ending", "a\rb\r", "a\nb", "a\nx\nb", "a\rx\rb\r"},
		{"lone CR in a line", "a\rb\nc\n", "c", "d", "a\rb\nd\n"},
		{"no last newline", "a\nb", "b", "c", "a\nc"},
		{"last newline added", "a\r\nb", "b", "b\n", "a\r\nb\r\n"},
		{"BOM", "\ufeffa\nb\n", "a", "x", "\ufeffx\nb\n"},
		{"Latin-1 elsewhere", "x=1\n// caf\xe9\n", "x=1", "x=2", "x=2\n// caf\xe9\n"},
		{"Latin-1 in old and new", "// caf\xe9\n", "café", "thé à", "// th\xe9 \xe0\n"},
		{"UTF-8 with a stray byte", "é\xff\nx\n", "x", "日本", "é\xff\n日本\n"},
		{"UTF-16LE", utf16Of("a\r\né😀\r\n", false), "a\né", "b\nc\n日", utf16Of("b\r\nc\r\n日😀\r\n", false)},
		{"UTF-16BE", utf16Of("a\nb", true), "b", "c", utf16Of("a\nc", true)},
		{"exact beats loose", "a  b\na b\n", "a b", "c", "a  b\nc\n"},
		{"digits that are text", "1\tone\n2\ttwo\n", "2\ttwo", "2\tzwei", "1\tone\n2\tzwei\n"},
		{"new lines after a bare old are as given", "def f():\n    pass\n", "pass", "pass\n\ndef g():\n    pass", "def f():\n    pass\n\ndef g():\n    pass\n"},
		{"pattern characters", "a.*b $1\n", ".*", `$1\n`, `a$1\nb $1` + "\n"},
		{"numbers from cat -n", "a\n\tb\n\nc\n", "     2\t\tb\n     3\n     4\tc", "     2\t\tB\n\tnew\n     4\tc", "a\n\tB\n\tnew\nc\n"},
		{"numbers with colons", "a\n  b\n", "1: a\n2:   b", "a\n  404: x", "a\n  404: x\n"},
		{"numbers with arrows", "a\nb\n", "  1→a\n  2→b", "  1→a\n  2→c", "a\nc\n"},
	})
}

func TestSlipsOfLayoutAreForgiven(t *testing.T) {
	const goFile = "func f() {\n\tif x {\n\t\ta()\n\t}\n}\n"
	const pyFile = "class C:\n    def f(self):\n        if x:\n            a()\n        return 1\n"
	checkReplacements(t, true, []replacement{
		{"spaces for tabs", goFile, "    if x {\n        a()\n    }", "    if x {\n        for {\n            b()\n        }\n    }",
			"func f() {\n\tif x {\n\t\tfor {\n\t\t\tb()\n\t\t}\n\t}\n}\n"},
		{"two spaces for a tab", goFile, "    a()", "    if y {\n      a()\n    }", "func f() {\n\tif x {\n\t\tif y {\n\t\t\ta()\n\t\t}\n\t}\n}\n"},
		{"spaces for tabs from column one", goFile, "func f() {\n    if x {", "func f() {\n    b(\n        1)\n    if x {", "func f() {\n\tb(\n\t\t1)\n\tif x {\n\t\ta()\n\t}\n}\n"},
		{"tabs for spaces", pyFile, "\t\treturn 1", "\t\tif y:\n\t\t\treturn 2\n\n\tdef g(self): pass",
			"class C:\n    def f(self):\n        if x:\n            a()\n        if y:\n            return 2\n\n    def g(self): pass\n"},
		{"dedented", pyFile, "if x:\n    a()", "if x:\n    if y:\n        a()\nb()",
			"class C:\n    def f(self):\n        if x:\n            if y:\n                a()\n        b()\n        return 1\n"},
		{"dedented, spaces for tabs", goFile, "if x {\n    a()\n}", "if x {\n    a()\n}\nb()", "func f() {\n\tif x {\n\t\ta()\n\t}\n\tb()\n}\n"},
		{"tabs for spaces, out to column one", pyFile, "\t\treturn 1", "\t\treturn 1\n\nx = f(\n\t  1)", pyFile + "\nx = f(\n      1)\n"},
		{"too deep", "if x:\n  a()\n", "    if x:\n        a()", "    if x:\n        if y:\n            b()", "if x:\n  if y:\n    b()\n"},
		{"one line, too shallow", pyFile, "    return 1", "    y = 2\n    return y", strings.Replace(pyFile, "return 1", "y = 2\n        return y", 1)},
		{"a line deleted without its indentation", pyFile, "a()\n", "", strings.Replace(pyFile, "            a()\n", "", 1)},
		{"only the first line trimmed", pyFile, "if x: \n            a()", "if y:\n            a()\n        b()",
			"class C:\n    def f(self):\n        if y:\n            a()\n        b()\n        return 1\n"},
		{"flattened", goFile, "if x {\na()\n}", "if x {\nb()\n}", strings.Replace(goFile, "a()", "b()", 1)},
		{"trailing space in the file", "a  \n \nb\t\nc \n", "a\n\nb\nc", "a\n\nB\nc", "a  \n \nB\nc \n"},
		{"trailing space in old", "a\nb\n", "a \nb ", "a \nc", "a\nc\n"},
		{"alignment", "x    int\nlong int\n", "x int", "y int", "y int\nlong int\n"},
		{"from the middle of a line", "\tv := f(a,\n\t\tb) // c\n", "f(a,\n        b)", "g(a,\n        z,\n        b)", "\tv := g(a,\n\t\tz,\n\t\tb) // c\n"},
		{"typography in the file", "“a” — b…\nit’s\u00a0c\n", "\"a\" - b...\nit's c", "\"a\" - b...\nd", "“a” — b…\nd\n"},
		{"typography in old", "say(\"hi\")\n", "say(“hi”)", "say(\"ho\")", "say(\"ho\")\n"},
		{"CRLF as well", "if x:\r\n\ta()\r\n", "if x:\n    a()", "if x:\n    a()\n    b()", "if x:\r\n\ta()\r\n\tb()\r\n"},
		{"a last newline that the file lacks", "a\nb", "b\n", "c\nd\n", "a\nc\nd"},
		{"blank lines around old", "a\nb\n", "\na\n\n", "\nc\n\n", "c\nb\n"},
		{"a new raw string", goFile, "        a()", "        a(`\n    b:\n      c: 1\n`)\n        d()",
			"func f() {\n\tif x {\n\t\ta(`\n    b:\n      c: 1\n`)\n\t\td()\n\t}\n}\n"},
		{"a new string, dedented", pyFile, "if x:\n    a()", "if x:\n    a()\ns = f'''1\n2\n  3'''\nb()",
			strings.Replace(pyFile, "a()", "a()\n        s = f'''1\n2\n  3'''\n        b()", 1)},
		{"a new docstring", pyFile, "\tdef f(self):", "\tdef f(self):\n\t\t'''Say\n\t\tmore.'''",
			strings.Replace(pyFile, "(self):", "(self):\n        '''Say\n        more.'''", 1)},
		{"a line added to a string", "\tq := `\n\t\ta\n\t`\n", "    q := `\n        a\n    `", "    q := `\n        a\n        b\n    `", "\tq := `\n\t\ta\n\t\tb\n\t`\n"},
		{"only whole words", "\tx = 1\n\tmax = 1\n\tx = 10\n", "x  = 1", "x = 2", "\tx = 2\n\tmax = 1\n\tx = 10\n"},
		{"numbers and spaces for tabs", goFile, "3 |         a()", "3 |         b()", strings.Replace(goFile, "a()", "b()", 1)},
		{"bytes that were shown as unknown", "x=1 // caf\xe9 th\xe8\n\xfc\n", "x=1 // caf\ufffd th\ufffd\n\ufffd", "x=2 // th\ufffd caf\ufffd\n\ufffd", "x=2 // th\xe8 caf\xe9\n\xfc\n"},
	})
}

func TestErrorsSayWhatToDo(t *testing.T) {
	const twice = "func a() {\n\tx()\n\treturn nil\n}\n\nfunc b() {\n\tx()\n\treturn nil\n}\n"
	for _, tt := range []replacement{
		{"empty old", "a", "", "b", `"old" is empty`},
		{"no change", "a\n", "a\r\n", "a\n", "are the same"},
		{"twice", twice, "return nil", "return err", "2 places, at lines 3, 8."},
		{"twice, quoted until they differ", twice, "return nil", "return err", "[lines 6-9]\nfunc b() {\n\tx()\n\treturn nil\n}"},
		{"twice, loosely", twice, "    return nil", "    return err", "2 places, at lines 3, 8."},
		{"overlapping", "aaa", "aa", "b", "2 places, at lines 1."},
		{"twice under different endings", "a\r\nb\na\nb\n", "a\nb", "c", "2 places"},
		{"everywhere", strings.Repeat("a\n", 5000), "a", "b", "1000 or more places"},
		{"a word is wrong", twice, "func b() {\n\ty()", "z", "[lines 5-8]\n\nfunc b() {\n\tx()\n\treturn nil"},
		{"part of a line", "a\nthe quick brown fox jumps over the lazy dog, twice a day\nb\n", "quick brwn fox", "z", "[lines 2-2]\nthe quick"},
		{"in a long line", strings.Repeat("x;", 9000) + "callMe(1, 2)" + strings.Repeat("y;", 9000), "callMe(1, 3)", "z", "x;callMe(1, 2)y;"},
		{"blank lines left out", "alpha = 1\n\n\n\nbeta = 2\n", "alpha = 1\nbeta = 2", "z", "[lines 1-5]\nalpha = 1\n\n\n\nbeta = 2"},
		{"escaped twice", "say(\"a\")\nsay(\"b\")\n", `say(\"a\")\nsay(\"b\")`, "z", "too many backslashes. Copy it from the nearest text:\n[lines 1-2]"},
		{"already made", "total := price * 2\n", "total := cost", "total := price * 2", `"new" already is, at line 1`},
		{"nothing like it", twice, "SELECT * FROM users", "z", "nothing is like it"},
		{"only space", "a\n", " \n ", "b", "not in the file"},
		{"a number that is text", "405: 'gone'\n", "404: 'gone'", "404: 'lost'", "not in the file"},
		{"too many lines", strings.Repeat("\n", maxLines+1) + "a", "a", "b", "the limit is 1000000 lines"},
		{"binary", "a\x00b", "a", "c", "binary"},
		{"NUL in new", "a", "a", "\x00", "NUL"},
		{"half a UTF-16 unit", utf16Of("ab", false) + "c", "a", "x", "damaged UTF-16"},
		{"not in Latin-1", "caf\xe9\nx\n", "x", "日", "Latin-1 has no '日'"},
		{"unknown bytes in a changed word", "caf\xe9\n", "caf\ufffd", "th\ufffd", "would destroy them"},
		{"unknown bytes that look alike", "\xe9 \xe8 x\n", "\ufffd \ufffd x", "\ufffd \ufffd y", "would destroy them"},
	} {
		if _, err := Replace([]byte(tt.content), tt.old, tt.new); err == nil || !strings.Contains(err.Error(), tt.want) || len(err.Error()) > 1000 {
			t.Errorf("%s:\n got %v\nwant %s", tt.name, err, tt.want)
		}
	}
}

func TestReplaceAll(t *testing.T) {
	for _, tt := range []replacement{
		{"CRLF", "a\r\nb\r\nx\r\na\r\nb\r\n", "a\nb", "c", "c\r\nx\r\nc\r\n"},
		{"mixed endings", "a\r\nb\na\r\nb\na\n", "a", "b", "b\r\nb\nb\r\nb\nb\n"},
		{"Latin-1 between", "a\n  caf\xe9  \n\ta th\xe8 a\n", "a\n", "b\n", "b\n  caf\xe9  \n\ta th\xe8 b\n"},
		{"once, loosely", "\ta\n", "  a", "  b", "\tb\n"},
	} {
		if c, err := ReplaceAll([]byte(tt.content), tt.old, tt.new); err != nil || string(c.Content) != tt.want {
			t.Errorf("%s: got %q, error %v; want %q", tt.name, c.Content, err, tt.want)
		}
	}
	if _, err := ReplaceAll([]byte(strings.Repeat("a", 1<<20)), "a", strings.Repeat("b", 1<<20)); err == nil {
		t.Error("a terabyte was not refused")
	}
}

func TestChangeNamesItsLines(t *testing.T) {
	c, err := Replace([]byte("a\r\nb\r\nc\r\n"), "b\n", "x\ny\n")
	if err != nil || c.From != 2 || c.To != 3 {
		t.Errorf("got lines %d-%d, error %v; want 2-3", c.From, c.To, err)
	}
}

func TestRewriteKeepsTheFilesForm(t *testing.T) {
	for _, tt := range []struct{ name, content, text, want string }{
		{"new file", "", "a\r\nb\n", "a\r\nb\n"},
		{"CRLF", "a\r\nb\r\n", "x\ny\nz\n", "x\r\ny\r\nz\r\n"},
		{"mixed", "a\r\nb\nc\n", "x\na\nb\nc\n", "x\na\r\nb\nc\n"},
		{"CRLF asked for", "a\n", "a\r\n", "a\r\n"},
		{"BOM", "\ufeffa\n", "b\n", "\ufeffb\n"},
		{"BOM given too", "\ufeffa\n", "\ufeffb\n", "\ufeffb\n"},
		{"UTF-16", utf16Of("a\r\n", false), "é\n", utf16Of("é\r\n", false)},
		{"Latin-1", "caf\xe9\nx th\xe8\n", "caf\ufffd\ny th\ufffd\nü\n", "caf\xe9\ny th\xe8\n\xfc\n"},
		{"emptied", "a\n", "", ""},
	} {
		if got, err := Rewrite([]byte(tt.content), tt.text); err != nil || string(got) != tt.want || got == nil {
			t.Errorf("%s: got %q, error %v; want %q", tt.name, got, err, tt.want)
		}
	}
}

func TestPlaceholdersNeverReplaceCode(t *testing.T) {
	const code = "head()\none()\ntwo()\nthree()\n"
	for _, line := range []string{
		"// rest of methods ...", "// ... existing code ...", "# ... rest of the file unchanged", "# rest unchanged", "// (rest unchanged)",
		"/* ... other methods ... */", "<!-- rest of the document remains the same -->", "{/* existing code here */}",
		"// Rest of the code remains the same", "-- remaining lines omitted", "// existing implementation", "// keep existing code",
		"[... rest of the file ...]", "... (unchanged)", "# unchanged", "// same as before", "// other functions stay unchanged",
		"// Implementation omitted for brevity", "# previous code goes here", "// ...", "...", "… rest of the class", "// everything else is the same",
		"// the rest of the function is unchanged", "# (rest of file unchanged)", "// ... more code ...", "// rest of the file stays as it is",
		"pass  # rest of the code unchanged", `"""... rest unchanged ..."""`, "function f(a) { /* ... existing code ... */ }",
		"# Rest of the code stays exactly the same", "// All other functions remain exactly as they were", "// ... (keep all the code below)",
	} {
		if _, err := Replace([]byte(code), code, "head()\n  "+line+"\n"); err == nil || !strings.Contains(err.Error(), "in place of real lines") {
			t.Errorf("edit with %q: got error %v", line, err)
		}
		if _, err := Rewrite([]byte(code), "head()\n"+line+"\n"); err == nil {
			t.Errorf("rewrite with %q: no error", line)
		}
		if _, err := Replace([]byte(code), "head()", "head()\n"+line); err != nil {
			t.Errorf("%q added, nothing removed: %v", line, err)
		}
		if _, err := Rewrite([]byte(line+"\n"+code), line+"\n"); err != nil {
			t.Errorf("%q was there before: %v", line, err)
		}
	}
	for _, line := range []string{
		"...rest,", "...existing", "const { a, ...rest } = b", "[...previous, ...other]", "(...rest) => f(rest)", `print("rest unchanged")`,
		"// The rest of the buffer is zeroed.", "// Leave the input unchanged if it is valid.", "# Skip existing files.",
		"// other files are handled by the caller", "// TODO: write the rest", "# Loading...",
		"// the same line.", "// No change.", "// ... and finally return to the original offset.", "* the same file can be opened twice",
		"# Test that values are passed through unchanged.", "pass  # nothing to do", `"""Return the rest of the file."""`, "catch (e) { /* ignore */ }",
	} {
		if _, err := Replace([]byte(code), code, line+"\n"); err != nil {
			t.Errorf("%q is no placeholder: %v", line, err)
		}
	}
	if _, err := Replace([]byte("def f():\n    pass\n"), "pass", "..."); err != nil {
		t.Errorf("a stub's body: %v", err)
	}
}
