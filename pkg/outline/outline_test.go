package outline

import (
	"fmt"
	"go/build"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/tiktoken-go/tokenizer/codec"
)

// show writes definitions as "kind Parent.Name doc,line-end", a line each.
func show(defs []Def) string {
	var b strings.Builder
	for _, d := range defs {
		fmt.Fprintf(&b, "%s %s %d,%d-%d\n", d.Kind, strings.TrimPrefix(d.Parent+"."+d.Name, "."), d.Doc, d.Line, d.End)
	}
	return b.String()
}

// samples returns the archives in testdata. Each holds a source file and its outline.
func samples(t testing.TB) (archives []*txtar.Archive) {
	paths, _ := filepath.Glob("testdata/*.txtar")
	for _, path := range paths {
		a, err := txtar.ParseFile(path)
		if err != nil {
			t.Fatal(err)
		}
		archives = append(archives, a)
	}
	if len(archives) == 0 {
		t.Fatal("no samples")
	}
	return archives
}

func TestEachLanguageInEachWayOfSaving(t *testing.T) {
	for _, a := range samples(t) {
		name, src, want := a.Files[0].Name, string(a.Files[0].Data), string(a.Files[1].Data)
		for way, got := range map[string][]Def{
			"plain":           Parse(name, []byte(src)),
			"BOM and CRLF":    Parse(strings.ToUpper(name), []byte("\ufeff"+strings.ReplaceAll(src, "\n", "\r\n"))),
			"no last newline": Parse(name, []byte(strings.TrimSuffix(src, "\n"))),
		} {
			if show(got) != want {
				t.Errorf("%s, %s:\n%s\nwant:\n%s", name, way, show(got), want)
			}
		}
	}
}

func TestLanguageIsToldByNameOrInterpreter(t *testing.T) {
	for _, c := range [][3]string{
		{"tool", "#!/usr/bin/env -S python3.12 -u\ndef main(): pass\n", "func main 1,2-2\n"},
		{"bin/run", "#!/bin/sh\nmain() { :; }\n", "func main 2,2-2\n"},
		{"Rakefile", "def build\nend\n", "func build 1,1-2\n"},
		{"notes.txt", "def main(): pass\n", ""},
		{"big.py", "def main(): pass\n" + strings.Repeat("\n", MaxSize), ""},
	} {
		if got := show(Parse(c[0], []byte(c[1]))); got != c[2] {
			t.Errorf("%s: got %q, want %q", c[0], got, c[2])
		}
	}
}

func checkSpans(t *testing.T, name string, src []byte) {
	t.Helper()
	lines := strings.Count(strings.TrimSuffix(string(src), "\n"), "\n") + 1
	defs := Parse(name, src)
	for _, d := range defs {
		if d.Name == "" || d.Doc < 1 || d.Doc > d.Line || d.Line > d.End || d.End > lines {
			t.Fatalf("%s: %+v in %d lines of %.2000q", name, d, lines, src)
		}
	}
	Format(defs)
}

func TestDamagedFilesGiveSpansWithinThem(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, a := range samples(t) {
		for range 1000 {
			src := slices.Clone(a.Files[0].Data)
			for range 1 + rng.IntN(4) {
				i, j := rng.IntN(len(src)+1), rng.IntN(len(src)+1)
				src = slices.Concat(src[:i], src[j:])
			}
			checkSpans(t, a.Files[0].Name, src)
		}
	}
}

func TestDeepNestingAndLongRunsAreSurvived(t *testing.T) {
	for _, a := range samples(t) {
		for _, unit := range []string{"{", "(", "a<", "`${", "class A{", "f(){", "=/[", "#", "@a ", "a.", "'", "#if\n"} {
			checkSpans(t, a.Files[0].Name, []byte(strings.Repeat(unit, 5000)))
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, a := range samples(f) {
		f.Add(a.Files[0].Name, a.Files[0].Data)
	}
	f.Fuzz(checkSpans)
}

var example = []Def{
	{Name: "Server", Kind: Type, Doc: 1, Line: 2, End: 20},
	{Name: "Close", Parent: "Server", Kind: Decl, Doc: 3, Line: 3, End: 3},
	{Name: "Close", Parent: "Server", Kind: Func, Doc: 5, Line: 6, End: 9},
	{Name: "serve", Parent: "Server", Kind: Func, Doc: 10, Line: 10, End: 19},
	{Name: "limit", Kind: Value, Doc: 22, Line: 22, End: 22},
	{Name: "Close", Parent: "conn", Kind: Func, Doc: 24, Line: 24, End: 26},
	{Name: "serve", Kind: Func, Doc: 30, Line: 30, End: 32},
	{Name: "dial", Kind: Func, Doc: 34, Line: 34, End: 36},
	{Name: "Set up v1.2", Parent: "Guide", Kind: Section, Doc: 40, Line: 40, End: 50},
}

func TestFind(t *testing.T) {
	for symbol, want := range map[string][]int{
		"Server": {2}, "Close": {6, 24}, "serve": {30}, "Server.serve": {10}, "(*Server).Close": {6},
		"func (s *Server) Close": {6}, "http::Server::Close": {6}, "conn#Close": {24}, "def dial()": {34},
		"func (s *Server[T]) Close(ctx context.Context) error {": {6}, "def dial(host, port):": {34}, "public void serve(int a, T b)": {30},
		"Server<'a, T>::serve": {10}, "Server.serve 10": {10}, "class Server(Base):": {2}, "char *dial(void)": {34},
		"server.close": {6}, "net.dial": {34}, "Server.dial": nil, "## Set up v1.2": {40}, "set up v1.2": {40}, "": nil, "missing": nil,
	} {
		var got []int
		for _, d := range Find(example, symbol) {
			got = append(got, d.Line)
		}
		if !slices.Equal(got, want) {
			t.Errorf("Find(%q) gives lines %v, want %v", symbol, got, want)
		}
	}
}

func TestEnclosingIsTheInnermost(t *testing.T) {
	for line, want := range map[int]string{1: "Server", 5: "Server.Close", 19: "Server.serve", 20: "Server", 21: ""} {
		if d, ok := Enclosing(example, line); d.Symbol() != want || ok != (want != "") {
			t.Errorf("line %d is in %q, want %q", line, d.Symbol(), want)
		}
	}
}

func TestFormatGroupsByType(t *testing.T) {
	want := []string{"Server 2: Close 6 serve 10", "conn: Close 24", "serve 30 dial 34", "Set up v1.2 40", "values: limit"}
	if got := Format(example); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestEveryDefinitionOfALargeFileIsOneCallAway(t *testing.T) {
	src, err := os.ReadFile(build.Default.GOROOT + "/src/net/http/server.go")
	if err != nil {
		t.Skip("needs Go's source:", err)
	}
	defs := Parse("server.go", src)
	text := strings.Join(Format(defs), "\n")
	for _, d := range defs {
		if !strings.Contains(text, d.Name) || !slices.Contains(Find(defs, d.Symbol()), d) {
			t.Errorf("%s cannot be reached", d.Symbol())
		}
	}
	if n, _ := codec.NewO200kBase().Count(text); n > 1250 || len(defs) < strings.Count(string(src), "\nfunc ") {
		t.Errorf("%d definitions take %d tokens, want all in 1,250", len(defs), n)
	}
}

func TestSkippingGoBodiesChangesNothing(t *testing.T) {
	paths, _ := filepath.Glob(build.Default.GOROOT + "/src/go/[dfp]*/*.go")
	if len(paths) == 0 {
		t.Skip("needs Go's source")
	}
	for _, path := range paths {
		text, _ := os.ReadFile(path)
		if want, err := parseGoText(newSource(text)); err != nil || !slices.Equal(Parse(path, text), want) {
			t.Errorf("%s has another outline when parsed whole (%v)", path, err)
		}
	}
}
