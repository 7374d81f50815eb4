package workspace

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"
)

// WriteFile is Write for content that is in memory.
func WriteFile(path string, data []byte, perm fs.FileMode) error {
	return Write(path, bytes.NewReader(data), perm)
}

// Write replaces the file at path in one step: a reader, or a crash, finds
// the old content or the new. It writes through symlinks and keeps an existing
// file's mode and owner, and its extended attributes where it may. Other hard
// links to it keep the old content. A new file gets perm, less the umask.
func Write(path string, content io.Reader, perm fs.FileMode) error {
	path, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	path = Resolve(path)
	old, err := os.Stat(path)
	switch {
	case err == nil && !old.Mode().IsRegular():
		return fmt.Errorf("%s is not a regular file", path)
	case err == nil:
		perm = 0o600 // until it has the old file's owner
	case !errors.Is(err, fs.ErrNotExist):
		return err
	}
	f, err := newDraft(path, perm)
	if err != nil {
		return err
	}
	defer f.discard()
	if _, err := io.Copy(f, content); err != nil {
		return err
	}
	if old != nil {
		if err := inherit(f.File, path, old); err != nil {
			return fmt.Errorf("cannot keep the owner and mode of %s: %w", path, err)
		}
	}
	return f.commit()
}

// A draft is a file that will take another's place.
type draft struct {
	*os.File
	commit  func() error
	discard func() // does no harm after commit
}

// namedDraft returns a draft under a hidden name beside path.
func namedDraft(path string, perm fs.FileMode) (*draft, error) {
	f, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(perm))
	if err != nil {
		return nil, err
	}
	return &draft{f.File, f.CloseAtomicallyReplace, func() { f.Cleanup() }}, nil
}

// inherit gives f the owner, attributes and mode of old, the file at path.
func inherit(f *os.File, path string, old fs.FileInfo) error {
	info, err := f.Stat()
	if err != nil {
		return err
	}
	have, want := info.Sys().(*syscall.Stat_t), old.Sys().(*syscall.Stat_t)
	if have.Uid != want.Uid || have.Gid != want.Gid {
		if err := f.Chown(int(want.Uid), int(want.Gid)); err != nil {
			return err
		}
	}
	copyAttributes(f, path)
	return f.Chmod(old.Mode())
}

// copyAttributes gives f the extended attributes of the file at path, which on
// Linux include its access list. Many file systems have none and some take
// privilege to set, so one that fails is passed over.
func copyAttributes(f *os.File, path string) {
	const maxSize = 64 << 10 // Linux's limit on the list and on a value
	buf := make([]byte, maxSize)
	n, err := unix.Listxattr(path, buf)
	if err != nil {
		return
	}
	for name := range strings.SplitSeq(string(buf[:n]), "\x00") {
		// A capability was granted to the old content, and a write would drop it.
		if n, err := unix.Getxattr(path, name, buf); err == nil && name != "security.capability" {
			_ = unix.Fsetxattr(int(f.Fd()), name, buf[:n], 0)
		}
	}
}
