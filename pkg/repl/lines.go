package repl

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"minion/pkg/app"
	"minion/pkg/chat"
	"minion/pkg/render"
	"minion/pkg/workspace"
)

// Lines takes each line of in as a prompt or a slash command, as it arrives.
// Every line that is not blank ends in one Outcome, which is emitted and handed
// to done; what a command has to say comes before that, as a Notice.
// The app must be open and not yet started.
func Lines(ctx context.Context, a *app.App, in io.Reader, done func(chat.Outcome)) error {
	var said strings.Builder
	r := newREPL(a, render.NewText(&said, render.Options{}), nil)
	_ = a.Start(ctx) // a turn meets the same error, and knows which ones pass
	lines := bufio.NewScanner(workspace.Decode(in))
	lines.Buffer(nil, maxPrompt)
	for heard := false; ; heard = true {
		line, err := nextLine(ctx, lines)
		switch {
		case errors.Is(err, io.EOF) && heard:
			return nil
		case errors.Is(err, io.EOF):
			return usagef("stdin is empty, so there is nothing to do")
		case err != nil:
			return err
		}
		r.outcome = nil
		if err = r.handle(ctx, line); errors.Is(err, errExit) {
			return nil
		}
		if text := strings.Trim(said.String(), "\n"); text != "" {
			a.Notify("%s", text)
		}
		if said.Reset(); r.outcome == nil {
			r.outcome = new(a.Report(err))
		}
		if done(*r.outcome); r.outcome.Status == chat.StatusInterrupted {
			return nil
		}
	}
}

// nextLine waits for a line that is not blank, or for ctx to end.
func nextLine(ctx context.Context, lines *bufio.Scanner) (string, error) {
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	found := make(chan bool, 1)
	go func() {
		ok := lines.Scan()
		for ok && strings.TrimSpace(lines.Text()) == "" {
			ok = lines.Scan()
		}
		found <- ok
	}()
	select {
	case <-ctx.Done():
		return "", context.Cause(ctx)
	case ok := <-found:
		switch err := lines.Err(); {
		case errors.Is(err, bufio.ErrTooLong):
			return "", usagef("a line of stdin is over the limit of %d MiB", maxPrompt>>20)
		case err != nil:
			return "", fmt.Errorf("reading stdin: %w", err)
		case !ok:
			return "", io.EOF
		case strings.Contains(lines.Text(), "\x00"):
			return "", usagef("stdin is binary, not text")
		}
		return lines.Text(), nil
	}
}
