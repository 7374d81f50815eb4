package undo

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"minion/pkg/workspace"
)

// A project is a scratch folder with its Log.
type project struct {
	testing.TB
	*Log
	root, dir string
}

// newProject returns a project that script has filled.
func newProject(t testing.TB, script string) *project {
	t.Helper()
	home := workspace.Resolve(t.TempDir())
	t.Setenv("HOME", home)
	t.Setenv("XDG_CONFIG_HOME", "")
	t.Cleanup(func() { _ = exec.Command("chmod", "-R", "u+rwx", home).Run() })
	p := &project{TB: t, root: home + "/project", dir: home + "/.minion/undo"}
	p.must(os.Mkdir(p.root, 0o755))
	p.Log = Open(p.dir, &workspace.Workspace{Dir: p.root, Root: p.root, Home: home}, "session")
	p.sh(script)
	p.Begin("turn")
	return p
}

// reopen returns p as another process would see it.
func (p *project) reopen(session string) *project {
	q := *p
	q.Log = Open(p.dir, p.w, session)
	q.limits = p.limits
	return &q
}

func (p *project) must(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

// sh runs script as the user would: with no checkpoint.
func (p *project) sh(script string) {
	p.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = p.root
	if out, err := cmd.CombinedOutput(); err != nil {
		p.Fatalf("%s: %v\n%s", script, err, out)
	}
}

// act runs script as a command or, given paths, as a file tool that writes them.
func (p *project) act(script string, paths ...string) {
	p.Helper()
	for start := time.Now(); fileClock().Before(start); { // so that what exists is older than the checkpoint
		time.Sleep(time.Millisecond)
	}
	c, err := p.Before(context.Background(), paths)
	p.must(err)
	p.sh(script)
	p.must(c.After())
}

// expect runs Undo or Redo and checks its report.
func (p *project) expect(step func() (Report, error), restored, skipped string) {
	p.Helper()
	r, err := step()
	p.must(err)
	if strings.Join(r.Restored, " ") != restored || strings.Join(r.Skipped, " ") != skipped {
		p.Fatalf("restored %q and skipped %q; want %q and %q", r.Restored, r.Skipped, restored, skipped)
	}
}

// tree returns the mode and content of everything in the project.
func (p *project) tree() map[string]string {
	p.Helper()
	tree := map[string]string{}
	p.must(filepath.Walk(p.root, func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		content, _ := os.Readlink(path)
		if info.Mode().IsRegular() {
			data, _ := os.ReadFile(path)
			content = string(data)
		}
		tree[strings.TrimPrefix(path, p.root)] = fmt.Sprintf("%v %q", info.Mode(), content)
		return nil
	}))
	return tree
}

func (p *project) expectTree(want map[string]string) {
	p.Helper()
	got := p.tree()
	if maps.Equal(got, want) {
		return
	}
	for _, path := range slices.Concat(slices.Collect(maps.Keys(got)), slices.Collect(maps.Keys(want))) {
		if got[path] != want[path] {
			p.Errorf("%s is %.80s, want %.80s", path, got[path], want[path])
		}
	}
	p.FailNow()
}

func TestCommandsAreUndoneAndRedone(t *testing.T) {
	const setup = `mkdir -p src/deep empty/inner locked; printf 'a\r\n' > a; echo b > src/deep/b; echo c > locked/c; chmod 600 a; chmod 555 locked; ln -s a link`
	for _, script := range []string{
		"echo changed > a; echo new > new; rm link",
		"chmod 755 a; chmod 700 src",
		"rm -r src empty",
		"mkdir -p x/y/z; mv src empty/inner",
		"rm a; mkdir a; echo x > a/x; rm -r src; echo x > src",
		"mv src real; ln -s real src",
		"rm link; echo x > link; rm a; ln -s src a",
		"echo changed > locked/c",
		"chmod -R a-w src",
		"touch -r a stamp; printf 'b\r\n' > a; touch -r stamp a; rm stamp",
		"echo a > .gitignore; echo changed > a",
		"echo x > 'new\nline'; echo x > $(printf 'caf\\351') || true",
	} {
		p := newProject(t, setup)
		before := p.tree()
		p.act(script)
		after := p.tree()
		p = p.reopen("session")
		r, err := p.Undo()
		if err != nil || r.Skipped != nil || r.Restored == nil || r.Label != "turn" {
			t.Fatalf("%s: got %+v, %v", script, r, err)
		}
		p.expectTree(before)
		_, err = p.Redo()
		p.must(err)
		p.expectTree(after)
	}
}

func TestTurnByTurn(t *testing.T) {
	p := newProject(t, "echo 0 > a")
	p.act("echo 1 > a; touch temp")
	p.act("echo 2 > a; rm temp")
	if got := p.Changed(); !slices.Equal(got, []string{p.root + "/a"}) {
		t.Errorf("changed %q", got)
	}
	p.Begin("changes nothing")
	p.act("touch a")
	p.Begin("third")
	p.act("touch b")
	p.expect(p.Undo, "b", "")
	p.expect(p.Undo, "a", "")
	if _, err := p.Undo(); !errors.Is(err, ErrNothing) {
		t.Errorf("got %v", err)
	}
	p.expect(p.Redo, "a", "")
	p.Begin("takes the place of the third")
	p.act("touch c")
	if _, err := p.Redo(); !errors.Is(err, ErrNothing) {
		t.Errorf("got %v", err)
	}
}

func TestTurnThatOnlyReadsTouchesNoDisk(t *testing.T) {
	p := newProject(t, "touch a")
	_, err := p.Diff()
	if _, statErr := os.Stat(p.dir); p.Changed() != nil || !errors.Is(err, ErrNothing) || statErr == nil {
		t.Errorf("got %v, %v", err, statErr)
	}
}

func TestUsersWorkIsLeftAlone(t *testing.T) {
	p := newProject(t, "for f in mine both later ours; do echo 0 > $f; done")
	p.act("for f in both later ours; do echo agent > $f; done; mkdir d; touch d/new")
	p.sh("echo user > mine; echo user > both")
	p.act("echo agent again > both")
	p.sh("echo user > later; touch d/users")
	p.expect(p.Undo, "both d/new ours", "both d later")
	p.sh(`test "$(cat mine both later ours d/users | xargs)" = "user user user 0"`)
}

func TestUndoDoesNotWriteThroughANewSymlink(t *testing.T) {
	p := newProject(t, "mkdir d ../elsewhere; touch d/a")
	p.act("rm d/a")
	p.sh("rmdir d; ln -s ../elsewhere d")
	p.expect(p.Undo, "", "d/a")
	p.sh("test ! -e ../elsewhere/a")
}

func TestFileToolsAreCoveredAnywhere(t *testing.T) {
	p := newProject(t, "echo ignored > .gitignore; echo 0 > ignored")
	p.act("mkdir -p ../new/dir; echo x > ../new/dir/a", p.w.Home+"/new/dir/a")
	p.act("echo 1 > ignored; touch unrelated", p.root+"/ignored")
	p.act("echo 2 > ignored")
	p.expect(p.Undo, "~/new/dir/a ignored", "")
	p.sh("test ! -e ../new; test -e unrelated; grep 0 ignored")
}

func TestFilesThatWereIgnoredAreNotTakenForNew(t *testing.T) {
	p := newProject(t, "printf 'deps\n*.db\n' > .gitignore; mkdir deps; touch deps/a; echo data > my.db")
	p.act("rm .gitignore")
	p.expect(p.Undo, ".gitignore", "")
	start := fileClock()
	p.act("mv my.db moved")
	if !bornBefore(p.root+"/moved", start) {
		t.Skip("this file system keeps no birth times")
	}
	p.expect(p.Undo, "", "moved")
	p.sh("test -e deps/a; grep data moved")
}

func TestGitIsNeverWritten(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("needs git")
	}
	p := newProject(t, `git init -q; git init -q nested; echo 1 > a; echo x > nested/b; git add a; echo uncommitted > a`)
	before := p.tree()
	p.act("git --no-optional-locks show :a > a; rm nested/b")
	p.expect(p.Undo, "a nested/b", "")
	p.expectTree(before)
}

func TestPrivateFoldersInTheProjectAreNotSaved(t *testing.T) {
	p := newProject(t, "mkdir ../.ssh; echo key > ../.ssh/key")
	p.w.Root = p.w.Home
	p.act("touch a ../.minion/session; echo other > ../.ssh/key")
	p.expect(p.Undo, "a", "")
}

func TestLargeFiles(t *testing.T) {
	p := newProject(t, "seq 1000 > huge; seq 200 > big; seq 100 > medium; echo a > small")
	p.limits.file, p.limits.tree = 1000, 500
	if got := p.Uncovered(t.Context(), nil); got != "big, huge (too large)" {
		t.Errorf("got %q", got)
	}
	if got := p.Uncovered(t.Context(), []string{p.root + "/medium"}); got != "" {
		t.Errorf("got %q", got)
	}
	p.act("seq 2000 > small; cat huge > archive; rm huge medium")
	p.expect(p.Undo, "medium small", "archive huge")
	p.expect(p.Redo, "medium", "small")
}

func TestHugeTreeIsRefused(t *testing.T) {
	p := newProject(t, "echo 0 > a")
	p.limits.files = 3
	c, err := p.Before(t.Context(), nil)
	p.must(err)
	p.sh("echo 1 > a; touch b c d")
	if err := c.After(); !errors.Is(err, errTooLarge) {
		t.Errorf("got %v", err)
	}
	p.expect(p.Undo, "a", "")
	p.Begin("next")
	if c, err := p.Before(t.Context(), nil); c != nil || !errors.Is(err, errTooLarge) {
		t.Errorf("got %v", err)
	}
	if got := p.Uncovered(t.Context(), nil); !strings.Contains(got, "over 3 files") {
		t.Errorf("got %q", got)
	}
	p.act("echo 2 > a", p.root+"/a")
	p.expect(p.Undo, "a", "")
}

func TestFailedCheckpointIsNeverUsed(t *testing.T) {
	p := newProject(t, "touch a; mkdir -p ../.minion/undo/v1; touch ../.minion/undo/v1/objects")
	if c, err := p.Before(t.Context(), nil); c != nil || err == nil {
		t.Error("a checkpoint that stored nothing succeeded")
	}
	p.sh("rm ../.minion/undo/v1/objects")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := p.Before(ctx, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	p.act("rm a")
	p.expect(p.Undo, "a", "")
}

func TestDiff(t *testing.T) {
	p := newProject(t, "umask 022; echo old > a; echo x > gone; touch run")
	p.act("umask 022; echo new > a; rm gone; chmod 755 run; ln -s a link; mkdir d")
	got, err := p.Diff()
	p.must(err)
	const want = "--- a/a\n+++ b/a\n@@ -1,1 +1,1 @@\n-old\n+new\nd: nothing -> folder 755\n" +
		"--- a/gone\n+++ /dev/null\n@@ -1,1 +0,0 @@\n-x\nlink: nothing -> link to a\nrun: file 644 -> file 755\n"
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
