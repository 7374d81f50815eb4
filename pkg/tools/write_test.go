package tools

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"minion/pkg/sandbox"
	"minion/pkg/shell"
)

func TestWriteMakesFoldersOnlyWhenItRuns(t *testing.T) {
	c := converse(t, nil)
	p, err := c.plan("write_file", "path", "a/b/c.json", "content", `{"a": 1}`+"\n")
	c.must(err)
	if want := "--- /dev/null\n+++ b/a/b/c.json\n@@ -0,0 +1,1 @@\n+{\"a\": 1}\n"; p.Diff != want || !slices.Equal(p.Writes, []string{c.path("a/b/c.json")}) {
		t.Errorf("the plan writes %v with the diff %q", p.Writes, p.Diff)
	}
	c.call("list_dir").is("[empty folder]")
	c.run(p, nil).is("wrote a/b/c.json, 1 line")
	c.wantFile("a/b/c.json", `{"a": 1}`+"\n")
	c.call("write_file", "path", "empty", "content", "").is("wrote empty, 0 lines")
	c.wantFile("empty", "")
	c.call("write_file", "path", "~/note", "content", "x").is("wrote ~/note, 1 line")
}

func TestWriteReplacesOnlyWhatTheModelHasSeen(t *testing.T) {
	c := converse(t, map[string]string{"f": "a\nb\n", "blank": "", "bin": "\x00", "a.go": "package a\n" + repeatLines("func F%d() {}", 500)})
	write := func(path, content string) answer { return c.call("write_file", "path", path, "content", content) }
	write("f", "x\n").fails("you have not read it")
	c.history = nil
	c.call("read_file", "path", "f", "limit", 1)
	write("f", "x\n").fails("from offset=2")
	c.call("read_file", "path", "f", "offset", 2)
	c.save("f", "a\nby the user\n")
	write("f", "x\n").fails("has changed since you saw it")
	c.call("edit_file", "path", "f", "old", "a\n", "new", "b\n").has("edited")
	write("f", "x\n").fails("not seen all") // an edit does not show the rest
	c.wantFile("f", "b\nby the user\n")

	c.history = nil
	c.call("read_file", "path", "f")
	c.call("edit_file", "path", "f", "old", "user", "new", "model").has("edited")
	write("f", "x\n").has("wrote")
	write("f", "y\n").has("wrote")
	write("f", "y\n").has("already has that text")

	c.history = nil
	c.call("read_file", "path", "f")
	c.call("edit_file", "path", "f", "old", "y", "new", "z").has("edited")
	c.history = c.history[2:] // compaction drops the read
	write("f", "x\n").fails("not seen all")

	c.call("read_file", "path", "a.go").has("outline")
	write("a.go", "package a\n").fails("from offset=1")
	write("bin", "x").fails("binary")
	write("blank", "x").has("wrote")
}

func TestARefusedWriteShowsTheFileSoThatOneRetryIsEnough(t *testing.T) {
	c := converse(t, map[string]string{"f": "a\nb\n", "long": repeatLines("line %d", 5000)})
	c.call("write_file", "path", "f", "content", "x").fails("nothing was written", "\na\nb\n")
	c.sameReply = true
	c.call("write_file", "path", "f", "content", "x").fails("not read it")
	c.wantFile("f", "a\nb\n")
	c.sameReply = false
	c.call("write_file", "path", "f", "content", "x").has("wrote")
	for range 2 {
		c.call("write_file", "path", "long", "content", "x").fails("Use read_file first").lacks("line 1")
	}
}

func TestAGuessedEditGetsWhatTheModelLacked(t *testing.T) {
	c := converse(t, map[string]string{"src/a.py": "x = 1\n", "src/long.py": strings.Repeat("x = 1\n", 500)})
	guess := func(path string) answer { return c.call("edit_file", "path", path, "old", "SELECT name", "new", "y") }
	guess("src").fails("src is a folder, with a.py long.py")
	guess("src/none.txt").fails("its folder is there, with a.py long.py")
	guess("none.txt").fails(`the working folder is ".", with src/`)
	guess("src/long.py").fails("Read the file").lacks("x = 1")
	guess("src/a.py").fails("Copy it from the file:\nx = 1\n")
	c.call("write_file", "path", "src/a.py", "content", "x = 2\n")
	c.wantFile("src/a.py", "x = 2\n")
}

func TestAnEditThatMayHaveLostItsIndentationShowsItsLines(t *testing.T) {
	c := converse(t, map[string]string{"f": "def f():\n    a()\n    b()\n    c()\n"})
	c.call("edit_file", "path", "f", "old", "a()", "new", "a()\nx()").has("check the indentation", "\n    a()\nx()")
	c.call("edit_file", "path", "f", "old", "b()", "new", "b()\n    y()").is("edited f, lines 4-5")
	c.call("edit_file", "path", "f", "old", "c()", "new", "c()\n\nz()").is("edited f, lines 6-8")
}

func TestAReadInTheSameReplyDoesNotCountAsSeen(t *testing.T) {
	c := converse(t, map[string]string{"f": "a"})
	c.call("read_file", "path", "f").is("a")
	c.sameReply = true
	c.call("write_file", "path", "f", "content", "b").fails("not read it")
	c.call("write_file", "path", "g", "content", "b").has("wrote")
	c.call("write_file", "path", "g", "content", "c").has("wrote")
}

func TestIncompleteCallsWriteNothing(t *testing.T) {
	const code = "one()\ntwo()\n"
	c := converse(t, map[string]string{"f": code})
	c.call("read_file", "path", "f")
	c.call("write_file", "path", "f").fails(`"content" is missing`)
	c.call("write_file", "path", "f", "content", nil).fails(`"content" is missing`)
	c.call("write_file", "path", "f", "content", map[string]int{"a": 1}).fails("must be a JSON string")
	c.call("write_file", "path", "f", "content", "one()\n// rest unchanged\n").fails("in place of real lines")
	c.call("write_file", "path", "f", "content", "a\x00").fails("NUL")
	c.call("edit_file", "path", "f", "old", "two()").fails(`"new" is missing`)
	c.call("edit_file", "path", "f", "old", "two()", "new", nil).fails(`"new" is missing`)
	c.call("edit_file", "path", "f", "old", "two()", "new", "// ... existing code ...").fails("in place of real lines")
	c.wantFile("f", code)
}

func TestNothingIsWrittenIfTheFileChangedAfterTheDiff(t *testing.T) {
	c := converse(t, map[string]string{"edited": "a\nb\n", "removed": "a\n"})
	edited, _ := c.plan("edit_file", "path", "edited", "old", "a", "new", "x")
	removed, _ := c.plan("edit_file", "path", "removed", "old", "a", "new", "x")
	created, _ := c.plan("write_file", "path", "created", "content", "x")
	c.save("edited", "a\nc\n")
	c.save("created", "")
	c.must(os.Remove(c.path("removed")))
	c.run(edited, nil).fails("changed in the meantime")
	c.run(removed, nil).fails("changed in the meantime")
	c.run(created, nil).fails("changed in the meantime")
	c.call("list_dir").is("created 0B\nedited 4B")
	c.wantFile("edited", "a\nc\n")
}

func TestPlanningTellsNothingOfAFile(t *testing.T) {
	c := converse(t, map[string]string{".env": "KEY=hunter2\nKEY2=hunter2\n"})
	outside := filepath.Join(c.env.Workspace.Home, "notes")
	c.must(os.Link(c.path(".env"), outside))
	for _, path := range []string{c.path(".env"), outside, outside + "z"} {
		for _, call := range [][]any{
			{"read_file"},
			{"list_dir"},
			{"edit_file", "old", "KEY=hunter1", "new", "x"},
			{"edit_file", "old", "hunter", "new", "x"},
			{"write_file", "content", "KEY=hunter2\nKEY2=hunter2\n"},
		} {
			p, err := c.plan(call[0].(string), append(call[1:], "path", path)...)
			if err != nil || !slices.Equal(slices.Concat(p.Reads, p.Writes), []string{path}) {
				t.Errorf("%v of %s: got the plan %+v, error %v; want one that names the file for approval", call, path, p, err)
			}
		}
	}
}

func TestChangesKeepTheFilesFormModeAndLinks(t *testing.T) {
	c := converse(t, map[string]string{"real": "\ufeffif x:\r\n\ta()\r\n"})
	c.must(os.Chmod(c.path("real"), 0o750))
	c.must(os.Symlink("real", c.path("soft")))
	c.must(os.Link(c.path("real"), c.path("hard")))
	c.call("read_file", "path", "soft").is("if x:\n\ta()\n")
	c.call("edit_file", "path", "soft", "old", "    a()", "new", "    a()\n    b()").has("edited real, lines 2-3", "\n\ta()\n\tb()\n", "other hard links keep the old content")
	c.wantFile("soft", "\ufeffif x:\r\n\ta()\r\n\tb()\r\n")
	c.call("write_file", "path", "soft", "content", "c()\n").is("wrote real, 1 line")
	c.call("write_file", "path", "soft", "content", "c()\n").has("CRLF line endings are kept")
	c.wantFile("real", "\ufeffc()\r\n")
	c.wantFile("hard", "\ufeffif x:\r\n\ta()\r\n")
	if info, err := os.Stat(c.path("real")); err != nil || info.Mode() != 0o750 {
		t.Errorf("the mode is %v, error %v", info.Mode(), err)
	}
}

func TestAReadOnlyFileIsNotReplaced(t *testing.T) {
	c := converse(t, map[string]string{"f": "a"})
	c.call("read_file", "path", "f")
	early, _ := c.plan("edit_file", "path", "f", "old", "a", "new", "b")
	c.must(os.Chmod(c.path("f"), 0o444))
	c.run(early, nil).fails("read-only")
	c.call("write_file", "path", "f", "content", "b").fails("read-only")
	c.wantFile("f", "a")
}

func TestASyntaxErrorComesWithTheResult(t *testing.T) {
	c := converse(t, map[string]string{"a.go": "package a\r\n\r\nvar x = f(1)\r\n", "bad.json": "{\"a\": 1,\n\"b\": ?}", "bom.json": "\ufeff[1]"})
	c.call("edit_file", "path", "a.go", "old", "(1)", "new", "(1").has("edited a.go", "syntax error at line 3", "\nvar x = f(1")
	c.call("edit_file", "path", "a.go", "old", "(1", "new", "(2)").is("edited a.go, line 3")
	c.call("edit_file", "path", "bad.json", "old", "1", "new", "2").is("edited bad.json, line 1")
	c.call("edit_file", "path", "bom.json", "old", "1", "new", "2").is("edited bom.json, line 1")
	c.call("write_file", "path", "a.sh", "content", "if true; then\n").has("wrote a.sh", "syntax error at line 1")
}

func TestALinterReportsOnlyNewFindings(t *testing.T) {
	const name = "it's $(a) file.PY"
	c := converse(t, map[string]string{name: "ok\nBAD old\n"})
	c.env.Shell = shell.New(shell.Options{Workspace: c.env.Workspace, Scratch: t.TempDir()})
	defer c.env.Shell.Close()
	c.env.Linters = map[string]string{".py": `! grep -Hn BAD "$path"`, ".rb": "no-such-linter", ".js": "exit 3"}
	c.call("edit_file", "path", name, "old", "ok", "new", "fine\nfine").is("edited " + name + ", lines 1-2")
	c.call("edit_file", "path", name, "old", "fine\nfine", "new", "BAD new").is("edited " + name + ", line 1\nThe linter now reports:\n" + name + ":1:BAD new")
	c.call("write_file", "path", "a.rb", "content", "x").has("wrote", "not checked", "no-such-linter")
	c.call("write_file", "path", "a.js", "content", "x").has("wrote", "exit 3")
	c.budget, c.digest = 100, 100
	c.call("write_file", "path", "b.py", "content", strings.Repeat("BAD line\n", 500)).has("wrote", "b.py:1:BAD")
}

func TestALinterIsHeldToTheRiskOfTheChange(t *testing.T) {
	if ok, why := sandbox.Status(); !ok {
		t.Skipf("needs a sandbox: %s", why)
	}
	c := converse(t, nil)
	key := filepath.Join(c.env.Workspace.Home, "key")
	c.env.Shell = shell.New(shell.Options{Workspace: c.env.Workspace, Scratch: t.TempDir(), Private: []string{key}})
	defer c.env.Shell.Close()
	c.must(os.WriteFile(key, []byte("hunter2"), 0o600))
	c.env.Linters = map[string]string{".py": "cat " + key + "; exit 1"}
	c.call("write_file", "path", "a.py", "content", "x").has("Permission denied").lacks("hunter2")
}
