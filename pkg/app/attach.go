package app

import (
	"context"
	"os"

	"minion/pkg/chat"
)

// Attach returns a file, or a folder's listing, as the model's own tools would
// show it. It passes the gate like a call, since the name may have come in a
// paste. The error is the user's stopping at the question.
func (a *App) Attach(ctx context.Context, name string) (chat.Result, error) {
	tool := chat.Find(a.Agent.Tools, "read_file")
	if info, err := os.Stat(a.Workspace.Path(name)); err == nil && info.IsDir() {
		tool = chat.Find(a.Agent.Tools, "list_dir")
	}
	in := a.Agent.Budget()
	in.History = nil // the user wants it shown, even if the model has seen it
	var plan *chat.Plan
	var err error
	if in.Args, err = tool.Bind(`{"path":` + chat.Quote(name) + `}`); err == nil {
		plan, err = tool.Plan(ctx, in)
	}
	var res chat.Result
	if err != nil {
		res = chat.Failure(err)
	} else if res, err = a.Gate.Run(ctx, "", plan, func(chat.Event) {}); err != nil {
		return res, context.Canceled
	}
	if res.Failed {
		a.Notify("%s was not attached: %s", name, res.Summary)
	} else {
		a.Notify("attached %s: %s", name, res.Summary)
	}
	return res, nil
}
