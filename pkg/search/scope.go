package search

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/git-pkgs/gitignore"

	"minion/pkg/secret"
	"minion/pkg/workspace"
)

const globMarks = "*?[{"

// maxGlobs is the most globs that the braces in one may stand for.
const maxGlobs = 256

// A Scope is the files that a search covers.
type Scope struct {
	Path string // the file, or the folder that holds them all

	w       *workspace.Workspace
	isFile  bool
	globs   []*gitignore.Matcher // a file must match each, as seen from Path
	private []string
}

// NewScope returns the scope of path, which names a folder, a file or a glob.
// Besides secret files, it keeps the text under the private paths from view,
// unless path itself leads into one, which is for the caller to allow.
// If nothing is at path, the error is os.Stat's.
func NewScope(w *workspace.Workspace, path string, private []string) (*Scope, error) {
	s := &Scope{Path: w.Path(path), w: w}
	for _, p := range private {
		if real := w.Path(p); p != "" && (real == s.Path || !workspace.Within(real, s.Path)) {
			s.private = append(s.private, real)
		}
	}
	info, err := os.Stat(s.Path)
	if err != nil && strings.ContainsAny(path, globMarks) {
		dir, glob := splitGlob(w, path)
		if err := s.Narrow(glob); err != nil {
			return nil, err
		}
		path, s.Path = dir, w.Path(dir)
		info, err = os.Stat(s.Path)
	}
	switch {
	case err != nil:
		return nil, err
	case !info.IsDir() && !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is neither a file nor a folder", path)
	}
	s.isFile = !info.IsDir()
	return s, nil
}

// splitGlob parts the folders that a glob starts with from the rest. A folder
// that exists is taken by its name, even one such as [id].
func splitGlob(w *workspace.Workspace, path string) (dir, glob string) {
	for {
		name, rest, ok := strings.Cut(path[len(dir):], "/")
		if _, err := os.Lstat(w.Path(dir + name)); !ok || rest == "" || err != nil && strings.ContainsAny(name, globMarks) {
			break
		}
		dir += name + "/"
	}
	if dir == "" {
		return "", path
	}
	return dir, path[len(dir)-1:] // the slash anchors it
}

// Narrow keeps only the files that match glob. A glob without a slash matches
// at any depth.
func (s *Scope) Narrow(glob string) error {
	m := gitignore.New("")
	globs := []string{strings.TrimPrefix(glob, "./")}
	for i := 0; i < len(globs); i++ {
		end := strings.IndexByte(globs[i], '}')
		start := strings.LastIndexByte(globs[i][:max(end, 0)], '{')
		if start < 0 {
			m.AddPatterns([]byte(globs[i]), "")
			continue
		}
		for choice := range strings.SplitSeq(globs[i][start+1:end], ",") {
			globs = append(globs, globs[i][:start]+choice+globs[i][end+1:])
		}
		if len(globs) > maxGlobs {
			return errors.New("the glob has too many {a,b} choices; use a wider one")
		}
	}
	if errs := m.Errors(); errs != nil {
		return fmt.Errorf("bad glob %s: %s", glob, errs[0].Message)
	}
	s.globs = append(s.globs, m)
	return nil
}

// each calls fn with each file in the scope.
func (s *Scope) each(ctx context.Context, fn func(path string) error) error {
	if s.isFile {
		return fn(s.Path)
	}
	return s.w.Files(ctx, s.Path, func(path string) error {
		for _, glob := range s.globs {
			if !glob.MatchPath(strings.TrimPrefix(path[len(s.Path):], "/"), false) {
				return nil
			}
		}
		return fn(path)
	})
}

// isSecret reports whether a search passes over the file at path.
func (s *Scope) isSecret(path string) bool {
	return secret.IsFile(path) || workspace.WithinAny(s.private, path)
}
