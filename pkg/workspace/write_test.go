package workspace

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"

	"golang.org/x/sys/unix"
)

func succeed(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func wantContent(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Errorf("%s holds %q, error %v; want %q", path, got, err, want)
	}
}

func TestWriteKeepsModeAndSymlinks(t *testing.T) {
	t.Chdir(t.TempDir())
	succeed(t, os.WriteFile("file", nil, 0o600), os.Chmod("file", 0o767), os.Symlink("file", "link"), os.Symlink("absent", "dangling"))
	succeed(t, WriteFile("link", []byte("a"), 0o644), WriteFile("dangling", []byte("b"), 0o600))
	wantContent(t, "file", "a")
	wantContent(t, "absent", "b")
	for name, want := range map[string]os.FileMode{"file": 0o767, "absent": 0o600} {
		if info, _ := os.Stat(name); info.Mode() != want {
			t.Errorf("%s has the mode %v, want %v", name, info.Mode(), want)
		}
	}
	_, err := os.Readlink("link")
	succeed(t, err)
}

func TestWriteKeepsTheOwner(t *testing.T) {
	path := filepath.Join(t.TempDir(), "f")
	succeed(t, os.WriteFile(path, nil, 0o644))
	if err := os.Chown(path, 1234, 4321); err != nil {
		t.Skipf("needs the right to give files away: %v", err)
	}
	var stat syscall.Stat_t
	succeed(t, WriteFile(path, []byte("a"), 0o644), syscall.Stat(path, &stat))
	if stat.Uid != 1234 || stat.Gid != 4321 {
		t.Errorf("the owner is %d:%d", stat.Uid, stat.Gid)
	}
}

func TestWriteKeepsExtendedAttributes(t *testing.T) {
	path := filepath.Join(t.TempDir(), "f")
	succeed(t, os.WriteFile(path, nil, 0o644))
	if err := unix.Setxattr(path, "user.tag", []byte("red"), 0); err != nil {
		t.Skipf("needs a file system that has them: %v", err)
	}
	succeed(t, WriteFile(path, []byte("a"), 0o644))
	value := make([]byte, 3)
	if _, err := unix.Getxattr(path, "user.tag", value); err != nil || string(value) != "red" {
		t.Errorf("got %q, error %v", value, err)
	}
}

func TestAFailedWriteLeavesNoTrace(t *testing.T) {
	t.Chdir(t.TempDir())
	succeed(t, os.WriteFile("f", []byte("old"), 0o644), syscall.Mkfifo("pipe", 0o600))
	torn := io.MultiReader(strings.NewReader("half"), iotest.ErrReader(syscall.ENOSPC))
	if err := Write("f", torn, 0o644); !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("got the error %v", err)
	}
	if err := WriteFile("pipe", nil, 0o644); err == nil {
		t.Error("a FIFO was replaced")
	}
	wantContent(t, "f", "old")
	if entries, _ := os.ReadDir("."); len(entries) != 2 {
		t.Errorf("the folder holds %v", entries)
	}
}
