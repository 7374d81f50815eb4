// Package workspace knows the project that minion works in: its root, how
// paths resolve, which files belong to it, and how to write one safely.
package workspace

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// A Workspace is a project and the folder in it where minion was started.
// Its paths are absolute, with symlinks resolved.
type Workspace struct {
	Dir  string // where relative paths start and commands run
	Root string // the top of the repository that holds Dir, or else Dir
	Home string // the user's home folder

	ignoreFiles sync.Map // see globalIgnoreFile
}

// Open returns the workspace of dir. A repository that is the home folder, as
// for dotfiles, does not make all of it one project.
func Open(dir string) (*Workspace, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("%s is not a folder", dir)
	}
	w := &Workspace{Dir: Resolve(dir)}
	if home, err := os.UserHomeDir(); err == nil {
		w.Home = Resolve(home)
	}
	w.Root = w.Dir
	for d := w.Dir; d != w.Home && d != "/"; d = filepath.Dir(d) {
		if _, err := os.Lstat(filepath.Join(d, ".git")); err == nil {
			w.Root = d
			break
		}
	}
	return w, nil
}

// Path returns the real path that name leads to, from w.Dir and with ~ for
// the home folder. It need not exist.
func (w *Workspace) Path(name string) string {
	if name = ExpandHome(name, w.Home); !filepath.IsAbs(name) {
		name = w.Dir + "/" + name // Join would apply ".." before the symlinks
	}
	return Resolve(name)
}

// Name returns the short way to write the absolute path: relative within the
// project, and from ~ within the home folder.
func (w *Workspace) Name(path string) string {
	if rel, err := filepath.Rel(w.Dir, path); err == nil && Within(w.Root, path) {
		return rel
	}
	return ContractHome(path, w.Home)
}

// Names returns the Name of each path.
func (w *Workspace) Names(paths []string) []string {
	names := make([]string, len(paths))
	for i, path := range paths {
		names[i] = w.Name(path)
	}
	return names
}

// Printable returns name, quoted if it could pass for more than one line or is not UTF-8.
func Printable(name string) string {
	if strings.ContainsFunc(name, unicode.IsControl) || !utf8.ValidString(name) {
		return strconv.Quote(name)
	}
	return name
}

// ExpandHome replaces a leading ~ in name with home.
func ExpandHome(name, home string) string {
	if home != "" && (name == "~" || strings.HasPrefix(name, "~/")) {
		return home + name[1:]
	}
	return name
}

// ContractHome is the inverse of ExpandHome.
func ContractHome(path, home string) string {
	if home = strings.TrimSuffix(home, "/"); Within(home, path) && home != "" {
		return "~" + path[len(home):]
	}
	return path
}

// Within reports whether path is dir or lies under it. Both must be clean.
func Within(dir, path string) bool {
	rest, ok := strings.CutPrefix(path, strings.TrimSuffix(dir, "/"))
	return path == dir || ok && dir != "" && strings.HasPrefix(rest, "/")
}

// WithinAny reports whether path is Within one of dirs.
func WithinAny(dirs []string, path string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return Within(dir, path) })
}

// maxLinks is the kernel's limit on the symlinks in one path.
const maxLinks = 40

// Resolve follows the symlinks and ".." in an absolute path as the kernel
// would. Unlike filepath.EvalSymlinks it accepts a path or a link's target
// that does not exist yet, which is where a write would land.
func Resolve(path string) string {
	resolved, links := "/", 0
	for path != "" {
		var name string
		name, path, _ = strings.Cut(path, "/")
		next := filepath.Join(resolved, name)
		target, err := os.Readlink(next)
		if err != nil || links == maxLinks {
			resolved = next
			continue
		}
		links++
		path = target + "/" + path
		if filepath.IsAbs(target) {
			resolved = "/"
		}
	}
	return resolved
}
