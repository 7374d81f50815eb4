package tools

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"minion/pkg/chat"
	"minion/pkg/workspace"
)

// A fileChange is a write or an edit that has been worked out but not made.
type fileChange struct {
	target
	old, new []byte // old is nil if the file does not exist
	linked   bool   // the file has other hard links
	base     string // see chat.View
	report   string // for the model
	summary  string
}

// A draftFunc fills in the change that a call asks for.
type draftFunc func(context.Context, *fileChange, chat.Input) error

// planChange returns the Plan function of a tool that changes one file.
func (env Env) planChange(draft draftFunc) func(context.Context, chat.Input) (*chat.Plan, error) {
	return func(ctx context.Context, in chat.Input) (*chat.Plan, error) {
		t, err := newTarget(env.Workspace, in.Args.String("path"))
		if err != nil {
			return nil, err
		}
		c := &fileChange{target: t}
		if err = draft(ctx, c, in); err == nil && len(c.new) > maxLoad {
			err = fmt.Errorf("%s would be larger than %s. Use run_bash", t.name, byteSize(maxLoad))
		}
		if errors.Is(err, fs.ErrNotExist) {
			if err := t.misplaced(ctx, in.Budget); err != nil {
				return nil, err
			}
		}
		// Why a change fails or is needless tells of the file's content, so
		// saying it is a read, to be approved as one.
		if err != nil {
			return t.reading(in, func(context.Context) (chat.Result, error) { return chat.Result{}, err }), nil
		}
		if c.old != nil && bytes.Equal(c.old, c.new) {
			return t.reading(in, c.needless), nil
		}
		run := func(ctx context.Context, g chat.Grant) (chat.Result, error) { return c.commit(ctx, env, g, in) }
		return &chat.Plan{Title: t.name, Writes: []string{t.path}, Diff: workspace.Diff(t.name, c.old, c.new), Run: t.runner(in, run)}, nil
	}
}

// loadOld reads the file as it is now, if it may be changed. Replacing a file
// needs only the right to write its folder, so its own mode is checked here.
func (c *fileChange) loadOld() error {
	old, info, err := c.load()
	if err != nil {
		return err
	}
	if info.Mode()&0o222 == 0 || unix.Access(c.path, unix.W_OK) != nil {
		return fmt.Errorf("%s is read-only. If it is meant to change, make it writable first", c.name)
	}
	c.old, c.linked = old, info.Sys().(*syscall.Stat_t).Nlink > 1
	return nil
}

// showing returns an error that ends in the file's text, which spares the model
// a read, or nil if that would take more than the given tokens.
func (c *fileChange) showing(tokens int, format string, args ...any) error {
	text := plainText(c.old)
	err := fmt.Errorf("%w\n%s", fmt.Errorf(format, args...), text)
	if !chat.Fits(err.Error(), tokens-headerRoom) {
		return nil
	}
	n := countLines(text)
	return showingError{err, chat.View{Path: c.path, Sum: contentSum(c.old), From: 1, To: n, Lines: n}}
}

func (c *fileChange) needless(context.Context) (chat.Result, error) {
	text := c.name + " already has that text"
	if bytes.ContainsRune(c.old, '\r') {
		text += ". Its CRLF line endings are kept; change those with run_bash"
	}
	return chat.Result{Text: text, Summary: "no change", Views: c.view()}, nil
}

func (c *fileChange) view() []chat.View {
	return []chat.View{{Path: c.path, Sum: contentSum(c.new), Base: c.base}}
}

// commit makes the change, unless the file is no longer what the diff was made from.
func (c *fileChange) commit(ctx context.Context, env Env, g chat.Grant, in chat.Input) (chat.Result, error) {
	check := c.prepareCheck(ctx, env, g)
	now := fileChange{target: c.target}
	if err := now.loadOld(); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return chat.Result{}, err
	}
	if (now.old == nil) != (c.old == nil) || !bytes.Equal(now.old, c.old) {
		return chat.Result{}, fmt.Errorf("%s changed in the meantime, so nothing was written. Read it and try again", c.name)
	}
	if err := ctx.Err(); err != nil {
		return chat.Result{}, err
	}
	if err := os.MkdirAll(filepath.Dir(c.path), 0o777); err != nil {
		return chat.Result{}, c.failed(err)
	}
	if err := workspace.WriteFile(c.path, c.new, 0o666); err != nil {
		return chat.Result{}, c.failed(err)
	}
	res := chat.Result{Text: strings.TrimSuffix(c.report, "\n"), Summary: c.summary, Views: c.view()}
	if now.linked {
		res.Text += "\nIts other hard links keep the old content."
	}
	if faults := check(); faults != "" {
		res.Text += "\n" + chat.Head(faults, in.Digest)
		first, _, _ := strings.Cut(faults, ":")
		res.Summary += ". " + first
	}
	return res, nil
}
