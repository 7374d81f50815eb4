package edit

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// A line is a line of a generated file, apart from how it is laid out.
type line struct {
	depth        int
	text, ending string
}

func render(lines []line, unit string, dedent int, plain bool) string {
	var b strings.Builder
	for _, l := range lines {
		if plain {
			l.text, l.ending = shown(l.text), "\n"
		}
		b.WriteString(strings.Repeat(unit, l.depth-dedent) + l.text + l.ending)
	}
	return b.String()
}

// A model that sees any file, and writes an edit in any indentation of its
// own, gets the file that its author would have written.
func TestRandomEditsGiveTheIntendedBytes(t *testing.T) {
	units := []string{"\t", "  ", "    "}
	for seed := range uint64(3000) {
		r := rand.New(rand.NewPCG(seed, 1))
		unit, ending, form := units[r.IntN(3)], []string{"\n", "\r\n"}[r.IntN(2)], r.IntN(5)
		lines := []line{{0, "begin", ending}, {1, "first", ending}, {0, "end", ending}}
		for i, depth := 0, 0; i < 20; i++ {
			depth = max(depth+r.IntN(3)-1, 0)
			l := line{depth, fmt.Sprintf("call%02d(%s)", i, []string{"é", "é", "é", "é", "caf\xe9"}[form]), ending}
			if i%5 == 0 {
				l.ending = []string{"\n", "\r\n"}[r.IntN(2)]
			}
			lines = append(lines, l)
		}
		from := 3 + r.IntN(16)
		to := from + 1 + r.IntN(4)
		old := lines[from:to]
		at := r.IntN(len(old))
		new := slices.Clone(old)
		switch r.IntN(3) {
		case 0:
			new[at].text += " changed"
		case 1:
			new = slices.Insert(new, at+1, line{old[at].depth + 1, "nested", ending}, line{old[at].depth, "added", ending})
		case 2:
			new = slices.Delete(new, at, at+1)
		}
		save := func(lines []line) string {
			text := render(lines, unit, 0, false) + "last"
			return []string{text, "\ufeff" + text, utf16Of(text, false), utf16Of(text, true), text}[form]
		}
		content, want := save(lines), save(slices.Concat(lines[:from], new, lines[to:]))

		own, dedent := units[r.IntN(3)], 0
		if r.IntN(2) == 0 {
			dedent = slices.MinFunc(old, func(a, b line) int { return a.depth - b.depth }).depth
		}
		oldText, newText := render(old, own, dedent, true), render(new, own, dedent, true)
		asIs := strings.Contains(render(old, unit, 0, true), oldText) && indentOf(oldText) == ""
		if (own != unit || dedent > 0) && (asIs || !strings.Contains("\n"+oldText, "\n"+own) && own != unit) {
			continue // old does not show how the model's indentation differs
		}
		c, err := Replace([]byte(content), oldText, newText)
		if err != nil || string(c.Content) != want {
			t.Fatalf("seed %d: replacing\n%q by\n%q in\n%q gave error %v and\n%q, want\n%q", seed, oldText, newText, content, err, c.Content, want)
		}
	}
}

func FuzzReplace(f *testing.F) {
	f.Add([]byte("a\r\n\tb \nc"), "a\n  b\n", "a\n  x\n")
	f.Add([]byte("\ufeffcaf\xe9 “x”…\n"), "caf\ufffd \"x\"..", "y")
	f.Add([]byte(utf16Of("a\nb\n", false)), "1\ta\n2\tb", "1\tc")
	f.Add([]byte("a\rb\r"), "b", "// ...")
	f.Fuzz(func(t *testing.T, content []byte, old, new string) {
		original := bytes.Clone(content)
		c, err := Replace(content, old, new)
		if !bytes.Equal(content, original) {
			t.Fatal("the input was changed")
		}
		file, openErr := open(content)
		if openErr != nil {
			if err == nil {
				t.Fatalf("edited although %v", openErr)
			}
			return
		}
		if !strings.Contains(file.text, "\ufeff") && !strings.Contains(file.text, "\r\r") {
			if same, err := Rewrite(content, plainEndings(shown(file.text))); err == nil && !bytes.Equal(same, content) {
				t.Fatalf("writing back what was read gave %q", same)
			}
		}
		if err != nil || file.crOnly || len(file.mark) == 2 {
			return
		}
		// The lines before and after those that old can span are untouched.
		lines := strings.SplitAfter(string(content), "\n")
		before := strings.Join(lines[:c.From-1], "")
		after := strings.Join(lines[min(c.From+strings.Count(old, "\n"), len(lines)):], "")
		if got := string(c.Content); !strings.HasPrefix(got, before) || !strings.HasSuffix(got[len(before):], after) {
			t.Fatalf("got %q, which must begin with %q and end with %q", got, before, after)
		}
		isASCII := !strings.ContainsFunc(string(content)+old+new, func(r rune) bool { return r == '\r' || r > '~' })
		if !c.Loose && isASCII && bytes.Contains(content, []byte(old)) {
			if want := strings.Replace(string(content), old, new, 1); string(c.Content) != want {
				t.Fatalf("got %q, want %q", c.Content, want)
			}
		}
	})
}

// BenchmarkReplace shows that a near miss and a miss cost a multiple of an
// exact match that does not grow with the file.
func BenchmarkReplace(b *testing.B) {
	for _, n := range []int{1_000, 100_000} {
		content := []byte(strings.Repeat("\tif err != nil {\n\t\treturn err\n\t}\n", n/3) + "\tneedle(1)\n")
		for _, old := range []string{"needle(1)", "  needle(1)", "needle(2)"} {
			b.Run(fmt.Sprintf("%d/%q", n, old), func(b *testing.B) {
				b.SetBytes(int64(len(content)))
				for b.Loop() {
					_, _ = Replace(content, old, "x")
				}
			})
		}
	}
}
