package tools

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/tiktoken-go/tokenizer/codec"

	"minion/pkg/chat"
	"minion/pkg/workspace"
)

// A conversation calls the built-in tools as the agent does, in a scratch
// project and with the budgets of a 32K window.
type conversation struct {
	*testing.T
	env            Env
	budget, digest int
	history        []chat.Message
	sameReply      bool // further calls belong to the latest reply
}

func converse(t *testing.T, files map[string]string) *conversation {
	dir := workspace.Resolve(t.TempDir())
	w := &workspace.Workspace{Dir: dir, Root: dir, Home: workspace.Resolve(t.TempDir())}
	c := &conversation{T: t, env: Env{Workspace: w, ReadLines: 400}, budget: 5400, digest: 950}
	for name, content := range files {
		c.save(name, content)
	}
	return c
}

func (c *conversation) must(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

func (c *conversation) path(name string) string { return filepath.Join(c.env.Workspace.Dir, name) }

func (c *conversation) save(name, content string) {
	c.Helper()
	c.must(os.MkdirAll(filepath.Dir(c.path(name)), 0o755))
	c.must(os.WriteFile(c.path(name), []byte(content), 0o644))
}

func (c *conversation) wantFile(name, want string) {
	c.Helper()
	if got, err := os.ReadFile(c.path(name)); err != nil || string(got) != want {
		c.Errorf("%s holds %q, error %v; want %q", name, got, err, want)
	}
}

// plan plans a call whose arguments are given as names and values in turn.
func (c *conversation) plan(name string, args ...any) (*chat.Plan, error) {
	object := map[string]any{}
	for i := 0; i < len(args); i += 2 {
		object[args[i].(string)] = args[i+1]
	}
	arguments, _ := json.Marshal(object)
	if !c.sameReply {
		c.history = append(c.history, chat.Message{Role: chat.RoleAssistant})
	}
	tool := chat.Find(Builtin(c.env), name)
	bound, err := tool.Bind(string(arguments))
	if err != nil {
		return nil, err
	}
	return tool.Plan(c.Context(), chat.Input{Args: bound, Budget: c.budget, Digest: c.digest, History: c.history})
}

// An answer is the result of a call, ready to be checked.
type answer struct {
	chat.Result
	t *testing.T
}

func (c *conversation) run(p *chat.Plan, err error) answer {
	c.Helper()
	if err != nil {
		return answer{chat.Failure(err), c.T}
	}
	res := p.Do(c.Context(), chat.Grant{Risk: chat.Medium})
	if n := chat.Tokens(res.Text); n > c.budget || res.Text == "" {
		c.Errorf("the result takes %d tokens of %d: %.200q", n, c.budget, res.Text)
	}
	c.history = append(c.history, chat.Message{Role: chat.RoleTool, Text: res.Text, Views: res.Views})
	return answer{res, c.T}
}

func (c *conversation) call(name string, args ...any) answer {
	c.Helper()
	return c.run(c.plan(name, args...))
}

func (a answer) is(want string) {
	a.t.Helper()
	if a.Failed || a.Text != want {
		a.t.Errorf("got %.500q, want %.500q", a.Text, want)
	}
}

func (a answer) has(parts ...string) answer   { a.t.Helper(); return a.check(false, parts) }
func (a answer) fails(parts ...string) answer { a.t.Helper(); return a.check(true, parts) }

func (a answer) check(failed bool, parts []string) answer {
	a.t.Helper()
	for _, part := range parts {
		if a.Failed != failed || !strings.Contains(a.Text, part) {
			a.t.Errorf("got %.500q, failed %v; want %q in it, failed %v", a.Text, a.Failed, part, failed)
		}
	}
	return a
}

func (a answer) lacks(part string) {
	a.t.Helper()
	if strings.Contains(a.Text, part) {
		a.t.Errorf("got %.500q, want it without %q", a.Text, part)
	}
}

// repeatLines formats the numbers 1 to n, a line each.
func repeatLines(format string, n int) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, format+"\n", i+1)
	}
	return b.String()
}

func countO200k(t *testing.T, text string) int {
	n, err := codec.NewO200kBase().Count(text)
	if err != nil {
		t.Fatal(err)
	}
	return n
}

func TestSchemasAreSmall(t *testing.T) {
	var names, functions []string
	for _, spec := range chat.Specs(Builtin(Env{})) {
		data, _ := chat.Marshal(spec)
		names, functions = append(names, spec.Name), append(functions, `{"type":"function","function":`+string(data)+"}")
	}
	if got := strings.Join(names, " "); got != "read_file write_file edit_file list_dir search run_bash" {
		t.Errorf("the tools are %s", got)
	}
	n := countO200k(t, "["+strings.Join(functions, ",")+"]")
	if t.Logf("%d tokens", n); n > 308 {
		t.Error("want at most 308")
	}
}

func TestNoAliasHasTwoMeanings(t *testing.T) {
	tools := Builtin(Env{})
	for _, tool := range tools {
		for _, alias := range tool.Aliases {
			if found := chat.Find(tools, alias); found != tool {
				t.Errorf("%s is an alias of %s and of %s", alias, tool.Name, found.Name)
			}
		}
	}
}

func TestOtherAgentsNamesAreAccepted(t *testing.T) {
	c := converse(t, nil)
	c.call("Write", "file_path", "a.txt", "file_text", "1\n2\n3\n").has("wrote a.txt")
	c.call("Edit", "filePath", "a.txt", "oldString", "2", "new_string", "two", "replace_all", false).has("edited a.txt")
	c.call("str_replace", "path", "a.txt", "old_str", "3", "new_str", "three").has("edited a.txt")
	c.call("view", "target_file", "a.txt", "start_line", "2", "num_lines", "1").has("\ntwo\n").lacks("three")
	c.call("read", "file", "a.txt", "start_line", 1, "end_line", 2).has("lines 1-2 of 3")
	c.call("edit", "path", "a.txt", "old", "t", "new", "T", "replace_all", false).fails("2 places")
	c.call("edit", "path", "a.txt", "old", "t", "new", "T", "replaceAll", true).has("lines 2-3")
	c.call("ls", "directory", ".").is("a.txt 12B")
	c.call("write", "path", "a.txt", "content", "x", "append", true).fails(`no argument "append"`, `write_file {"path":"...","content":"..."}`)
	c.wantFile("a.txt", "1\nTwo\nThree\n")
}

func TestAWrongPathGetsTheNearOne(t *testing.T) {
	c := converse(t, map[string]string{"src/server.go": "a", "lib/deep/util.py": "a", "old/util.py": "a", "README.md": "a"})
	for wrong, right := range map[string]string{
		"src/sever.go": "src/server.go?", "scr/server.go": "src/server.go?", "readme.txt": "README.md?", "src/server.go:12": "src/server.go?",
		"deep/util.py": "lib/deep/util.py or old/util.py?",
	} {
		c.call("read_file", "path", wrong).fails("no such file", "did you mean "+right)
		c.call("edit_file", "path", wrong, "old", "a", "new", "b").fails("did you mean "+right, "write_file")
		if _, err := os.Stat(c.path(wrong)); err == nil {
			t.Errorf("the edit created %s", wrong)
		}
	}
	for _, call := range [][]any{{"read_file"}, {"edit_file", "old", "a", "new", "b"}, {"list_dir"}, {"search", "pattern", "a"}} {
		_, err := c.plan(call[0].(string), append(call[1:], "path", "~/made/up/server.go")...)
		c.run(nil, cmp.Or(err, errors.New("a plan, which would need approval"))).fails("did you mean src/server.go?")
	}
	c.call("list_dir", "path", "lib/depe").fails("did you mean lib/deep?")
	c.call("list_dir", "path", "~/workspace").fails(`the working folder is "."`)
	c.call("search", "pattern", "a", "path", "~/workspace").fails(`the working folder is ".", with lib/ old/ src/`)
	c.call("list_dir", "path", "deep").fails("did you mean lib/deep?")
	c.call("list_dir", "path", "**/*.py").fails("give it to search")
	c.call("search", "pattern", "a", "path", "deep/*.py").fails("did you mean lib/deep?")
	c.call("search", "pattern", "a", "path", "server.go").fails("did you mean src/server.go?")
	c.call("read_file", "path", "nothing/alike").fails("no such file").lacks("did you mean")
}

func TestBadPathsAreRefused(t *testing.T) {
	c := converse(t, map[string]string{"file": "a", "dir/x": ""})
	c.must(syscall.Mkfifo(c.path("pipe"), 0o600))
	c.must(os.Symlink("loop", c.path("loop")))
	for path, want := range map[string]string{
		" ": "is empty", "a\nb": "control character", strings.Repeat("a", 5000): "longer than",
		"pipe": "is a FIFO", os.DevNull: "is a device", "file/x": "not a directory", "loop": "too many levels",
	} {
		c.call("read_file", "path", path).fails(want)
		c.call("write_file", "path", path, "content", "x").fails(want)
		c.call("edit_file", "path", path, "old", "a", "new", "b").fails(want)
	}
	c.call("write_file", "path", "dir", "content", "x").fails("is a folder")
	c.call("write_file", "path", "new/", "content", "x").fails("names a folder")
	c.call("list_dir", "path", "pipe").is("pipe (FIFO)")
}

func TestAPathThatIsRedirectedAfterItsVerdictIsNotFollowed(t *testing.T) {
	c := converse(t, map[string]string{"dir/a": "text", "other/a": "text"})
	read, _ := c.plan("read_file", "path", "dir/a")
	edit, _ := c.plan("edit_file", "path", "dir/a", "old", "text", "new", "x")
	c.must(os.RemoveAll(c.path("dir")))
	c.must(os.Symlink("other", c.path("dir")))
	c.run(read, nil).fails("leads somewhere else")
	c.run(edit, nil).fails("leads somewhere else")
	c.wantFile("other/a", "text")
}

// The conversation's run checks the budget of every call.
func TestResultsKeepToAnyBudget(t *testing.T) {
	files := map[string]string{
		"code.go":  "package a\n" + repeatLines("func (t T%[1]d) Same() { println(%[1]d) }", 900),
		"wide.txt": strings.Repeat("日本語 😀 ", 20_000),
		"log.txt":  repeatLines("%d: 0x9f3a 8812 \xff", 3000),
	}
	for i := range 1200 {
		files[fmt.Sprintf("many/file-%d.txt", i)] = ""
	}
	c := converse(t, files)
	for _, budget := range []int{100, 137, 680, 5400} {
		c.budget, c.digest, c.history = budget, min(budget, 500), nil
		for _, path := range []string{"code.go", "wide.txt", "log.txt", "many"} {
			c.call("read_file", "path", path).has("[").lacks("[cut]")
			c.call("read_file", "path", path, "limit", 0).has("[").lacks("[cut]")
			c.call("read_file", "path", path, "symbol", "Same")
			c.call("edit_file", "path", path, "old", "1", "new", "2").fails("error")
			c.call("edit_file", "path", path, "old", strings.Repeat("func (t T) Same() { println() }\n", 400), "new", "2").fails("error")
		}
		c.call("read_file", "path", strings.Repeat("9z/", 1000)).fails("error")
	}
}

func TestByteSize(t *testing.T) {
	for n, want := range map[int64]string{0: "0B", 999: "999B", 1000: "1.0K", 10200: "10K", 1<<20 - 1: "1.0M", 5 << 30: "5.0G", 1<<63 - 1: "8.0E"} {
		if got := byteSize(n); got != want {
			t.Errorf("byteSize(%d) = %s, want %s", n, got, want)
		}
	}
}
