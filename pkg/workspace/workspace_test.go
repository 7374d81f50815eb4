package workspace

import (
	"os"
	"testing"
)

// scratchHome makes a home folder that is a repository and holds another, and enters it.
func scratchHome(t *testing.T) string {
	home := Resolve(t.TempDir())
	t.Setenv("HOME", home)
	t.Chdir(home)
	succeed(t, os.Mkdir(".git", 0o755), os.MkdirAll("plain/sub", 0o755), os.MkdirAll("repo/sub", 0o755), os.WriteFile("repo/.git", nil, 0o644))
	return home
}

func TestTheRootIsTheRepositoryButNeverAllOfHome(t *testing.T) {
	home := scratchHome(t)
	for dir, root := range map[string]string{"repo/sub": "/repo", "repo": "/repo", "plain/sub": "/plain/sub"} {
		if w, err := Open(dir); err != nil || w.Root != home+root || w.Dir != home+"/"+dir {
			t.Errorf("Open(%s) = %+v, %v; want the root %s", dir, w, err, root)
		}
	}
	if _, err := Open("repo/.git"); err == nil {
		t.Error("a file was opened as a folder")
	}
}

func TestPathsResolveAsInTheKernel(t *testing.T) {
	home := scratchHome(t)
	succeed(t, os.Symlink("../../plain/sub", "repo/sub/out"), os.Symlink(home+"/absent/x", "repo/sub/dangling"), os.Symlink("loop", "repo/sub/loop"))
	w, err := Open("repo/sub")
	succeed(t, err)
	for _, tt := range []struct{ given, path, name string }{
		{".", "/repo/sub", "."},
		{"new/./f", "/repo/sub/new/f", "new/f"},
		{"../f", "/repo/f", "../f"},
		{"out/f", "/plain/sub/f", "~/plain/sub/f"},
		{"out/../f", "/plain/f", "~/plain/f"},
		{"absent/../out", "/plain/sub", "~/plain/sub"},
		{"dangling", "/absent/x", "~/absent/x"},
		{"loop", "/repo/sub/loop", "loop"},
		{"~/repository", "/repository", "~/repository"},
		{"~x", "/repo/sub/~x", "~x"},
	} {
		if path := w.Path(tt.given); path != home+tt.path || w.Name(path) != tt.name {
			t.Errorf("%s is %s, named %s; want %s, named %s", tt.given, path, w.Name(path), tt.path, tt.name)
		}
	}
}

func TestWithin(t *testing.T) {
	for pair, want := range map[[2]string]bool{{"/a", "/a"}: true, {"/a", "/a/b"}: true, {"/", "/a"}: true, {"/a", "/ab"}: false, {"/a/b", "/a"}: false, {"", "/a"}: false} {
		if Within(pair[0], pair[1]) != want {
			t.Errorf("Within(%q, %q) is not %v", pair[0], pair[1], want)
		}
	}
}
