package search

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/tiktoken-go/tokenizer/codec"

	"minion/pkg/chat"
	"minion/pkg/workspace"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func project(t *testing.T, files map[string]string) *workspace.Workspace {
	home := workspace.Resolve(t.TempDir())
	t.Setenv("HOME", home)
	w := &workspace.Workspace{Dir: home + "/p", Root: home + "/p", Home: home}
	for name, content := range files {
		path := filepath.Join(w.Dir, name)
		must(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644)))
	}
	return w
}

func scopeOf(t testing.TB, w *workspace.Workspace, path string) *Scope {
	t.Helper()
	s, err := NewScope(w, path, []string{"~/.minion", ""})
	must(t, err)
	return s
}

// run searches with the budgets of a 32K window.
func run(t testing.TB, s *Scope, pattern string) chat.Result {
	t.Helper()
	res, err := Run(t.Context(), s, Query{Pattern: pattern, Budget: 5400, Digest: 950})
	must(t, err)
	return res
}

func wantResults(t *testing.T, w *workspace.Workspace, cases [][3]string) {
	t.Helper()
	for _, c := range cases {
		if got := run(t, scopeOf(t, w, c[1]), c[0]).Text; got != c[2] {
			t.Errorf("%q in %q:\n%.2000s\nwant:\n%s", c[0], c[1], got, c[2])
		}
	}
}

func TestFewHitsComeWhole(t *testing.T) {
	wantResults(t, project(t, map[string]string{
		"app.py":     "def main():\n    cart.total()\n    print(total, 'done')\n    cart.add(1)\n",
		"cart.py":    "class Cart:\n    def total(self):\n        return 1\n\n    def add(self):\n        pass\n",
		"z/other.py": "def add():\n    pass\n",
	}), [][3]string{
		{"add", "", "cart.py\n5 in Cart: def add(self):\nz/other.py\n1: def add():\n\napp.py\n4 in main: cart.add(1)"},
		{"total", "", "cart.py:2-3\n    def total(self):\n        return 1\n\napp.py\n2 in main: cart.total()\n 3: print(total, 'done')"},
		{"return 1", "cart.py", "cart.py:2-3\n    def total(self):\n        return 1"},
	})
}

func TestALongDefinitionComesOnlyIfNoUseMatches(t *testing.T) {
	long := "def total():\n" + strings.Repeat("    print(first, second, third)\n", 40)
	wantResults(t, project(t, map[string]string{"cart.py": long, "app.py": "total()\ndef total_due(): pass\n"}), [][3]string{
		{`total\(`, "", "cart.py\n1: def total():\n\napp.py\n1: total()"},
		{"def total", "", "cart.py:1-41\n" + long + "\napp.py\n2: def total_due(): pass"},
	})
}

func TestADeclarationDoesNotHideTheDefinition(t *testing.T) {
	wantResults(t, project(t, map[string]string{
		"a.pyi": "def total(\n    n: int,\n) -> int: ...\n", "b.py": "def total(n):\n    return n\n",
		"a.h": "int sum(int n);\n", "b.c": "int sum(int n) {\n  return n;\n}\n",
	}), [][3]string{
		{"total", "", "b.py:1-2\ndef total(n):\n    return n\n\na.pyi\n1: def total("},
		{"sum", "", "b.c:1-3\nint sum(int n) {\n  return n;\n}\n\na.h\n1: int sum(int n);"},
	})
}

func TestPatternsAsModelsWriteThem(t *testing.T) {
	wantResults(t, project(t, map[string]string{"a.txt": "f(x) = a[0]\nOther\n", "d/b.md": ""}), [][3]string{
		{"f(x", "", "searched as plain text, since it is no valid regexp (missing closing ))\na.txt\n1: f(x) = a[0]"},
		{"a[0]", "", "searched as plain text, since the regexp matches nothing\na.txt\n1: f(x) = a[0]"},
		{`none\|Other`, "", "searched with \\| taken as |\na.txt\n2: Other"},
		{"**/*.md", "", "no line matches, so the pattern was taken as a glob:\nd/b.md"},
		{"(?i)OTHER$", "", "a.txt\n2: Other"},
		{"other", "", "no matches in 2 files; start the pattern with (?i) to ignore case"},
		{`\]\nOther`, "", "no matches in 2 files; a pattern matches within one line"},
		{"404", "", "no matches in 2 files"},
		{"x", "*.rs", "no matches: there is no file to search at that path"},
	})
}

func TestPathIsAFolderAFileOrAGlob(t *testing.T) {
	w := project(t, map[string]string{
		".gitignore": "out/\n", "a.go": "", "a.ts": "x\n", "src/b.go": "", "src/deep/c.go": "", "app/[id]/page.ts": "x\n", "out/d.go": "x\n", "odd\nname.c": "",
	})
	wantResults(t, w, [][3]string{
		{"", "*.go", "a.go\nsrc/b.go\nsrc/deep/c.go"},
		{".*", "src/*.go", "src/b.go"},
		{".", w.Dir + "/src/**/*.go", "src/b.go\nsrc/deep/c.go"},
		{"*", "{a,b}.{go,ts}", "a.go\na.ts\nsrc/b.go"},
		{"", "*.c", `"odd\nname.c"`},
		{"", "*.zig", "no files match; ignored files are left out unless the path names their folder"},
		{"x", "app/[id]", "app/[id]/page.ts\n1: x"},
		{"x", "app/[id]/*.ts", "app/[id]/page.ts\n1: x"},
		{"x", "", "a.ts\n1: x\napp/[id]/page.ts\n1: x"},
		{"x", "out", "out/d.go\n1: x"},
		{"", "a.ts", "a.ts\n1: x"},
	})
	must(t, syscall.Mkfifo(w.Dir+"/pipe", 0o600))
	for path, want := range map[string]string{
		"scr": "scr: no such file", "none/*.go": "none: no such file", "pipe": "neither a file nor a folder",
		"*.[ch": "bad glob", strings.Repeat("{a,b}", 20): "too many",
	} {
		if _, err := NewScope(w, path, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %s", path, err, want)
		}
	}
}

func TestSecretsAndLinksArePassedOver(t *testing.T) {
	w := project(t, map[string]string{".env": "KEY=1", "a.txt": "KEY", "../out/b.txt": "KEY", "../.minion/config.toml": "KEY"})
	must(t, errors.Join(os.Symlink("../out", w.Dir+"/dir"), os.Symlink("../out/b.txt", w.Dir+"/file"), os.Symlink(".env", w.Dir+"/alias")))
	wantResults(t, w, [][3]string{
		{"KEY", "", "passed over 1 secret file: .env\na.txt\n1: KEY"},
		{"KEY", "alias", "no matches in 0 files\npassed over 1 secret file: .env"},
		{"KEY", "*/*.txt", "no matches: there is no file to search at that path"},
		{"KEY", "~", "passed over 2 secret files: ~/.minion/config.toml, .env\n~/out/b.txt\n1: KEY\na.txt\n1: KEY"},
	})
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	long := strings.Repeat("é", 3*chunkSize)
	wantResults(t, project(t, map[string]string{
		"bom": "\ufeffhit\r\n", "utf16": "\xff\xfeh\x00i\x00t\x00", "latin1": "caf\xe9 hit", "binary": "hit\n\x00",
		"far": strings.Repeat("filler\n", 50000) + "hit", "long": long + "hit" + long + "\nhit\n",
	}), [][3]string{
		{"^hit$", "bom", "bom\n1: hit"},
		{"^hit$", "utf16", "utf16\n1: hit"},
		{"hit", "latin1", "latin1\n1: caf\uFFFD hit"},
		{"hit", "binary", "no matches in 0 files; binary files are not searched"},
		{"hit", "far", "far\n50001: hit"},
		{"hit", "long", "long\n1: …" + long[:80] + "hit" + long[:156] + "…\n2: hit"},
	})
}

func TestManyHitsComeAsADigest(t *testing.T) {
	s := goSource(t, "net/http")
	text := run(t, s, "Hijack").Text
	n, _ := codec.NewO200kBase().Count(text)
	if t.Logf("%d tokens", n); n > 1070 {
		t.Errorf("%d tokens, want at most 1,070", n)
	}
	must(t, s.each(t.Context(), func(path string) error {
		data, err := os.ReadFile(path)
		want := "\n" + s.name(path) + "\n"
		if strings.HasSuffix(path, "_test.go") {
			want = "\n" + s.name(path) + " ("
		}
		if strings.Contains(string(data), "Hijack") && !strings.Contains(text, want) {
			t.Errorf("%q is missing", want)
		}
		return err
	}))
	definitions, uses, _ := strings.Cut(text, "\n\n")
	if !strings.Contains(definitions, "func (w *response) Hijack(") || !strings.Contains(definitions, "type Hijacker interface") ||
		strings.Contains(uses, ": func ") || !strings.Contains(uses, " in ReverseProxy.handleUpgradeResponse: ") {
		t.Errorf("want the definitions and then the uses:\n%s", text)
	}
}

func TestADefinitionIsFoundAmongManyFilesAndWithinAnyBudget(t *testing.T) {
	files := map[string]string{"z/z/lib.js": "function render() {\n  return 1\n}\n"}
	for i := range 300 {
		files[fmt.Sprintf("pages%d/page%d.js", i%3, i)] = strings.Repeat("render(page)\n", 5)
	}
	s := scopeOf(t, project(t, files), "")
	for _, budget := range []int{100, 250, 680, 5400} {
		for pattern, want := range map[string]string{"render": "function render() {", "": "more files, in pages"} {
			res, err := Run(t.Context(), s, Query{Pattern: pattern, Budget: budget, Digest: min(budget, 950)})
			must(t, err)
			if n := chat.Tokens(res.Text); n > budget || !strings.Contains(res.Text, want) && strings.Count(res.Text, "\n") < 300 {
				t.Errorf("%q takes %d tokens of %d, and should have %q:\n%s", pattern, n, budget, want, res.Text)
			}
		}
	}
}

func TestMemoryDoesNotGrowWithTheText(t *testing.T) {
	s := scopeOf(t, project(t, map[string]string{"big.log": strings.Repeat("one more line with a hit in it\n", 1e6)}), "")
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	res := run(t, s, "hit")
	runtime.ReadMemStats(&after)
	if n := after.TotalAlloc - before.TotalAlloc; n > 8<<20 || res.Summary != "1000000 lines in 1 file" {
		t.Errorf("%s, with %d bytes allocated", res.Summary, n)
	}
}

func TestLimits(t *testing.T) {
	s := scopeOf(t, project(t, map[string]string{"a": "x"}), "")
	if _, err := Run(t.Context(), s, Query{Pattern: strings.Repeat("x", maxPattern+1), Budget: 100}); err == nil {
		t.Error("an overlong pattern was taken")
	}
	ctx, cancel := context.WithCancelCause(t.Context())
	cancel(errTooLong)
	if _, err := Run(ctx, s, Query{Pattern: "x", Budget: 100}); !errors.Is(err, context.Canceled) {
		t.Errorf("after cancel: %v", err)
	}
	p, _ := compile("x")
	if tally, err := scan(ctx, s, p); err != nil || !strings.HasPrefix(tally.notes(s), "stopped after 30s") {
		t.Errorf("a search that ran out of time: %+v, %v", tally, err)
	}
}

func TestManyHitsInTestsAreCountedEvenIfTheyFit(t *testing.T) {
	w := project(t, map[string]string{
		"a.txt": "few\nmany\n", "a_test.go": "few\n" + strings.Repeat("many only\n", 30),
	})
	for pattern, shown := range map[string]bool{"few": true, "many": false, "only": true} {
		if got := run(t, scopeOf(t, w, ""), pattern).Text; strings.Contains(got, "a_test.go\n") != shown || !strings.Contains(got, "a_test.go") {
			t.Errorf("%s gave:\n%s", pattern, got)
		}
	}
}
