package workspace

import (
	"crypto/rand"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// newDraft returns a draft that has no name until it is whole, so that a kill
// leaves no half-written file in the project. Not every file system has those.
func newDraft(path string, perm fs.FileMode) (*draft, error) {
	dir := filepath.Dir(path)
	f, err := os.OpenFile(dir, os.O_WRONLY|unix.O_TMPFILE, perm)
	if err != nil {
		return namedDraft(path, perm)
	}
	self := fmt.Sprintf("/proc/self/fd/%d", f.Fd())
	if _, err := os.Lstat(self); err != nil {
		f.Close()
		return namedDraft(path, perm)
	}
	commit := func() error {
		if err := f.Sync(); err != nil {
			return err
		}
		// A link cannot replace a file, so the draft has a name for an instant.
		name := dir + "/.minion-" + rand.Text()
		if err := unix.Linkat(unix.AT_FDCWD, self, unix.AT_FDCWD, name, unix.AT_SYMLINK_FOLLOW); err != nil {
			return &fs.PathError{Op: "write", Path: path, Err: err}
		}
		err := os.Rename(name, path)
		if err != nil {
			os.Remove(name)
		}
		return err
	}
	return &draft{f, commit, func() { f.Close() }}, nil
}
