// Package tools holds the tools that the model sees. Each plans a call without
// changing anything, and keeps its result within the call's budget. None of
// them decides whether a call may run.
package tools

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"minion/pkg/chat"
	"minion/pkg/shell"
	"minion/pkg/workspace"
)

// An Env is what the built-in tools work with.
type Env struct {
	Workspace *workspace.Workspace
	Shell     *shell.Runner
	Private   []string          // paths whose text a search passes over, beside secret files
	ReadLines int               // the lines of a read that sets no limit; 0 for as many as fit
	Linters   map[string]string // by extension with its dot, a command that checks the file in $path
}

// Builtin returns the tools that every session has.
func Builtin(env Env) []*chat.Tool {
	return []*chat.Tool{readTool(env), writeTool(env), editTool(env), listTool(env), Search(env.Workspace, env.Private...), Bash(env.Shell)}
}

// fileParam is the argument that names a file.
func fileParam() chat.Param {
	return chat.Param{Name: "path", Type: chat.String, Required: true,
		Aliases: []string{"file_path", "file", "file_name", "absolute_path", "relative_path", "target_file"}}
}

// ignoredParam is another agent's argument that can have no effect here.
func ignoredParam(name string, aliases ...string) chat.Param {
	return chat.Param{Name: name, Type: chat.String, Hidden: true, Aliases: aliases}
}

// maxPathLength is the kernel's limit on the bytes in a path.
const maxPathLength = 4096

// A target is the file or folder that a call is about.
type target struct {
	w    *workspace.Workspace
	path string // absolute, symlinks resolved
	name string // the short way to write it
}

func newTarget(w *workspace.Workspace, name string) (target, error) {
	switch {
	case strings.TrimSpace(name) == "":
		return target{}, errors.New(`"path" is empty`)
	case len(name) > maxPathLength:
		return target{}, fmt.Errorf(`"path" is longer than %d bytes`, maxPathLength)
	case strings.ContainsFunc(name, unicode.IsControl):
		return target{}, errors.New(`"path" holds a newline or another control character`)
	}
	path := w.Path(name)
	return target{w, path, w.Name(path)}, nil
}

// reading returns the plan of a call that only looks at t. All that the model
// learns of a file comes from Run, and so after approval.
func (t target) reading(in chat.Input, look func(context.Context) (chat.Result, error)) *chat.Plan {
	run := t.runner(in, func(ctx context.Context, _ chat.Grant) (chat.Result, error) { return look(ctx) })
	return &chat.Plan{Title: t.name, Reads: []string{t.path}, Run: run}
}

type runFunc = func(context.Context, chat.Grant) (chat.Result, error)

// runner returns run, held to the path that was judged and to the budget.
func (t target) runner(in chat.Input, run runFunc) runFunc {
	return func(ctx context.Context, g chat.Grant) (res chat.Result, err error) {
		if workspace.Resolve(t.path) != t.path {
			err = fmt.Errorf("%s now leads somewhere else, so nothing was done", t.name)
		} else {
			res, err = run(ctx, g)
		}
		if err != nil {
			res = chat.Failure(err)
		}
		if e, ok := errors.AsType[showingError](err); ok {
			res.Views = []chat.View{e.view}
		}
		if !chat.Fits(res.Text, in.Budget) {
			const mark = "\n[cut]"
			res.Views = slices.DeleteFunc(res.Views, func(v chat.View) bool { return v.From > 0 })
			res.Text = chat.Head(chat.Head(res.Text, in.Budget-chat.Tokens(mark)-1)+mark, in.Budget)
		}
		return res, nil
	}
}

// byteSize returns n as ls -h does.
func byteSize(n int64) string {
	if n < 1000 {
		return fmt.Sprintf("%dB", n)
	}
	size, units := float64(n)/1024, "KMGTPE"
	for size >= 999.5 {
		size, units = size/1024, units[1:]
	}
	if size < 9.95 {
		return fmt.Sprintf("%.1f%c", size, units[0])
	}
	return fmt.Sprintf("%.0f%c", size, units[0])
}
