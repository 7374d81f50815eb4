package approve

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"minion/pkg/risk"
	"minion/pkg/workspace"
)

// A project that cannot be listed within these bounds is not checkpointed.
const (
	maxListed   = 100_000
	maxListTime = 5 * time.Second
)

// smallFile is a size that undo need not be asked about.
const smallFile = 1 << 20

// generated matches the names of files and folders that tools make, and make
// again. They are ignored, but hold no work.
var generated = []string{
	"node_modules", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".tox", ".nox", ".gradle", ".next", ".nuxt",
	".turbo", ".parcel-cache", ".zig-cache", "CMakeFiles", "CMakeCache.txt", "*.egg-info", ".DS_Store", ".coverage",
	"*.pyc", "*.o", "*.class", "*.tsbuildinfo",
}

func isGenerated(name string) bool {
	return slices.ContainsFunc(generated, func(glob string) bool { return matches(glob, name) })
}

func matches(glob, name string) bool {
	ok, _ := filepath.Match(glob, name) // a bad glob matches nothing
	return ok
}

// coverage returns a function that reports whether a checkpoint of the project
// takes in a file. It lists the project when it is first called.
func coverage(ctx context.Context, w *workspace.Workspace) func(path string) bool {
	list := sync.OnceValues(func() (map[string]bool, error) {
		ctx, cancel := context.WithTimeout(ctx, maxListTime)
		defer cancel()
		files := map[string]bool{}
		return files, w.Files(ctx, w.Root, func(path string) error {
			if files[path] = true; len(files) > maxListed {
				return workspace.ErrTooLarge
			}
			return nil
		})
	})
	return func(path string) bool {
		files, err := list()
		return err == nil && files[path]
	}
}

// lostFinder returns a risk.Judge's Lost function, for one command.
func (g *Gate) lostFinder(ctx context.Context) func(path, glob string) string {
	w := g.o.Workspace
	listed, seen := coverage(ctx, w), 0
	saved := func(path string, e fs.DirEntry) bool {
		info, err := e.Info()
		isLarge := err == nil && info.Size() > smallFile && g.o.Undo != nil
		return listed(path) && (!isLarge || g.o.Undo.Uncovered(ctx, []string{path}) == "")
	}
	return func(top, glob string) (lost string) {
		doomed := func(path string) bool {
			return glob == "" || slices.ContainsFunc(strings.Split(path[len(top):], "/"), func(name string) bool { return matches(glob, name) })
		}
		if slices.ContainsFunc(strings.Split(strings.TrimPrefix(top, w.Root), "/"), isGenerated) {
			return ""
		}
		_ = filepath.WalkDir(top, func(path string, e fs.DirEntry, err error) error { // it only ever returns nil
			switch seen++; {
			case seen > maxListed:
				return fs.SkipAll
			case err != nil:
			case isGenerated(e.Name()) && e.IsDir():
				return fs.SkipDir
			case e.Type().IsRegular() && !isGenerated(e.Name()) && doomed(path) && !saved(path, e):
				lost = path
				return fs.SkipAll
			}
			return nil
		})
		return lost
	}
}

// unsaved returns the files that a command is known to change, and that a
// checkpoint of the project leaves out.
func unsaved(ctx context.Context, w *workspace.Workspace, v risk.Verdict) []string {
	covered := coverage(ctx, w)
	var paths []string
	for _, part := range v {
		info, err := os.Lstat(part.Changes)
		if err == nil && info.Mode().IsRegular() && !covered(part.Changes) && !slices.Contains(paths, part.Changes) {
			if paths = append(paths, part.Changes); len(paths) > maxNames {
				break
			}
		}
	}
	return paths
}
