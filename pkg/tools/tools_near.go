package tools

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"minion/pkg/chat"
	"minion/pkg/spell"
	"minion/pkg/workspace"
)

// withNearPaths adds to an error that says t does not exist what was probably meant.
func (t target) withNearPaths(ctx context.Context, err error) error {
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if strings.Contains(t.name, "*") {
		return fmt.Errorf("%w; to find files by glob, give it to search as the path, with an empty pattern", err)
	}
	near := t.namesakes(ctx)
	if path := respell(t.path); path != "" && !slices.Contains(near, path) {
		near = append(near, path)
	}
	if dir := filepath.Dir(t.path); len(near) == 0 {
		if info, statErr := os.Stat(dir); statErr == nil && info.IsDir() && dir != t.w.Dir && workspace.Within(t.w.Root, dir) {
			return fmt.Errorf("%w; its folder is there%s", err, glimpse(dir))
		}
		return t.orient(err)
	}
	return t.suggest(err, near)
}

// orient tells a model that has made up a path where it is.
func (t target) orient(err error) error {
	return fmt.Errorf(`%w; the working folder is "."%s`, err, glimpse(t.w.Dir))
}

// glimpse names some of what a folder holds, for a model that is guessing.
func glimpse(dir string) string {
	const most = 12
	entries, _, _ := readFolder(dir) // a hint does without
	var names []string
	for _, e := range entries {
		if !strings.HasPrefix(e.Name(), ".") {
			names = append(names, describeEntry(dir, e, false))
		}
	}
	if len(names) > most {
		names = append(names[:most], "…")
	}
	if names == nil {
		return ""
	}
	return ", with " + strings.Join(names, " ")
}

// misplaced returns an error if t is a path outside the project that does not
// exist, while the project has something of that name. Models often make up the
// project's folder, and that is not worth a question to the user.
func (t target) misplaced(ctx context.Context, budget int) error {
	if _, err := os.Lstat(t.path); errors.Is(err, fs.ErrNotExist) && !workspace.Within(t.w.Root, t.path) {
		if near := t.namesakes(ctx); len(near) > 0 {
			return errors.New(chat.Head(t.suggest(t.failed(err), near).Error(), budget-headerRoom))
		}
	}
	return nil
}

func (t target) suggest(err error, near []string) error {
	return fmt.Errorf("%w; did you mean %s?", err, strings.Join(t.w.Names(near), " or "))
}

// namesakes returns a few of the project's files and folders that have t's base
// name, those first that share more of its path. It gives up early on a huge tree.
func (t target) namesakes(ctx context.Context) []string {
	const most, patience = 3, time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var paths []string
	visited := map[string]bool{t.w.Root: true, "/": true}
	_ = t.w.Files(ctx, t.w.Root, func(path string) error { // a hint does without the rest
		for ; !visited[path]; path = filepath.Dir(path) {
			if strings.EqualFold(filepath.Base(path), filepath.Base(t.path)) {
				paths = append(paths, path)
			}
			visited[path] = true
		}
		return ctx.Err()
	})
	shared := func(path string) (n int) {
		for n < min(len(path), len(t.path)) && path[len(path)-1-n] == t.path[len(t.path)-1-n] {
			n++
		}
		return n
	}
	slices.SortStableFunc(paths, func(a, b string) int { return shared(b) - shared(a) })
	return paths[:min(len(paths), most)]
}

// respell returns the existing path whose every name is nearest to path's, or "".
func respell(path string) string {
	if _, err := os.Lstat(path); err == nil {
		return path
	}
	dir := respell(filepath.Dir(path))
	entries, _, _ := readFolder(dir) // with none there is no near name
	names := make([]string, len(entries))
	for i, e := range entries {
		names[i] = e.Name()
	}
	if name := spell.Nearest(filepath.Base(path), names); name != "" {
		return filepath.Join(dir, name)
	}
	return ""
}
