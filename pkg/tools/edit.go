package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"minion/pkg/chat"
	"minion/pkg/edit"
)

func editTool(env Env) *chat.Tool {
	return &chat.Tool{
		Name:        "edit_file",
		Description: "Replace old (exact text, found once) with new",
		Aliases:     []string{"edit", "replace", "str_replace", "search_replace", "replace_in_file", "replace_string_in_file", "file_edit"},
		Params: []chat.Param{
			fileParam(),
			{Name: "old", Type: chat.String, Required: true, Aliases: []string{"old_string", "old_str", "old_text", "old_content", "search", "find"}},
			{Name: "new", Type: chat.String, Required: true, Aliases: []string{"new_string", "new_str", "new_text", "new_content", "replace", "replacement"}},
			{Name: "replace_all", Type: chat.String, Hidden: true, Aliases: []string{"all"}},
			ignoredParam("instruction"),
		},
		Plan: env.planChange(draftEdit),
	}
}

func draftEdit(ctx context.Context, c *fileChange, in chat.Input) error {
	err := c.loadOld()
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w (a new file needs write_file)", c.withNearPaths(ctx, err))
	}
	if err != nil {
		return err
	}
	if len(c.old) == 0 {
		return fmt.Errorf("%s is empty. Use write_file", c.name)
	}
	replace := edit.Replace
	if strings.EqualFold(in.Args.String("replace_all"), "true") {
		replace = edit.ReplaceAll
	}
	made, err := replace(c.old, in.Args.String("old"), in.Args.String("new"))
	if errors.Is(err, edit.ErrUnlike) {
		return cmp.Or(c.showing(in.Digest, "%s: %w. Copy it from the file:", c.name, err),
			fmt.Errorf("%s: %w. Read the file and copy the text from there", c.name, err))
	}
	if err != nil {
		return fmt.Errorf("%s: %w", c.name, err)
	}
	c.new, c.base = made.Content, contentSum(c.old)
	c.summary = fmt.Sprintf("line %d", made.From)
	if made.To > made.From {
		c.summary = fmt.Sprintf("lines %d-%d", made.From, made.To)
	}
	c.report = "edited " + c.name + ", " + c.summary
	switch {
	case made.Loose:
		c.report += ` ("old" differed in layout; "new" was fitted to the file)`
	case made.Outdent:
		c.report += ` (check the indentation: only the first line of "new" got the file's)`
	default:
		return nil
	}
	// The model must know what is there, to edit it again.
	_, rest := cutLines(plainText(c.new), made.From-1)
	if lines, _ := cutLines(rest, made.To-made.From+1); in.Args.String("new") != "" && chat.Fits(lines, in.Digest/4) {
		c.report += "\n" + lines
	}
	return nil
}
