package tools

import (
	"context"
	"fmt"
	"strings"

	"minion/pkg/chat"
	"minion/pkg/syntax"
)

// prepareCheck returns a function that describes, once c is made, the errors that it brought in.
func (c *fileChange) prepareCheck(context.Context, Env, chat.Grant) func() string {
	return c.syntaxErrors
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
