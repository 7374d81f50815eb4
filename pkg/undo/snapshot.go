package undo

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"minion/pkg/secret"
	"minion/pkg/workspace"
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

// earlier reports whether a file's time, in nanoseconds, is surely before t.
// Some file systems round their times down by up to two seconds.
func earlier(ns int64, t time.Time) bool {
	if ns%1e9 == 0 {
		ns += 2e9
	}
	return ns < t.UnixNano()
}

// lstat returns the state of path. If it is unchanged from old, that includes
// what was read of it then.
func lstat(path string, old entry, now time.Time) (entry, error) {
	var st unix.Stat_t
	err := unix.Lstat(path, &st)
	for errors.Is(err, unix.EINTR) {
		err = unix.Lstat(path, &st)
	}
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) {
		return entry{}, nil
	}
	if err != nil {
		return entry{}, &fs.PathError{Op: "lstat", Path: path, Err: err}
	}
	e := entry{Kind: special, Mode: uint32(st.Mode & 0o7777), Stamp: stamp{st.Ino, st.Size, st.Mtim.Nano(), st.Ctim.Nano()}}
	if old.settled && old.Stamp == e.Stamp {
		return old, nil
	}
	e.settled = earlier(e.Stamp.Changed, now)
	switch st.Mode & unix.S_IFMT {
	case unix.S_IFREG:
		e.Kind = regular
	case unix.S_IFDIR:
		e.Kind = folder
	case unix.S_IFLNK:
		e.Kind, e.Mode = symlink, 0
		e.Target, err = os.Readlink(path)
	}
	return e, err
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

// add returns the state of path, adding it first if s lacks it. What lies
// behind a symlink is not at this path, and so is absent. What cannot be seen
// is taken to be as it was.
func (s snapshot) add(path string, old snapshot, now time.Time) entry {
	if path == "" || path == "/" {
		return entry{Kind: folder}
	}
	e, ok := s[path]
	if ok {
		return e
	}
	if s.add(path[:strings.LastIndexByte(path, '/')], old, now).Kind == folder {
		var err error
		if e, err = lstat(path, old[path], now); err != nil {
			e = old[path]
		}
	}
	s[path] = e
	return e
}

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

// A scope says which paths a checkpoint covers.
type scope struct {
	project bool
	paths   []string
}

// scopeOf returns the scope for an action on paths. A command's includes what
// the turn has already changed, even if that is ignored or outside the project.
func (l *Log) scopeOf(paths []string) scope {
	if paths == nil {
		return scope{project: true, paths: l.turn.paths()}
	}
	var s scope
	for _, path := range paths {
		s.paths = append(s.paths, l.w.Path(path))
	}
	return s
}

// scan returns the state of the paths in sc. It reads no file.
func (l *Log) scan(ctx context.Context, sc scope) (snapshot, error) {
	if !sc.project {
		s := snapshot{}
		s.look(slices.Values(sc.paths), nil)
		return s, nil
	}
	if l.tooLarge != nil {
		return nil, l.tooLarge
	}
	l.cache.refresh(l.store, l.w.Root)
	old := l.cache.files
	s := make(snapshot, len(old))
	paths := make(chan string, 4096)
	var err error
	go func() {
		defer close(paths)
		err = l.list(ctx, paths)
	}()
	now, private := fileClock(), l.private()
	for path := range paths {
		if !private(path) {
			s.add(path, old, now)
		}
	}
	if err != nil {
		if errors.Is(err, errTooLarge) {
			l.tooLarge = err
		}
		return nil, err
	}
	s.add(l.w.Root, old, now)
	s.addEmptyFolders(l.w.Root, old, now, private)
	s.look(slices.Values(sc.paths), old)
	return s, nil
}

var errTooLarge = errors.New("the project is too large for undo to follow commands")

// list sends the paths of the project's files, as long as they are within the limits.
func (l *Log) list(ctx context.Context, paths chan<- string) error {
	const hint = "start in a smaller folder, or add to .gitignore"
	ctx, cancel := context.WithTimeoutCause(ctx, l.limits.list,
		fmt.Errorf("%w: listing it takes over %v; %s", errTooLarge, l.limits.list, hint))
	defer cancel()
	own, n := workspace.Resolve(string(l.store)), 0
	err := l.w.Files(ctx, l.w.Root, func(path string) error {
		if workspace.Within(own, path) {
			return nil
		}
		if n++; n > l.limits.files {
			return fmt.Errorf("%w: it has over %d files; %s", errTooLarge, l.limits.files, hint)
		}
		paths <- path
		return nil
	})
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// private returns a test for the paths in the project that are no part of it:
// minion's own folder and, in a home folder, the user's credentials.
func (l *Log) private() func(path string) bool {
	undo := filepath.Dir(string(l.store))
	dirs := []string{workspace.Resolve(undo), workspace.Resolve(filepath.Dir(undo))}
	for _, name := range secret.HomePaths {
		dirs = append(dirs, filepath.Join(l.w.Home, name))
	}
	dirs = slices.DeleteFunc(dirs, func(dir string) bool { return dir == l.w.Root || !workspace.Within(l.w.Root, dir) })
	return func(path string) bool {
		return slices.ContainsFunc(dirs, func(dir string) bool { return workspace.Within(dir, path) })
	}
}

// addEmptyFolders adds the folders under root that no file leads to.
func (s snapshot) addEmptyFolders(root string, old snapshot, now time.Time, private func(string) bool) {
	var unlisted []string
	for dir, e := range s {
		if e.Kind != folder || !workspace.Within(root, dir) {
			continue
		}
		if e.folders == nil {
			e.folders, _ = foldersIn(dir, -1)
			s[dir] = e
		}
		for _, name := range e.folders {
			if path := filepath.Join(dir, name); name != ".git" && s[path].Kind == absent && !private(path) {
				unlisted = append(unlisted, path)
			}
		}
	}
	for _, dir := range unlisted {
		found := map[string]bool{}
		if isHollow(dir, found) {
			s.look(maps.Keys(found), old)
		}
	}
}

// maxHollow bounds the search of a folder for any file at all.
const maxHollow = 256

// isHollow reports whether dir holds only folders, at any depth, and adds them to found.
func isHollow(dir string, found map[string]bool) bool {
	found[dir] = true
	names, only := foldersIn(dir, maxHollow)
	return only && len(found)+len(names) < maxHollow &&
		!slices.ContainsFunc(names, func(name string) bool { return !isHollow(dir+"/"+name, found) })
}

// foldersIn returns the folders among the first n entries of dir, or among all
// if n is negative, and whether it met nothing else.
func foldersIn(dir string, n int) (names []string, only bool) {
	names = []string{}
	f, err := os.Open(dir)
	if err != nil {
		return names, false
	}
	defer f.Close()
	entries, _ := f.ReadDir(n) // on an error, what could be read
	for _, e := range entries {
		if e.IsDir() {
			names = append(names, e.Name())
		}
	}
	return names, len(names) == len(entries)
}
