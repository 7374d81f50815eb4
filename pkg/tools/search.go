package tools

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"strings"

	"minion/pkg/chat"
	"minion/pkg/search"
	"minion/pkg/workspace"
)

// Search returns the tool that finds lines by pattern and files by name.
// It passes over secret files and all that is under the private paths.
func Search(w *workspace.Workspace, private ...string) *chat.Tool {
	return &chat.Tool{
		Name:        "search",
		Description: "Regex search; path may be glob",
		Aliases: []string{"grep", "rg", "ripgrep", "grep_search", "grep_files", "search_files", "search_file_content",
			"search_code", "search_text", "code_search", "find_in_files", "glob", "find", "find_files", "file_search"},
		Params: []chat.Param{
			{Name: "pattern", Type: chat.String, Required: true,
				Aliases: []string{"query", "regex", "regexp", "text", "search", "search_term", "keyword", "glob_pattern"}},
			{Name: "path", Type: chat.String,
				Aliases: []string{"dir", "directory", "dir_path", "folder", "file", "file_path", "target_directory"}},
			{Name: "glob", Type: chat.String, Hidden: true, Aliases: []string{"include", "include_pattern", "file_pattern"}},
			{Name: "ignore_case", Type: chat.String, Hidden: true, Aliases: []string{"-i", "case_insensitive"}},
			{Name: "case_sensitive", Type: chat.String, Hidden: true},
			// Results have line numbers, name their definitions and fit their budget whatever these ask.
			ignoredParam("output_mode"), ignoredParam("line_numbers", "-n"), ignoredParam("limit", "head_limit", "max_results"),
			ignoredParam("context", "context_lines", "-C"), ignoredParam("-A"), ignoredParam("-B"),
		},
		Plan: func(ctx context.Context, in chat.Input) (*chat.Plan, error) { return planSearch(ctx, w, private, in) },
	}
}

func planSearch(ctx context.Context, w *workspace.Workspace, private []string, in chat.Input) (*chat.Plan, error) {
	pattern, path, glob := in.Args.String("pattern"), in.Args.String("path"), in.Args.String("glob")
	scope, err := search.NewScope(w, path, private)
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		t := target{w, e.Path, w.Name(e.Path)}
		if workspace.Within(w.Root, t.path) {
			return nil, t.withNearPaths(ctx, t.failed(err))
		}
		return nil, cmp.Or(t.misplaced(ctx, in.Budget), t.orient(t.failed(err)))
	}
	if err == nil && glob != "" {
		err = scope.Narrow(glob)
	}
	if err != nil {
		return nil, err
	}
	t, err := newTarget(w, scope.Path)
	if err != nil {
		return nil, err
	}
	plan := t.reading(in, func(ctx context.Context) (chat.Result, error) {
		anyCase := strings.EqualFold(in.Args.String("ignore_case"), "true") || strings.EqualFold(in.Args.String("case_sensitive"), "false")
		return search.Run(ctx, scope, search.Query{Pattern: pattern, AnyCase: anyCase, Budget: in.Budget, Digest: in.Digest})
	})
	plan.Title = cmp.Or(pattern, "files")
	if where := strings.TrimSpace(path + " " + glob); where != "" && where != "." {
		plan.Title += " in " + where
	}
	return plan, nil
}
