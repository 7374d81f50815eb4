package main

import (
	"cmp"
	"context"
	"os"

	"minion/pkg/chat"
	"minion/pkg/console"
	"minion/pkg/repl"
)

// interact runs the REPL.
func (r *run) interact(ctx context.Context) error {
	var con *console.Console
	a, err := r.open(func(ctx context.Context, q chat.Question) (chat.Answer, error) {
		return con.Ask(ctx, q, r.text.Question)
	})
	if err != nil {
		return err
	}
	defer a.Close()

	screen := os.Stdout
	if !isTerminal(screen) { // as in minion | tee log
		screen = os.Stdin
	}
	if con, err = console.Open(os.Stdin, screen); err != nil {
		return err
	}
	defer con.Close()
	// The spinner writes from a goroutine of its own, so it must not share r.stdout's error.
	r.text = r.newText(&output{file: os.Stdout, stop: r.stdout.stop}, true)
	return repl.Run(ctx, a, con, r.text)
}

// eachLine takes each line of stdin as a prompt or a slash command. The last
// one that fails gives the exit code.
func (r *run) eachLine(ctx context.Context) error {
	a, err := r.open(r.terminalAsker())
	if err != nil {
		return err
	}
	defer a.Close()
	var failure error
	err = repl.Lines(ctx, a, os.Stdin, func(o chat.Outcome) { failure = cmp.Or(r.answer(o), failure) })
	return cmp.Or(err, failure)
}
