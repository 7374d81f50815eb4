package repl

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"unicode"

	"minion/pkg/chat"
	"minion/pkg/workspace"
)

const (
	maxPrompt      = 64 << 20
	maxAttachments = 20
)

// edit has the user write a prompt in their editor.
func (r *repl) edit(ctx context.Context, draft string) error {
	if r.console == nil {
		return usagef("/edit needs a terminal")
	}
	f, err := os.CreateTemp("", "minion-*.md")
	if err != nil {
		return err
	}
	_, err = f.WriteString(draft)
	if err = errors.Join(err, f.Close()); err != nil {
		return err
	}
	editor := cmp.Or(os.Getenv("VISUAL"), os.Getenv("EDITOR"), "vi")
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", editor+` "$1"`, "sh", f.Name())
	cmd.Dir = r.app.Workspace.Dir
	runErr := r.console.Run(cmd)
	text, err := workspace.ReadTextFile(f.Name(), maxPrompt)
	if err != nil {
		return err
	}
	os.Remove(f.Name())
	switch text = strings.TrimRight(text, "\n"); {
	case runErr != nil:
		r.console.Restore(text)
		return fmt.Errorf("nothing was sent, since %s failed: %w", editor, runErr)
	case strings.TrimSpace(text) == "":
		r.text.Hint("nothing was sent, since the file is empty")
		return nil
	}
	r.text.Prompt(text)
	return r.prompt(ctx, text)
}

// attach returns the content of the files that text names with @.
func (r *repl) attach(ctx context.Context, text string) (material string, views []chat.View, err error) {
	names := r.mentions(text)
	if len(names) > maxAttachments {
		return "", nil, usagef("that attaches %d files, and the limit is %d", len(names), maxAttachments)
	}
	var parts []string
	for _, name := range names {
		res, err := r.app.Attach(ctx, name)
		if err != nil {
			return "", nil, err
		}
		parts, views = append(parts, name+":\n"+res.Text), append(views, res.Views...)
	}
	return strings.Join(parts, "\n\n"), views, nil
}

// mentions returns the words after an @ that are paths, each once. The others,
// such as decorators and people, are just text.
func (r *repl) mentions(text string) (names []string) {
	for word := range strings.FieldsSeq(strings.ReplaceAll(text, `\ `, "\x00")) {
		name, ok := strings.CutPrefix(strings.TrimLeft(word, "(`\"'"), "@")
		if !ok || len(name) > 4096 {
			continue
		}
		name = strings.ReplaceAll(name, "\x00", " ")
		for _, name := range []string{name, strings.TrimRightFunc(name, unicode.IsPunct)} {
			if _, err := os.Stat(r.app.Workspace.Path(name)); err == nil && strings.Trim(name, "/") != "" {
				if !slices.Contains(names, name) {
					names = append(names, name)
				}
				break
			}
		}
	}
	return names
}
