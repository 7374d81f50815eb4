package tools

import (
	"fmt"
	"go/build"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"minion/pkg/outline"
)

func TestAnOrdinaryFileComesWhole(t *testing.T) {
	code := "package a\n" + repeatLines("func handler%[1]d(w io.Writer) { serve(w, %[1]d) }", 299)
	c := converse(t, map[string]string{
		"a.go": code, "empty": "", "bom": "\ufeffa\r\nb", "utf16": "\xff\xfe\xe9\x00\r\x00\n\x00", "latin1": "caf\xe9\n", "dir/x": "", "cr": "a\rb\r",
	})
	for path, want := range map[string]string{
		"a.go": code, "empty": "[empty file]", "bom": "a\nb", "utf16": "é\n", "latin1": "caf\ufffd\n", "dir": "x 0B", "cr": "a\nb\n",
	} {
		c.call("read_file", "path", path).is(want)
	}
}

func TestOffsetAndLimit(t *testing.T) {
	c := converse(t, map[string]string{"f": repeatLines("%d", 1000)})
	c.call("read_file", "path", "f", "offset", 5, "limit", 2).is("[lines 5-6 of 1000; next: offset=7]\n5\n6\n")
	c.call("read_file", "path", "f", "offset", 1000, "limit", 9).is("[lines 1000-1000 of 1000]\n1000\n")
	c.call("read_file", "path", "f", "offset", -2).is("[lines 999-1000 of 1000]\n999\n1000\n")
	c.call("read_file", "path", "f", "offset", 0, "limit", 1).is("[lines 1-1 of 1000; next: offset=2]\n1\n")
	c.call("read_file", "path", "f", "offset", 1001).fails("past the end: f has 1000 lines")
	c.call("read_file", "path", "f", "offset", 9, "end_line", 3).fails("before the first line")
	c.call("read_file", "path", "f").has("[lines 1-400 of 1000; next: offset=401]")
	c.call("read_file", "path", "f", "limit", 700).has("[lines 1-700 of")
	c.call("read_file", "path", "f", "limit", 0).is(repeatLines("%d", 1000))
	c.env.ReadLines, c.history = 0, nil
	c.call("read_file", "path", "f").is(repeatLines("%d", 1000))
}

var nextOffset = regexp.MustCompile(`offset=(\d+)\]`)

func TestPagesAddUpToTheFile(t *testing.T) {
	want := repeatLines("line %d"+strings.Repeat(" of text", 12), 1000)
	c := converse(t, map[string]string{"f": want})
	var got string
	for next := []string{"", "0"}; next != nil; {
		header, text, _ := strings.Cut(c.call("read_file", "path", "f", "offset", next[1]).Text, "\n")
		from := countLines(got) + 1
		got += text
		if claim := fmt.Sprintf("[lines %d-%d of 1000", from, countLines(got)); !strings.HasPrefix(header, claim) {
			t.Fatalf("the header is %s, want %s", header, claim)
		}
		next = nextOffset.FindStringSubmatch(header)
	}
	if got != want {
		t.Error("the pages differ from the file")
	}
	c.call("write_file", "path", "f", "content", "all seen\n").has("wrote")
}

func TestALargeFileGivesAnOutlineThatLeadsToEveryDefinition(t *testing.T) {
	src, err := os.ReadFile(filepath.Join(build.Default.GOROOT, "src/net/http/server.go"))
	if err != nil {
		t.Skipf("needs Go's source: %v", err)
	}
	c := converse(t, map[string]string{"server.go": string(src)})
	whole := c.call("read_file", "path", "server.go").has("[outline of ", "ListenAndServe")
	whole.lacks("[more")
	n := countO200k(t, whole.Text)
	if t.Logf("%d tokens", n); n > 1330 {
		t.Error("want at most 1330")
	}
	c.call("read_file", "path", "server.go", "symbol", "Server.Shutdown").has("]\n// Shutdown gracefully", ") Shutdown(ctx").lacks("func (s *Server) Close")

	c.budget, c.digest, c.history = 400, 300, nil
	var pages string
	for page := c.call("read_file", "path", "server.go").has("[more").Text; ; {
		pages += page + "\n"
		next := nextOffset.FindStringSubmatch(page)
		if next == nil {
			break
		}
		page = c.call("read_file", "path", "server.go", "symbol", "*", "offset", next[1]).has("[outline").Text
	}
	for _, d := range outline.Parse("server.go", src) {
		if d.Kind == outline.Func {
			entry := fmt.Sprintf("%s %d", d.Name, d.Line)
			if whole.has(entry); !strings.Contains(pages, entry) {
				t.Errorf("no page has %s", entry)
			}
		}
	}
}

func TestAnOutlineThatLeadsNowhereGivesWayToTheText(t *testing.T) {
	c := converse(t, map[string]string{
		"min.js":    strings.ReplaceAll(repeatLines("function f%d(){}", 5000), "\n", ";"),
		"script.py": "a = 1\nb = 2\nc = 3\nd = 4\n" + repeatLines("print(%d)", 500),
	})
	c.call("read_file", "path", "min.js").has("function f1(){}")
	c.call("read_file", "path", "script.py").has("d = 4\nprint(1)")
}

func TestSymbol(t *testing.T) {
	c := converse(t, map[string]string{
		"a.go":    "package a\n\n// Close closes.\nfunc (A) Close() {}\n\nfunc (B) Close() {}\n\nfunc Long() {\n" + repeatLines("\tstep(%d)", 200) + "}\nfunc After() {}\n",
		"many.go": "package a\n" + repeatLines("func (T%d) String() string { return name }", 200),
		"a.txt":   "text\n",
		"a.js":    "class A {\n  #hide() {}\n  show() {}\n}\n",
	})
	c.call("read_file", "path", "a.go", "symbol", "A.Close").has("[lines 3-4 of 210]", "// Close closes.\nfunc (A) Close() {}\n").lacks("(B)")
	c.call("read_file", "path", "a.go", "symbol", "Close").has("func (A) Close", "func (B) Close")
	c.call("read_file", "path", "a.go", "symbol", "Clsoe").fails("did you mean Close?")
	c.call("read_file", "path", "a.go", "symbol", "Unheard").fails("It has:\nA: Close 4")
	c.call("read_file", "path", "many.go", "symbol", "Unheard").fails(`symbol="*"`)
	c.call("read_file", "path", "a.go", "symbol", "Embedding.Close").fails("did you mean A.Close or B.Close?")
	c.call("read_file", "path", "many.go", "symbol", "String", "offset", 1).has("200 definitions")
	c.call("read_file", "path", "a.js", "symbol", "A.hide").has("#hide() {}").lacks("show")
	c.call("read_file", "path", "a.txt", "symbol", "x").fails("Use offset and limit")
	c.call("read_file", "path", "many.go", "symbol", "String").has("200 definitions", "T7.String 8\n")
	c.call("read_file", "path", "many.go", "symbol", "String", "offset", 8).has("func (T7)").lacks("T8")

	c.budget = 800
	next := nextOffset.FindStringSubmatch(c.call("read_file", "path", "a.go", "symbol", "Long").has("func Long").Text)
	c.call("read_file", "path", "a.go", "symbol", "Long", "offset", next[1]).has("step(200)\n}\n").lacks("After")
}

func TestReadingAgainCostsOneLine(t *testing.T) {
	const text = "one\ntwo\nthree\n"
	c := converse(t, map[string]string{"f": text, "a.go": "package a\n" + repeatLines("func F%d() {}", 500)})
	for range 2 {
		c.call("read_file", "path", "f").is(text)
		c.call("read_file", "path", "./f").has("unchanged").lacks("\n")
		c.call("read_file", "path", "a.go").has("F99 100")
		c.call("read_file", "path", "a.go").has("unchanged").lacks("\n")
	}
	c.call("read_file", "path", "a.go", "symbol", "F9").has("func F9") // an outline is not the text
	c.call("read_file", "path", "f", "offset", 2).has("lines 2-3 of 3: unchanged")
	c.call("read_file", "path", "f", "offset", 2).has("two\nthree")

	c.history = nil // as after compaction
	c.call("read_file", "path", "f").is(text)
	c.save("f", "new\n")
	c.call("read_file", "path", "f").is("new\n")
	c.call("edit_file", "path", "f", "old", "new", "new", "newer").has("edited")
	c.call("read_file", "path", "f").is("newer\n")
}

func TestALongLineIsCutAndSaysHowToGoOn(t *testing.T) {
	c := converse(t, map[string]string{"f": "short\n" + strings.Repeat("word ", 400_000) + "END\nlast\n"})
	c.call("read_file", "path", "f").is("[lines 1-1 of 3; next: offset=2]\nshort\n")
	c.call("read_file", "path", "f", "offset", 2).has("line 2 of 3, cut: it is 1.9M long", "sed -n '2p' FILE | cut -b ", "next: offset=3]\nword word")
	c.call("read_file", "path", "f", "offset", 3).has("last")
	c.call("write_file", "path", "f", "content", "x").fails("not seen all")
	c.call("edit_file", "path", "f", "old", "word END", "new", "x").has("edited f, line 2")
}

func TestHugeAndBinaryFilesAreAnsweredInBoundedMemory(t *testing.T) {
	c := converse(t, map[string]string{"log": repeatLines("entry %d", 5000), "zeros": "", "a.png": "\x89PNG\r\n\x1a\n\x00\x00"})
	for _, name := range []string{"log", "zeros"} {
		if err := os.Truncate(c.path(name), 5<<30); err != nil {
			t.Skipf("needs sparse files: %v", err)
		}
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	c.call("read_file", "path", "a.png").fails("binary file (image/png, 10B)")
	c.call("read_file", "path", "zeros").fails("binary file", "5.0G")
	c.call("read_file", "path", "log").has("of a 5.0G file; next: offset=", "]\nentry 1\n")
	c.call("read_file", "path", "log", "offset", 4000, "limit", 1).is("[lines 4000-4000 of a 5.0G file; next: offset=4001]\nentry 4000\n")
	c.call("read_file", "path", "log", "offset", 5001).has("it is over 1.0M long")
	c.call("read_file", "path", "log", "offset", -5).fails("tail")
	c.call("edit_file", "path", "log", "old", "a", "new", "b").fails("too large (5.0G; the limit is 16M)")
	c.call("write_file", "path", "log", "content", "b").fails("too large")
	if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > 64<<20 {
		t.Errorf("allocated %s", byteSize(int64(after.TotalAlloc-before.TotalAlloc)))
	}
}

func TestTheEndOfAHugeFileCanBeReached(t *testing.T) {
	const lines = maxLoad/64 + 1
	c := converse(t, map[string]string{"f": strings.Repeat(strings.Repeat("x", 62)+"\r\n", lines) + "last"})
	c.call("read_file", "path", "f", "offset", lines).is(fmt.Sprintf("[lines %d-%d of a 16M file]\n%s\nlast", lines, lines+1, strings.Repeat("x", 62)))
	c.call("read_file", "path", "f", "offset", lines+2).fails(fmt.Sprintf("f has %d lines", lines+1))
}

func TestAHugeUTF16FileIsPagedAsText(t *testing.T) {
	const lines = maxLoad / 128
	c := converse(t, map[string]string{"f": "\xff\xfe" + strings.Repeat(strings.Repeat("x\x00", 63)+"\n\x00", lines) + "\xe9\x00"})
	c.call("read_file", "path", "f", "offset", lines+1).has("]\né")
}
