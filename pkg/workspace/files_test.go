package workspace

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// plant returns a workspace that holds the given files, in a scratch home.
func plant(t *testing.T, files map[string]string) *Workspace {
	t.Helper()
	home := Resolve(t.TempDir())
	t.Setenv("HOME", home)
	t.Setenv("XDG_CONFIG_HOME", "")
	w := &Workspace{Dir: home + "/project", Root: home + "/project", Home: home}
	for name, content := range files {
		path := filepath.Join(w.Root, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o755)); err != nil {
			t.Fatal(err)
		}
	}
	return w
}

func wantFiles(t *testing.T, w *Workspace, dir, want string) {
	t.Helper()
	var names []string
	err := w.Files(t.Context(), filepath.Join(w.Root, dir), func(path string) error {
		names = append(names, w.Name(path))
		return nil
	})
	slices.Sort(names)
	if got := strings.Join(names, " "); got != want || err != nil {
		t.Errorf("Files(%q) = %s, %v\nwant %s", dir, got, err, want)
	}
}

func runGit(t *testing.T, w *Workspace, args ...string) {
	t.Helper()
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("needs git")
	}
	if out, err := exec.Command("git", append([]string{"-C", w.Root}, args...)...).CombinedOutput(); err != nil {
		t.Fatalf("git %v: %v\n%s", args, err, out)
	}
}

func TestFilesFollowsIgnoreRules(t *testing.T) {
	w := plant(t, map[string]string{
		"../.config/git/ignore": "*.swp\n",
		".git/info/exclude":     "private\n",
		".gitignore":            "\ufeff*.log\r\nbuild/\r\n/top\r\n",
		"a.go":                  "", "a.log": "", "a.swp": "", "private": "", "top": "",
		"build/out": "", "build/out.log": "",
		"sub/.gitignore": "!build/\n!keep.log\n*.tmp\n",
		"sub/build/x":    "", "sub/build/x.tmp": "", "sub/keep.log": "", "sub/other.log": "", "sub/top": "",
		"then/x.tmp":   "",
		"nested/.git":  "gitdir: elsewhere",
		"nested/n.log": "", "nested/n.swp": "",
	})
	wantFiles(t, w, ".", ".gitignore a.go nested/n.log sub/.gitignore sub/build/x sub/keep.log sub/top then/x.tmp")
	wantFiles(t, w, "sub/build", "sub/build/x")
	wantFiles(t, w, "nested", "nested/n.log")
	wantFiles(t, w, "build", "build/out build/out.log")
}

func TestFilesNeedsNoRepository(t *testing.T) {
	w := plant(t, map[string]string{".gitignore": "*.o", "src/a.c": "", "src/a.o": ""})
	wantFiles(t, w, "src", "src/a.c")
}

func TestFilesListsLinksAndEntersNone(t *testing.T) {
	w := plant(t, map[string]string{"../outside/x": "", "a": "", "locked/.keep": ""})
	err := errors.Join(os.Symlink("../outside", w.Root+"/link"), syscall.Mkfifo(w.Root+"/.gitignore", 0o600),
		os.Remove(w.Root+"/locked/.keep"), os.Chmod(w.Root+"/locked", 0))
	if err != nil {
		t.Fatal(err)
	}
	wantFiles(t, w, ".", "a link")
}

func TestFilesListsTrackedFilesThatRulesMatch(t *testing.T) {
	w := plant(t, map[string]string{
		".gitignore": "dist\n*.log\nmoved\n", "dist/kept": "", "dist/gone": "", "dist/new": "", "a.log": "", "moved/x": "",
		"../monitor": "#!/bin/sh\ntouch ran\n",
	})
	runGit(t, w, "init", "-q")
	runGit(t, w, "add", "-f", ".gitignore", "dist/kept", "dist/gone", "a.log", "moved/x")
	runGit(t, w, "config", "core.fsmonitor", w.Home+"/monitor")
	err := errors.Join(os.Remove(w.Root+"/dist/gone"), os.Rename(w.Root+"/moved", w.Home+"/moved"), os.Symlink("../moved", w.Root+"/moved"))
	if err != nil {
		t.Fatal(err)
	}
	wantFiles(t, w, ".", ".gitignore a.log dist/kept")
	if _, err := os.Stat(w.Root + "/ran"); err == nil {
		t.Error("the repository's fsmonitor ran")
	}
}

func TestFilesStops(t *testing.T) {
	w := plant(t, map[string]string{"a/1": "", "b/2": ""})
	calls, stop := 0, errors.New("stop")
	if err := w.Files(t.Context(), w.Root, func(string) error { calls++; return stop }); !errors.Is(err, stop) || calls != 1 {
		t.Errorf("after fn's error: %v, %d calls", err, calls)
	}
	ctx, cancel := context.WithCancel(t.Context())
	if err := w.Files(ctx, w.Root, func(string) error { cancel(); return nil }); !errors.Is(err, context.Canceled) {
		t.Errorf("after cancel: %v", err)
	}
	if err := w.Files(t.Context(), w.Root+"/missing", nil); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("missing folder: %v", err)
	}
}
