package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"
	"unicode"

	"minion/pkg/chat"
	"minion/pkg/shell"
	"minion/pkg/syntax"
)

// Limits on one run of a linter.
const (
	lintTimeout = 20 * time.Second
	lintTokens  = 50_000 // of its output that are compared
)

// prepareCheck returns a function that describes, once c is made, the errors
// that it brought in. A linter runs now as well, to learn the old ones.
func (c *fileChange) prepareCheck(ctx context.Context, env Env, g chat.Grant) func() string {
	script := env.Linters[strings.ToLower(filepath.Ext(c.path))]
	if script == "" {
		return c.syntaxErrors
	}
	command := shell.Command{Script: script, Env: []string{"path=" + c.path}, Timeout: lintTimeout, Risk: g.Risk, Output: g.Output}
	var before string
	var err error
	if len(c.old) > 0 {
		before, err = runLinter(ctx, env.Shell, command)
	}
	return func() string {
		if faults := c.syntaxErrors(); faults != "" {
			return faults
		}
		var after string
		if err == nil {
			after, err = runLinter(ctx, env.Shell, command)
		}
		if err != nil {
			return "It was not checked, since the linter " + err.Error()
		}
		if faults := newFindings(before, after); faults != "" {
			return "The linter now reports:\n" + strings.ReplaceAll(faults, c.path, c.name)
		}
		return ""
	}
}

// runLinter returns what a linter objects to, or "" if it passes.
func runLinter(ctx context.Context, r *shell.Runner, command shell.Command) (string, error) {
	res, err := r.Run(ctx, command)
	if err != nil {
		return "", fmt.Errorf("did not start: %w", err)
	}
	output := strings.TrimSpace(res.Output.Text(lintTokens, lintTokens, true))
	switch {
	case res.TimedOut || res.Interrupted:
		return "", errors.New("did not finish")
	case res.Code == 126 || res.Code == 127:
		return "", fmt.Errorf("did not start: %s", output)
	case res.Code == 0:
		return "", nil
	}
	return cmp.Or(output, fmt.Sprintf("exit %d", res.Code)), nil
}

// newFindings returns the lines of after that before does not have. Numbers do
// not count, since a change moves the findings below it.
func newFindings(before, after string) string {
	key := func(line string) string {
		return strings.Join(strings.FieldsFunc(line, func(r rune) bool { return unicode.IsDigit(r) || unicode.IsSpace(r) }), " ")
	}
	old := map[string]int{}
	for line := range strings.Lines(before) {
		old[key(line)]++
	}
	var b strings.Builder
	for line := range strings.Lines(after) {
		if old[key(line)]--; old[key(line)] < 0 {
			b.WriteString(line)
		}
	}
	return strings.TrimSpace(b.String())
}

// syntaxErrors describes the first errors that the built-in parsers find.
func (c *fileChange) syntaxErrors() string {
	const most, lineTokens = 2, 40 // later errors mostly follow from the first
	text := plainText(c.new)
	errs := syntax.Introduced(c.path, []byte(plainText(c.old)), []byte(text))
	var lines []string
	for _, e := range errs[:min(len(errs), most)] {
		_, rest := cutLines(text, e.Line-1)
		line, _, _ := strings.Cut(rest, "\n")
		lines = append(lines, fmt.Sprintf("It now has a syntax error at line %d: %s", e.Line, e.Message), chat.Head(line, lineTokens))
	}
	return strings.Join(lines, "\n")
}
