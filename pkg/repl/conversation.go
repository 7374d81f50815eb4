package repl

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"minion/pkg/chat"
	"minion/pkg/render"
	"minion/pkg/undo"
)

func (r *repl) diff(context.Context, string) error {
	diff, err := r.app.Undo.Diff()
	if err == nil {
		r.text.Diff(diff)
	}
	return nothingTo("show", err)
}

func (r *repl) undo(context.Context, string) error { return r.revert("undo", "undid", r.app.UndoTurn) }
func (r *repl) redo(context.Context, string) error { return r.revert("redo", "redid", r.app.RedoTurn) }

func (r *repl) revert(verb, done string, apply func() (undo.Report, error)) error {
	report, err := apply()
	r.text.Reverted(done, report)
	return nothingTo(verb, err)
}

func nothingTo(verb string, err error) error {
	if errors.Is(err, undo.ErrNothing) {
		return usagef("there are no file changes to %s", verb)
	}
	return err
}

func (r *repl) context(context.Context, string) error {
	tokens, shares := r.app.Context()
	summary := "about " + render.Count(tokens) + " tokens"
	if window := r.app.Status().Window; window > 0 {
		summary += fmt.Sprintf(", %d%% of the %s window", 100*tokens/window, render.Count(window))
	}
	var rows [][]string
	for _, s := range shares {
		rows = append(rows, []string{s.Name, render.Count(s.Tokens), fmt.Sprintf("%d%%", 100*s.Tokens/max(tokens, 1))})
	}
	r.text.Print(summary)
	r.text.Table(rows)
	return nil
}

func (r *repl) usage(context.Context, string) error {
	u := r.app.Session.Usage
	r.text.Table([][]string{
		{"requests", strconv.Itoa(u.Requests)},
		{"input tokens", strconv.Itoa(u.Input)},
		{"cached tokens", strconv.Itoa(u.CacheRead)},
		{"output tokens", strconv.Itoa(u.Output)},
		{"reasoning tokens", strconv.Itoa(u.Reasoning)},
	})
	return nil
}

func (r *repl) compress(ctx context.Context, how string) error {
	if how != "" && how != "plain" {
		return usagef("usage: /compress [plain]")
	}
	r.warm = false
	return r.work(ctx, "compressing", func(ctx context.Context) error { return r.app.Compact(ctx, how == "") })
}

func (r *repl) recover(ctx context.Context, note string) error {
	return r.turn(ctx, func(ctx context.Context) (chat.Outcome, error) { return r.app.Recover(ctx, note), nil })
}
