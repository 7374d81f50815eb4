package workspace

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/git-pkgs/gitignore"
)

// maxIgnoreFile is the size past which a file of ignore rules is not read.
const maxIgnoreFile = 1 << 20

// Files calls fn with the absolute path of each file and symlink under dir
// that git would not ignore, with or without a repository. It enters nested
// repositories, under their own rules, and never .git or a symlink. A folder
// below dir that cannot be read is passed over. If dir itself is ignored, the
// rules from above it do not apply. Files stops at fn's first error and
// returns it.
func (w *Workspace) Files(ctx context.Context, dir string, fn func(path string) error) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	top := dir
	if own, err := Open(dir); err == nil && Within(own.Root, dir) {
		top = own.Root
	}
	if top == dir && Within(w.Root, dir) && !slices.ContainsFunc(entries, isGit) {
		top = w.Root
	}
	t := &tree{ctx: ctx, fn: fn, top: top, global: w.globalIgnoreFile(ctx, top)}
	return t.list(dir, entries)
}

// globalIgnoreFile returns the path of the user's own ignore rules in dir.
// Git is asked once, since that takes longer than listing a small project.
func (w *Workspace) globalIgnoreFile(ctx context.Context, dir string) string {
	if path, ok := w.ignoreFiles.Load(dir); ok {
		return path.(string)
	}
	path := cmp.Or(
		strings.TrimSpace(git(ctx, dir, "config", "--path", "core.excludesFile")),
		cmp.Or(os.Getenv("XDG_CONFIG_HOME"), w.Home+"/.config")+"/git/ignore",
	)
	if ctx.Err() == nil {
		w.ignoreFiles.Store(dir, path)
	}
	return path
}

// git returns what a git command prints, which is nothing if it fails.
// The repository's config cannot make it run a monitor or reach a remote.
func git(ctx context.Context, dir string, args ...string) string {
	cmd := exec.CommandContext(ctx, "git", append([]string{"-c", "core.fsmonitor="}, args...)...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "GIT_ALLOW_PROTOCOL=none")
	out, _ := cmd.Output()
	return string(out)
}

func isGit(e fs.DirEntry) bool { return e.Name() == ".git" }

// A tree lists the files of one repository, or of a folder that is in none.
type tree struct {
	ctx     context.Context
	fn      func(path string) error
	top     string
	global  string          // the path of the user's ignore rules
	ignored map[string]bool // the paths that the walk left out
}

func (t *tree) list(dir string, entries []fs.DirEntry) error {
	var above rules
	if dir != t.top {
		for d := filepath.Dir(dir); ; d = filepath.Dir(d) {
			above.files = slices.Insert(above.files, 0, readRules(d+"/.gitignore", t.rel(d)))
			if d == t.top {
				break
			}
		}
	}
	above.files = slices.Insert(above.files, 0, readRules(t.global, ""), readRules(t.top+"/.git/info/exclude", ""))
	if above = above.with(); dir != t.top && above.ignore(t.rel(dir), true) {
		t.top, above = dir, rules{}.with()
	}
	t.ignored = map[string]bool{}
	if err := t.walk(dir, entries, above); err != nil {
		return err
	}
	return t.listTracked(dir)
}

// rel returns path as seen from the top, which itself is "".
func (t *tree) rel(path string) string { return strings.TrimPrefix(path[len(t.top):], "/") }

func (t *tree) walk(dir string, entries []fs.DirEntry, r rules) error {
	if err := t.ctx.Err(); err != nil {
		return err
	}
	if slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == ".gitignore" }) {
		r = r.with(readRules(dir+"/.gitignore", t.rel(dir)))
	}
	dir = strings.TrimSuffix(dir, "/")
	for _, e := range entries {
		var err error
		switch path := dir + "/" + e.Name(); {
		case isGit(e):
		case r.ignore(t.rel(path), e.IsDir()):
			t.ignored[path] = true
		case e.IsDir():
			err = t.enter(path, r)
		case isFileOrLink(e.Type()):
			err = t.fn(path)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *tree) enter(dir string, r rules) error {
	entries, _ := os.ReadDir(dir) // on an error, what could be read
	if slices.ContainsFunc(entries, isGit) {
		nested := &tree{ctx: t.ctx, fn: t.fn, top: dir, global: t.global}
		return nested.list(dir, entries)
	}
	return t.walk(dir, entries, r)
}

func isFileOrLink(mode fs.FileMode) bool { return mode.Type()&^fs.ModeSymlink == 0 }

// listTracked lists the files that the walk left out but git tracks, for
// ignore rules do not apply to those.
func (t *tree) listTracked(dir string) error {
	if _, err := os.Lstat(t.top + "/.git"); err != nil || len(t.ignored) == 0 {
		return nil
	}
	last := "" // a file with a merge conflict comes several times
	for name := range strings.SplitSeq(git(t.ctx, dir, "ls-files", "-z"), "\x00") {
		path := dir + "/" + name
		if path == last || !t.leftOut(path) {
			continue
		}
		last = path
		info, err := os.Lstat(path)
		if parent := filepath.Dir(path); err != nil || !isFileOrLink(info.Mode()) || !Within(dir, parent) || Resolve(parent) != parent {
			continue
		}
		if err := t.fn(path); err != nil {
			return err
		}
	}
	return t.ctx.Err()
}

func (t *tree) leftOut(path string) bool {
	for ; len(path) > len(t.top); path = path[:strings.LastIndexByte(path, '/')] {
		if t.ignored[path] {
			return true
		}
	}
	return false
}

// rules are the ignore rules that hold in one folder.
type rules struct {
	files   []ruleFile // the weakest first
	matcher *gitignore.Matcher
}

type ruleFile struct {
	text []byte
	dir  string // where it applies, from the top
}

func readRules(path, dir string) ruleFile {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > maxIgnoreFile {
		return ruleFile{}
	}
	text, _ := os.ReadFile(path) // git, too, goes on without it
	return ruleFile{text, dir}
}

// with returns r with more files, and leaves r as it was, so that a folder's
// rules cost nothing outside it.
func (r rules) with(files ...ruleFile) rules {
	r = rules{slices.Concat(r.files, files), gitignore.New("")}
	for _, f := range r.files {
		r.matcher.AddPatterns(f.text, f.dir)
	}
	return r
}

func (r rules) ignore(rel string, isDir bool) bool { return r.matcher.MatchPath(rel, isDir) }
