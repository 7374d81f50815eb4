package approve

import (
	"context"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"minion/pkg/risk"
	"minion/pkg/workspace"
)

// generated matches the names of files and folders that tools make, and make
// again. They are ignored, but hold no work.
var generated = []string{
	"node_modules", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".tox", ".nox", ".gradle", ".next", ".nuxt",
	".turbo", ".parcel-cache", ".zig-cache", "CMakeFiles", "CMakeCache.txt", "*.egg-info", ".DS_Store", ".coverage",
	"*.pyc", "*.o", "*.class", "*.tsbuildinfo", "*.pid", "coverage.out", "cover.out", "htmlcov",
}

// outputMarks are the files with which a tool marks a folder as its own. A
// name such as build proves nothing: people keep results there too.
var outputMarks = []string{"CACHEDIR.TAG", "pyvenv.cfg", "CMakeCache.txt"}

// compiledMagic starts an ELF file, a Mach-O file and an archive of objects.
var compiledMagic = []string{"\x7fELF", "\xcf\xfa\xed\xfe", "!<ar"}

func isGenerated(name string) bool {
	return slices.ContainsFunc(generated, func(glob string) bool { return matches(glob, name) })
}

func matches(glob, name string) bool {
	if !strings.ContainsAny(glob, `*?[\`) {
		return glob == name
	}
	ok, _ := filepath.Match(glob, name) // a bad glob matches nothing
	return ok
}

// isOutput reports whether a build would make the folder again.
func isOutput(dir string) bool {
	return isGenerated(filepath.Base(dir)) || slices.ContainsFunc(outputMarks, func(name string) bool {
		_, err := os.Lstat(dir + "/" + name)
		return err == nil
	})
}

// isCompiled reports whether a regular file is a program or a library.
func isCompiled(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	var magic [4]byte
	_, err = io.ReadFull(f, magic[:])
	return err == nil && slices.Contains(compiledMagic, string(magic[:]))
}

// maxSearched bounds the entries looked at for the deletions of one command.
const maxSearched = 200_000

// A coverage tells what undo could bring back after one command.
type coverage struct {
	root     string
	covers   func(path string) bool // lists the project when it is first called
	searched int
}

func (g *Gate) coverage(ctx context.Context) *coverage {
	covers := sync.OnceValue(func() func(string) bool { return g.o.Undo.Covers(ctx) })
	return &coverage{root: g.o.Workspace.Root, covers: func(path string) bool { return g.o.Undo != nil && covers()(path) }}
}

// lost is a risk.Judge's Lost function. Past maxSearched or an interrupt,
// whatever it has not looked at counts as lost.
func (c *coverage) lost(ctx context.Context, top, glob string) (lost string) {
	for dir := filepath.Dir(top); dir != c.root && workspace.Within(c.root, dir); dir = filepath.Dir(dir) {
		if isOutput(dir) {
			return ""
		}
	}
	doomed := func(path string) bool {
		return glob == "" || slices.ContainsFunc(strings.Split(path[len(top):], "/"), func(name string) bool { return matches(glob, name) })
	}
	_ = filepath.WalkDir(top, func(path string, e fs.DirEntry, err error) error { // it only ever returns nil
		switch c.searched++; {
		case err != nil:
		case e.IsDir() && path != c.root && isOutput(path):
			return fs.SkipDir
		case c.searched > maxSearched, ctx.Err() != nil,
			e.Type().IsRegular() && doomed(path) && !isGenerated(e.Name()) && !c.covers(path) && !isCompiled(path):
			lost = path
			return fs.SkipAll
		}
		return nil
	})
	return lost
}

// unsaved returns the files that a command is known to change, and that a
// checkpoint of the project leaves out.
func (c *coverage) unsaved(v risk.Verdict) []string {
	var paths []string
	for _, part := range v {
		info, err := os.Lstat(part.Changes)
		if err == nil && info.Mode().IsRegular() && !c.covers(part.Changes) && !slices.Contains(paths, part.Changes) {
			if paths = append(paths, part.Changes); len(paths) > maxNames {
				break
			}
		}
	}
	return paths
}
