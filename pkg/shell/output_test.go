package shell

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"unicode/utf8"

	"minion/pkg/chat"
)

// collect returns the Output of a command that writes the chunks.
func collect(t testing.TB, chunks ...string) *Output {
	t.Helper()
	c, err := newCapture(&logs{dir: t.TempDir()}, func(s string) string { return s })
	must(t, err)
	for _, chunk := range chunks {
		c.write([]byte(chunk))
	}
	c.begin()
	return c.finish(false)
}

func TestTerminalOutputBecomesPlainText(t *testing.T) {
	for in, want := range map[string]string{
		"\x1b[1;31mred\x1b[0m\x1b(B ok":                "red ok",
		"\x1b]8;;file:///a\x1b\\link\x1b]8;;\a.":       "link.",
		"a\r\nb\r\r\n":                                 "a\nb",
		"10%\r55%\r\x1b[K100%\ndone":                   "100%\ndone",
		"old\x1b[2K\x1b[1Gnew":                         "new",
		"caf\xe9 \x00 日本語":                             "caf\uFFFD \uFFFD 日本語",
		"_\bb|\b/\b.":                                  "b.",
		"cut \x1b[3\nnext \x1b]never closed\nand more": "cut \nnext \nand more",
	} {
		for size := 1; size <= len(in); size++ {
			var chunks []string
			for i := 0; i < len(in); i += size {
				chunks = append(chunks, in[i:min(len(in), i+size)])
			}
			if got := collect(t, chunks...).Text(100, 100, false); got != want {
				t.Fatalf("%q in chunks of %d: got %q, want %q", in, size, got, want)
			}
		}
	}
}

func TestErrorLines(t *testing.T) {
	for text, want := range map[string]bool{
		"--- FAIL: TestParse (0.00s)":                true,
		"a.c:3:1: error: expected ';'":               true,
		"error[E0308]: mismatched types":             true,
		"./a.go:7:2: undefined: x":                   true,
		"ValueError: bad":                            true,
		"Caused by: java.io.IOException: closed":     true,
		"E       assert 1 == 2":                      true,
		"not ok 3 - adds":                            true,
		"npm ERR! code 1":                            true,
		"[ERROR] build":                              true,
		"time=1 level=error msg=x":                   true,
		"make: *** [all] Error 2":                    true,
		"=== RUN   TestError":                        false,
		"--- PASS: TestX/error (0.00s)":              false,
		"ok  \tpkg/errors\t0.1s":                     false,
		"test result: ok. 3 passed; 0 failed":        false,
		"tests/test_fail.py::test_error PASSED [1%]": false,
		"  ✓ throws an error":                        false,
	} {
		if isError(text) != want {
			t.Errorf("%q: want %t", text, want)
		}
	}
}

func numbered(format string, from, to int) string {
	var b strings.Builder
	for i := from; i <= to; i++ {
		fmt.Fprintf(&b, format+"\n", i)
	}
	return b.String()
}

func TestLookAlikeLinesFold(t *testing.T) {
	var bars strings.Builder
	for i := range 50 {
		fmt.Fprintf(&bars, "layer %08x [%-50s] %d%% %s\n", 0x1000a000+i*977, strings.Repeat("=", i)+">", 2*i, strings.Repeat("█", i))
	}
	in := "start\n" + bars.String() + numbered("a.c:%d: error: no", 1, 14) + "end"
	got := collect(t, in).Text(5000, 500, false)
	if !strings.Contains(got, "[… 44 similar lines]") || !strings.Contains(got, numbered("a.c:%d: error: no", 1, 14)+"end\n") {
		t.Errorf("got\n%s", got)
	}
	if got := collect(t, in).Text(5000, 500, true); got != in {
		t.Errorf("verbatim output was changed:\n%s", got)
	}
	if short := numbered("%d", 1, 40); collect(t, short).Text(5000, 1000, false)+"\n" != short {
		t.Error("short output was folded")
	}
}

func savedPath(text string) string {
	return strings.TrimSuffix(text[strings.LastIndexByte(text, ' ')+1:], "]")
}

func TestEndlessOutputIsBoundedAndKeepsItsEnd(t *testing.T) {
	chunk := strings.Repeat(strings.Repeat("x", 999)+"\n", 100)
	chunks := []string{"first\n"}
	for i := range 180 {
		if chunks = append(chunks, chunk); i == 120 {
			chunks = append(chunks, "fatal: in the dropped part\n")
		}
	}
	out := collect(t, append(chunks, "last")...)
	text := out.Text(5000, 1000, false)
	saved, err := os.ReadFile(savedPath(text))
	must(t, err)
	for _, want := range []string{"first\n", "fatal: in the dropped part\n", "\nlast\n", "first 8 MiB and the end"} {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in\n%s", want, text)
		}
	}
	if s := string(saved); len(s) > maxLog || !strings.HasPrefix(s, "first\n") || !strings.HasSuffix(s, "x\nlast\n") || strings.Count(s, droppedMark) != 1 {
		t.Errorf("the file has %d bytes", len(s))
	}
}

func TestOldSavedOutputIsRemoved(t *testing.T) {
	l := &logs{dir: t.TempDir()}
	for range 5 {
		f, err := l.open()
		must(t, err)
		f.Close()
		l.finish(f.Name(), maxLogs/2)
	}
	if entries, _ := os.ReadDir(l.dir); len(entries) != 2 || entries[0].Name() != "4.log" {
		t.Errorf("got %v", entries)
	}
}

func TestOneHugeLine(t *testing.T) {
	in := "start" + strings.Repeat("日本語", 250_000) + "end"
	text := collect(t, in).Text(5000, 1000, false)
	saved, err := os.ReadFile(savedPath(text))
	must(t, err)
	if !strings.HasPrefix(text, "start日") || !strings.Contains(text, "語end\n") || string(saved) != in+"\n" {
		t.Errorf("saved %d bytes of %d, and got\n%s", len(saved), len(in), text)
	}
}

func TestOutputThatCannotBeSavedSaysSo(t *testing.T) {
	out := collect(t, numbered("%d", 1, 5000))
	out.log.logs.dir += "/missing"
	if text := out.Text(500, 500, false); !strings.Contains(text, "5000\n") || !strings.Contains(text, "could not be saved") {
		t.Errorf("got\n%s", text)
	}
}

func TestAnyOutputFitsItsBudgetAndEndsWithItsTail(t *testing.T) {
	pieces := []string{"\n", "\n", "error: ", "ok ", "12", "é", "\xff", "\x1b[0m", "\r", "word", strings.Repeat("same\n", 30), strings.Repeat("long ", 300)}
	for seed := range uint64(80) {
		rng := rand.New(rand.NewPCG(seed, 0))
		var in strings.Builder
		for range rng.IntN(1 << rng.IntN(13)) {
			in.WriteString(pieces[rng.IntN(len(pieces))])
		}
		budget := 100 + rng.IntN(2000)
		text := collect(t, in.String(), "\nthe end").Text(budget, min(budget, 950), false)
		if chat.Tokens(text) > budget || !utf8.ValidString(text) || !strings.Contains(text, "the end") {
			t.Fatalf("seed %d, budget %d: got %d tokens:\n%s", seed, budget, chat.Tokens(text), text)
		}
	}
}

func BenchmarkCapture(b *testing.B) {
	chunk := []byte(numbered("=== RUN   TestSomething/case_%d\n    a_test.go:12: checking the parser", 1, 500))
	c, err := newCapture(&logs{dir: b.TempDir()}, func(s string) string { return s })
	must(b, err)
	c.begin()
	b.SetBytes(int64(len(chunk)))
	for b.Loop() {
		c.write(chunk)
	}
	c.finish(false)
}
