package tools

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"minion/pkg/chat"
	"minion/pkg/spell"
	"minion/pkg/workspace"
)

// maxLoad is the size of the largest file that is held in memory whole.
const maxLoad = 16 << 20

// open opens t for reading if it is a regular file. Opening anything else
// could block, or act on a device.
func (t target) open() (*os.File, fs.FileInfo, error) {
	info, err := os.Stat(t.path)
	if err != nil {
		return nil, nil, t.failed(err)
	}
	if !info.Mode().IsRegular() {
		return nil, nil, fmt.Errorf("%s is a %s, not a regular file", t.name, fileKind(info.Mode()))
	}
	f, err := os.OpenFile(t.path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, t.failed(err)
	}
	// Some files of the kernel wait for events. Only those take a deadline.
	_ = f.SetReadDeadline(time.Now().Add(time.Second))
	return f, info, nil
}

// load returns the whole of t. The content of a file that exists is never nil.
func (t target) load() ([]byte, fs.FileInfo, error) {
	f, info, err := t.open()
	if err != nil {
		return nil, nil, err
	}
	defer f.Close()
	var content []byte
	if info.Size() <= maxLoad {
		content, err = io.ReadAll(io.LimitReader(f, maxLoad+1)) // it may be growing
	}
	if info.Size() > maxLoad || len(content) > maxLoad {
		return nil, info, fmt.Errorf("%s is %w (%s; the limit is %s). Use run_bash",
			t.name, workspace.ErrTooLarge, byteSize(info.Size()), byteSize(maxLoad))
	}
	return content, info, t.failed(err)
}

// failed restates an error of the system under t's short name.
func (t target) failed(err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("%s: %w", t.name, e.Err)
	}
	return err
}

func fileKind(mode fs.FileMode) string {
	switch {
	case mode.IsDir():
		return "folder"
	case mode&fs.ModeNamedPipe != 0:
		return "FIFO"
	case mode&fs.ModeSocket != 0:
		return "socket"
	}
	return "device"
}

// withNearPaths adds to an error that says t does not exist what was probably meant.
func (t target) withNearPaths(ctx context.Context, err error) error {
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	near := t.namesakes(ctx)
	if path := respell(t.path); path != "" && !slices.Contains(near, path) {
		near = append(near, path)
	}
	return t.suggest(err, near)
}

// misplaced returns an error if t is a path outside the project that does not
// exist, while the project has a file of that name. Models often make up the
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
	if len(near) == 0 {
		return err
	}
	for i, path := range near {
		near[i] = t.w.Name(path)
	}
	return fmt.Errorf("%w; did you mean %s?", err, strings.Join(near, " or "))
}

// namesakes returns a few of the project's files that have t's base name,
// those first that share more of its path. It gives up early on a huge tree.
func (t target) namesakes(ctx context.Context) []string {
	const most, patience = 3, time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var paths []string
	_ = t.w.Files(ctx, t.w.Root, func(path string) error { // a hint does without the rest
		if strings.EqualFold(filepath.Base(path), filepath.Base(t.path)) {
			paths = append(paths, path)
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
