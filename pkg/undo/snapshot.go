package undo

import (
	"errors"
	"fmt"
	"iter"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

type kind uint8

const (
	absent kind = iota
	regular
	symlink
	folder
	special // a socket, FIFO or device
)

// An entry is the state of one path.
type entry struct {
	Kind   kind
	Mode   uint32 // the permission bits
	Sum    string // of a file's content, if the store holds it
	Target string // of a symlink
	Stamp  stamp

	settled bool     // any later write will alter Stamp
	folders []string // the names of the folders in a folder
}

// A stamp changes when a file does, so that unchanged files need not be read.
type stamp struct {
	Inode             uint64
	Size              int64
	Modified, Changed int64 // mtime and ctime, in nanoseconds
}

// String describes all of e but its content.
func (e entry) String() string {
	switch e.Kind {
	case regular:
		return fmt.Sprintf("file %03o", e.Mode)
	case symlink:
		return "link to " + e.Target
	case folder:
		return fmt.Sprintf("folder %03o", e.Mode)
	case special:
		return "special file"
	}
	return "nothing"
}

// same reports whether e and f have the same kind, mode and content.
func (e entry) same(f entry) bool {
	switch {
	case e.Kind != f.Kind || e.Mode != f.Mode || e.Target != f.Target:
		return false
	case e.Kind != regular:
		return true
	case e.Sum != "" && f.Sum != "":
		return e.Sum == f.Sum
	}
	return e.Stamp == f.Stamp
}

// held reports whether e can be made again.
func (e entry) held() bool { return e.Kind != special && (e.Kind != regular || e.Sum != "") }

// over reports whether e is a file that the store lacks and, at this limit, will not take.
func (e entry) over(limit int64) bool {
	return e.Kind == regular && e.Sum == "" && e.Stamp.Size > limit
}

// earlier reports whether a file's time, in nanoseconds, is surely before t.
// Some file systems round their times down by up to two seconds.
func earlier(ns int64, t time.Time) bool {
	if ns%1e9 == 0 {
		ns += 2e9
	}
	return ns < t.UnixNano()
}

// lstat returns the state of path. If it is unchanged from old, that includes
// what was read of it then. What cannot be seen is taken to be as it was.
func lstat(path string, old entry, now time.Time) entry {
	var st unix.Stat_t
	err := unix.Lstat(path, &st)
	for errors.Is(err, unix.EINTR) {
		err = unix.Lstat(path, &st)
	}
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) {
		return entry{}
	}
	if err != nil {
		return old
	}
	mode := uint32(st.Mode) //nolint:unconvert // it has 16 bits on macOS
	e := entry{Kind: special, Mode: mode & 0o7777, Stamp: stamp{st.Ino, st.Size, st.Mtim.Nano(), st.Ctim.Nano()}}
	if old.settled && old.Stamp == e.Stamp {
		return old
	}
	e.settled = earlier(e.Stamp.Changed, now)
	switch mode & unix.S_IFMT {
	case unix.S_IFREG:
		e.Kind = regular
	case unix.S_IFDIR:
		e.Kind = folder
	case unix.S_IFLNK:
		e.Kind, e.Mode = symlink, 0
		if e.Target, err = os.Readlink(path); err != nil {
			return old
		}
	}
	return e
}

// A snapshot holds the state of some absolute paths and of the folders above them.
type snapshot map[string]entry

// look adds the paths that s lacks.
func (s snapshot) look(paths iter.Seq[string], old snapshot) {
	now := fileClock()
	for path := range paths {
		s.add(path, old, now)
	}
}

// lookAll is look for many paths, side by side. They must include their own
// folders, and lead through no symlink.
func (s snapshot) lookAll(batches <-chan []string, old snapshot) {
	now := fileClock()
	var mu sync.Mutex
	sideBySide(func() {
		var entries []entry
		for paths := range batches {
			entries = entries[:0]
			for _, path := range paths {
				entries = append(entries, lstat(path, old[path], now))
			}
			mu.Lock()
			for i, path := range paths {
				s[path] = entries[i]
			}
			mu.Unlock()
		}
	})
}

// sideBySide runs a few copies of work, and waits for them.
func sideBySide(work func()) {
	var wg sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), 4) {
		wg.Go(work)
	}
	wg.Wait()
}

// add returns the state of path, adding it first if s lacks it. What lies
// behind a symlink is not at this path, and so is absent.
func (s snapshot) add(path string, old snapshot, now time.Time) entry {
	if path == "" || path == "/" {
		return entry{Kind: folder}
	}
	e, ok := s[path]
	if ok {
		return e
	}
	if s.add(parent(path), old, now).Kind == folder {
		e = lstat(path, old[path], now)
	}
	s[path] = e
	return e
}

// parent is a quicker filepath.Dir for clean paths. It gives "" for the top folder.
func parent(path string) string { return path[:strings.LastIndexByte(path, '/')] }

func (s snapshot) heldInodes() map[uint64]bool {
	inodes := make(map[uint64]bool, len(s))
	for _, e := range s {
		if e.held() {
			inodes[e.Stamp.Inode] = true
		}
	}
	return inodes
}

// sizeLimit returns the size up to which the files of s are stored. When they
// do not all fit, the largest go without.
func (s snapshot) sizeLimit(l limits) int64 {
	var sizes []int64
	var total int64
	for _, e := range s {
		if e.Kind == regular && e.Stamp.Size <= l.file {
			sizes = append(sizes, e.Stamp.Size)
			total += e.Stamp.Size
		}
	}
	if total <= l.tree {
		return l.file
	}
	slices.Sort(sizes)
	i := len(sizes)
	for total > l.tree {
		i--
		total -= sizes[i]
	}
	return sizes[i] - 1
}
