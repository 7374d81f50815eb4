package tools

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"minion/pkg/chat"
	"minion/pkg/edit"
	"minion/pkg/spell"
)

func writeTool(env Env) *chat.Tool {
	return &chat.Tool{
		Name:        "write_file",
		Description: "Write a whole file",
		Aliases:     []string{"write", "create", "create_file", "write_to_file", "save_file", "file_write"},
		Params: []chat.Param{
			fileParam(),
			{Name: "content", Type: chat.String, Required: true, OrJSON: true, Aliases: []string{"contents", "text", "file_text", "file_content", "code", "data"}},
			ignoredParam("encoding"), ignoredParam("overwrite"),
		},
		Plan: env.planChange(draftWrite),
	}
}

func draftWrite(_ context.Context, c *fileChange, in chat.Input) error {
	content := in.Args.String("content")
	if value := in.Args.Object("content"); value != nil {
		var text bytes.Buffer
		if !strings.EqualFold(filepath.Ext(c.name), ".json") || json.Indent(&text, value, "", "  ") != nil {
			return errors.New(`"content" must be a JSON string. Call it like this: write_file {"path":"...","content":"..."}`)
		}
		content = text.String() + "\n"
	}
	if strings.HasSuffix(in.Args.String("path"), "/") {
		return errors.New(`"path" names a folder. Give a file in it; missing folders are made`)
	}
	err := c.loadOld()
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := c.refuseUnseen(in, content); err != nil {
		return err
	}
	if c.new, err = edit.Rewrite(c.old, content); err != nil {
		return fmt.Errorf("%s: %w", c.name, err)
	}
	c.summary = spell.Plural(countLines(content), "line")
	c.report = "wrote " + c.name + ", " + c.summary
	return nil
}

// refuseUnseen returns an error if writing content would lose text that the
// model does not have before it.
func (c *fileChange) refuseUnseen(in chat.Input, content string) error {
	views, sum, text := viewsBeforeReply(in.History, c.path), contentSum(c.old), plainText(c.old)
	if text == "" || text == content || views.known(sum) || wasPrinted(in.History, text) {
		return nil
	}
	if isBinary(text) {
		return fmt.Errorf("%s is a binary file. To replace it, first remove it with run_bash", c.name)
	}
	const advice = "or change a part with edit_file"
	switch line := views.firstUnread(sum, 1); {
	case slices.ContainsFunc(views, func(v chat.View) bool { return strings.HasPrefix(v.Sum, sum) }):
		return fmt.Errorf("you have not seen all of %s. Read it from offset=%d first, %s", c.name, line, advice)
	case len(views) > 0:
		return fmt.Errorf("%s has changed since you saw it. Read it again first, %s", c.name, advice)
	}
	return cmp.Or(
		c.showing(in.Budget, "%s exists and you have not read it, so nothing was written.\nTo replace the text below, write again; %s.", c.name, advice),
		fmt.Errorf("%s exists and you have not read it. Use read_file first, %s", c.name, advice))
}
