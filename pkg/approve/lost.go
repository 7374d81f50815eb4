package approve

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"minion/pkg/risk"
	"minion/pkg/workspace"
)

// maxListed bounds the files looked at to find out what undo covers.
const maxListed = 100_000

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
// takes in a file. It lists the project when it is first called. In a project
// too large to list it says yes, and undo's own account of its limits applies.
func coverage(ctx context.Context, w *workspace.Workspace) func(path string) bool {
	list := sync.OnceValues(func() (map[string]bool, error) {
		files := map[string]bool{}
		return files, w.Files(ctx, w.Root, func(path string) error {
			if files[path] = true; len(files) > maxListed {
				return errors.ErrUnsupported
			}
			return nil
		})
	})
	return func(path string) bool {
		files, err := list()
		return err != nil || files[path]
	}
}

// lostFinder returns a risk.Judge's Lost function, for one command.
func lostFinder(ctx context.Context, w *workspace.Workspace) func(path, glob string) string {
	covered, seen := coverage(ctx, w), 0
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
			case e.Type().IsRegular() && !isGenerated(e.Name()) && doomed(path) && !covered(path):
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
