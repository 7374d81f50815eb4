package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"minion/pkg/app"
	"minion/pkg/backend"
	"minion/pkg/cells"
	"minion/pkg/chat"
	"minion/pkg/render"
	"minion/pkg/sandbox"
	"minion/pkg/session"
	"minion/pkg/undo"
	"minion/pkg/workspace"
)

// A command is a first argument that is not a task.
type command struct {
	name, args, summary string
	maxArgs             int // -1 for any number
	run                 func(r *run, ctx context.Context, args []string) error
}

func commands() []command {
	return []command{
		{"sessions", "[QUERY]", "list or search the stored sessions", -1, (*run).listSessions},
		{"show", "[TARGET]", "print a session", 1, (*run).show},
		{"undo", "[TARGET]", "put back the files of the last turn", 1, (*run).undo},
		{"redo", "[TARGET]", "apply an undone turn again", 1, (*run).redo},
		{"doctor", "", "check the server and the sandbox", 0, (*run).doctor},
		{"mcp", "list [SERVER [TOOL]]", "list the MCP tools; mcp call SERVER TOOL [JSON] runs one", 4, (*run).mcp},
		{"completion", "bash|zsh|fish", "print a completion script", 1, (*run).completion},
	}
}

// command returns the command that the arguments begin with. After "--" they
// are always a task.
func (r *run) command() (c command, ok bool) {
	if r.sessions {
		r.args = slices.Insert(r.args, 0, "sessions")
	}
	all := commands()
	i := slices.IndexFunc(all, func(c command) bool { return len(r.args) > 0 && r.args[0] == c.name })
	if i < 0 || r.set.ArgsLenAtDash() == 0 && !r.sessions {
		return command{}, false
	}
	return all[i], true
}

func (r *run) runCommand(ctx context.Context, c command) error {
	args := r.args[1:]
	if c.maxArgs >= 0 && len(args) > c.maxArgs {
		return usage(fmt.Errorf("too many arguments for %s; put a task that starts with that word in quotes", c.name))
	}
	if c.name != "completion" { // a shell runs it at every start, so bad settings must not break it
		if err := r.load(); err != nil {
			return err
		}
		for _, w := range r.config.Warnings {
			r.text.Event(chat.Notice{Text: w})
		}
	}
	return c.run(r, ctx, args)
}

// out returns a view on stdout, for what a command was asked for.
func (r *run) out() *render.Text { return r.newText(r.stdout, true) }

func (r *run) printJSON(v any) error {
	line, err := chat.Marshal(v)
	if err == nil {
		_, err = r.stdout.Write(cells.SafeJSON(append(line, '\n')))
	}
	return err
}

func (r *run) listSessions(_ context.Context, args []string) error {
	if r.page < 1 || r.limit < 1 {
		return usage(errors.New("--page and --limit count from 1"))
	}
	query := strings.Join(args, " ")
	entries, more, err := r.store().List(query, r.page, r.limit)
	if err != nil {
		return err
	}
	if r.json {
		for _, e := range entries {
			if err := r.printJSON(e); err != nil {
				return err
			}
		}
		return nil
	}
	r.out().Sessions(entries)
	if more {
		r.text.Hint(fmt.Sprintf("there are more: add -p %d", r.page+1))
	}
	if len(entries) == 0 {
		r.text.Hint("no sessions found")
	} else {
		r.text.Hint("resume one with minion -r NUMBER")
	}
	return nil
}

// find returns the session that args name or, with none, this project's latest.
func (r *run) find(args []string) (id string, err error) {
	if len(args) > 0 {
		id, err = r.store().Find(args[0])
	} else if id, err = r.target(); id == "" && err == nil {
		id, err = r.store().Latest(r.workspace.Root)
	}
	return id, usage(err)
}

func (r *run) show(_ context.Context, args []string) error {
	id, err := r.find(args)
	if len(args) == 0 && errors.Is(err, session.ErrNotFound) && !r.set.Changed("resume") {
		id, err = r.find([]string{""}) // the newest of any project
	}
	if err != nil {
		return err
	}
	events, err := r.store().Events(id)
	if !r.json {
		r.out().Transcript(events)
		return err
	}
	write := render.JSON(r.stdout, false)
	for _, e := range events {
		write(e)
	}
	return err
}

func (r *run) undo(_ context.Context, args []string) error {
	return r.revert(args, "undid", (*app.App).UndoTurn)
}

func (r *run) redo(_ context.Context, args []string) error {
	return r.revert(args, "redid", (*app.App).RedoTurn)
}

func (r *run) revert(args []string, verb string, apply func(*app.App) (undo.Report, error)) error {
	id, err := r.find(args)
	if err != nil {
		return err
	}
	a, err := r.openSession(id, nil)
	if err != nil {
		return err
	}
	defer a.Close()
	report, err := apply(a)
	if errors.Is(err, undo.ErrNothing) && len(a.Session.Changed) == 0 {
		err = fmt.Errorf("%w in the session %q%s", err, a.Session.Title, r.otherChanges())
	}
	if r.json {
		return errors.Join(err, r.printJSON(map[string]any{
			"session": id, "restored": append([]string{}, report.Restored...), "skipped": append([]string{}, report.Skipped...),
		}))
	}
	r.out().Reverted(verb, report)
	return err
}

// otherChanges names the newest recent session that changed files here, to end
// an error message. To revert it unasked could take away work that is wanted.
func (r *run) otherChanges() string {
	const recent = 50
	entries, _, _ := r.store().List("", 1, recent) // the advice is optional
	for _, e := range entries {
		if !workspace.Within(r.workspace.Root, e.Dir) {
			continue
		}
		if s, err := r.store().Read(e.ID); err == nil && len(s.Changed) > 0 {
			return fmt.Sprintf("; the last to change files was %q: minion %s %s", e.Title, r.args[0], e.ID)
		}
	}
	return ""
}

func (r *run) doctor(ctx context.Context, _ []string) error {
	a, err := r.openSession("", nil)
	if err != nil {
		return err
	}
	defer a.Close()
	r.text.Busy("checking")
	findings := a.Doctor(ctx)
	r.text.Idle()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	confined := backend.Finding{Topic: "sandbox"}
	if confined.OK, confined.Text = sandbox.Status(); !confined.OK {
		confined.Fix = "commands that the rules cannot see through will be asked about; for a sandbox, use Linux 5.19 or later with Landlock on"
	}
	var rows [][]string
	for _, f := range append(findings, confined) {
		if r.json {
			_ = r.printJSON(map[string]any{"ok": f.OK, "topic": f.Topic, "text": f.Text, "fix": f.Fix}) // stdout keeps its error
			continue
		}
		rows = append(rows, []string{f.Topic, map[bool]string{true: "ok", false: "PROBLEM"}[f.OK], f.Text})
		if f.Fix != "" {
			rows = append(rows, []string{"", "", "→ " + f.Fix})
		}
	}
	r.out().Table(rows)
	if i := slices.IndexFunc(findings, func(f backend.Finding) bool { return !f.OK }); i >= 0 {
		return fmt.Errorf("the %s check failed", findings[i].Topic)
	}
	return nil
}
