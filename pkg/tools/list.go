package tools

import (
	"cmp"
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

	"minion/pkg/chat"
	"minion/pkg/workspace"
)

// maxFolderEntries is how many of a folder's entries are looked at.
const maxFolderEntries = 100_000

func listTool(env Env) *chat.Tool {
	param := fileParam()
	param.Required = false
	param.Aliases = append(param.Aliases, "dir", "directory", "dir_path", "directory_path", "folder", "target_directory", "relative_workspace_path")
	return &chat.Tool{
		Name:    "list_dir",
		Aliases: []string{"ls", "list", "list_directory", "list_files", "list_folder", "read_dir", "read_directory", "dir"},
		Params:  []chat.Param{param},
		Plan: func(ctx context.Context, in chat.Input) (*chat.Plan, error) {
			t, err := newTarget(env.Workspace, cmp.Or(in.Args.String("path"), "."))
			if err == nil {
				err = t.misplaced(ctx, in.Budget)
			}
			if err != nil {
				return nil, err
			}
			pattern := ""
			if _, err := os.Lstat(t.path); err != nil && strings.ContainsAny(filepath.Base(t.path), "*?[") {
				pattern, t.path = filepath.Base(t.path), filepath.Dir(t.path)
				t.name = t.w.Name(t.path)
			}
			p := t.reading(in, func(ctx context.Context) (chat.Result, error) {
				res, err := listFolder(t, pattern, in.Budget)
				return res, t.withNearPaths(ctx, err)
			})
			p.Title = filepath.Join(t.name, pattern)
			return p, nil
		},
	}
}

// listFolder lists the entries of t that match pattern, if there is one.
// When they are many it leaves out first their sizes, then the last names.
func listFolder(t target, pattern string, budget int) (chat.Result, error) {
	if info, err := os.Stat(t.path); err == nil && !info.IsDir() {
		return chat.Result{Text: describeEntry(filepath.Dir(t.path), fs.FileInfoToDirEntry(info), true), Summary: "not a folder"}, nil
	}
	entries, more, err := readFolder(t.path)
	if err != nil {
		return chat.Result{}, t.failed(err)
	}
	if len(entries) == 0 {
		return chat.Result{Text: "[empty folder]", Summary: "empty"}, nil
	}
	entries = slices.DeleteFunc(entries, func(e fs.DirEntry) bool {
		match, _ := filepath.Match(cmp.Or(pattern, "*"), e.Name()) // a bad pattern matches nothing
		return !match
	})
	if len(entries) == 0 {
		return chat.Result{Text: fmt.Sprintf("[no name in %s matches %s]", t.name, pattern), Summary: "no matches"}, nil
	}
	res := chat.Result{Summary: fmt.Sprintf("%d entries", len(entries))}
	if len(entries) == 1 {
		res.Summary = "1 entry"
	} else if more {
		res.Summary = "over " + res.Summary
	}
	for _, sizes := range []bool{true, false} {
		var lines []string
		for _, e := range entries[:min(len(entries), budget)] { // each takes a token at least
			lines = append(lines, describeEntry(t.path, e, sizes))
		}
		if res.Text = strings.Join(lines, "\n"); len(lines) == len(entries) && chat.Fits(res.Text, budget) {
			return res, nil
		}
	}
	header := fmt.Sprintf("[the first of %s; for others give a pattern such as %s]\n", res.Summary, filepath.Join(t.name, "[m-z]*"))
	text := chat.Head(header+res.Text, budget)
	res.Text = text[:max(strings.LastIndexByte(text, '\n'), 0)]
	return res, nil
}

// readFolder returns dir's entries in order, folders first, and whether it has more.
func readFolder(dir string) (entries []fs.DirEntry, more bool, err error) {
	f, err := os.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return nil, false, err
	}
	defer f.Close()
	if entries, err = f.ReadDir(maxFolderEntries); errors.Is(err, io.EOF) {
		err = nil
	}
	slices.SortFunc(entries, func(a, b fs.DirEntry) int {
		return cmp.Or(cmp.Compare(b.Type()&fs.ModeDir, a.Type()&fs.ModeDir), strings.Compare(a.Name(), b.Name()))
	})
	return entries, len(entries) == maxFolderEntries, err
}

func describeEntry(dir string, e fs.DirEntry, size bool) string {
	name := workspace.Printable(e.Name())
	switch {
	case e.IsDir():
		return name + "/"
	case e.Type()&fs.ModeSymlink != 0:
		to, _ := os.Readlink(filepath.Join(dir, e.Name())) // "" if it has just gone
		return name + " -> " + workspace.Printable(to)
	case !e.Type().IsRegular():
		return name + " (" + fileKind(e.Type()) + ")"
	}
	if size {
		if info, err := e.Info(); err == nil {
			name += " " + byteSize(info.Size())
		}
	}
	return name
}
