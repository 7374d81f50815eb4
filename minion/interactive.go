package main

import (
	"context"
	"errors"
)

// interact runs the REPL.
func (r *run) interact(context.Context) error {
	return usage(errors.New(`this build has no REPL; give a task, as in minion "task"`))
}

// eachLine takes each line of stdin as a prompt or a slash command.
func (r *run) eachLine(ctx context.Context) error { return r.interact(ctx) }
