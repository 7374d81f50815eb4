package undo

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"minion/pkg/secret"
	"minion/pkg/workspace"
)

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
	private := l.private()
	var err error
	batches := make(chan []string, 64)
	go func() {
		defer close(batches)
		err = l.list(ctx, private, batches)
	}()
	s.lookAll(batches, old)
	if err != nil {
		if errors.Is(err, errTooLarge) {
			l.tooLarge = err
		}
		return nil, err
	}
	s.addEmptyFolders(l.w.Root, old, private)
	s.look(slices.Values(slices.Concat(sc.paths, []string{parent(l.w.Root)})), old)
	return s, nil
}

var errTooLarge = errors.New("the project is too large for undo to follow commands")

const batchSize = 128

// list sends the paths of the project's files and of the folders that they
// are in, as long as they are within the limits.
func (l *Log) list(ctx context.Context, private func(string) bool, batches chan<- []string) error {
	const hint = "start in a smaller folder, or add to .gitignore"
	ctx, cancel := context.WithTimeoutCause(ctx, l.limits.list,
		fmt.Errorf("%w: listing it takes over %v; %s", errTooLarge, l.limits.list, hint))
	defer cancel()
	batch, sent, n := []string{l.w.Root}, map[string]bool{l.w.Root: true, "": true}, 0
	err := l.w.Files(ctx, l.w.Root, func(path string) error {
		if private(path) {
			return nil
		}
		if n++; n > l.limits.files {
			return fmt.Errorf("%w: it has over %d files; %s", errTooLarge, l.limits.files, hint)
		}
		for dir := parent(path); !sent[dir]; dir = parent(dir) {
			batch, sent[dir] = append(batch, dir), true
		}
		if batch = append(batch, path); len(batch) >= batchSize {
			batches <- batch
			batch = make([]string, 0, batchSize)
		}
		return nil
	})
	batches <- batch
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
	return func(path string) bool { return workspace.WithinAny(dirs, path) }
}

// addEmptyFolders adds the folders under root that no file leads to.
func (s snapshot) addEmptyFolders(root string, old snapshot, private func(string) bool) {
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
