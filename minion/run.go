package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"

	"minion/pkg/app"
	"minion/pkg/cells"
	"minion/pkg/chat"
	"minion/pkg/config"
	"minion/pkg/console"
	"minion/pkg/render"
	"minion/pkg/session"
	"minion/pkg/workspace"
)

// A run is one invocation of minion.
type run struct {
	options
	stdout, stderr *output
	config         *config.Config
	workspace      *workspace.Workspace

	text      *render.Text       // for people: on stderr, or the REPL's on stdout
	streams   []func(chat.Event) // the views in JSON
	started   bool               // a Start has been emitted
	last      chat.Event
	sessionID string
}

// main does what the arguments say, and returns the exit code.
func (r *run) main(ctx context.Context, args []string) int {
	err := usage(r.parse(args))
	r.text = r.newText(r.stderr, false)
	command, isCommand := r.command()
	if r.json && !isCommand && !r.help && !r.version {
		r.streams = append(r.streams, render.JSON(r.stdout, r.verbose))
	}
	switch {
	case err != nil:
	case r.help:
		fmt.Fprint(r.stdout, r.usage())
	case r.version:
		fmt.Fprintln(r.stdout, "minion", buildVersion())
	case isCommand:
		err = r.runCommand(ctx, command)
	default:
		err = r.converse(ctx)
	}
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		err = context.Cause(ctx)
	}
	return r.finish(cmp.Or(r.stdout.err, err))
}

// An ended is the error of a run whose outcome the user has been shown already.
type ended struct{ outcome chat.Outcome }

func (e *ended) Error() string { return e.outcome.Error }

// finish reports how the run ended, so that the last event is its result.
func (r *run) finish(err error) int {
	defer r.text.Idle()
	o := app.Outcome(err)
	ended, reported := errors.AsType[*ended](err)
	if reported {
		o = ended.outcome
	} else if err != nil && !errors.Is(err, app.Signal(syscall.SIGPIPE)) {
		r.text.Error(err)
	}
	if last, ok := r.last.(chat.Outcome); !ok || last.ExitCode != o.ExitCode {
		o.Session = r.sessionID
		r.stream(o)
	}
	return o.ExitCode
}

// converse holds the conversation in the way that the command line asks for.
func (r *run) converse(ctx context.Context) error {
	if r.transcript != "" {
		f, err := os.OpenFile(r.transcript, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
		if err != nil {
			return usage(fmt.Errorf("--transcript: %w", err))
		}
		// It stays open for the result, and every line is written at once.
		r.streams = append(r.streams, render.JSON(&output{file: f, stop: r.stdout.stop}, r.verbose))
	}
	if r.set.Changed("page") || r.set.Changed("limit") {
		return usage(errors.New(`-p and -n are for minion sessions; a task needs no flag: minion "task"`))
	}
	if err := r.load(); err != nil {
		return err
	}
	hasTask := len(r.args) > 0 || r.promptFile != ""
	switch {
	case r.lines && hasTask:
		return usage(errors.New("--lines takes its prompts from stdin, not from arguments"))
	case r.lines:
		return r.eachLine(ctx)
	case !hasTask && !r.json && !r.noStdin && isTerminal(os.Stdin):
		return r.interact(ctx)
	}
	return r.task(ctx)
}

// load reads the settings and finds the project.
func (r *run) load() (err error) {
	if r.config, err = config.Load(config.Options{Environ: os.Environ(), File: r.configFile, Flags: r.settings()}); err != nil {
		return usage(err)
	}
	r.workspace, err = workspace.Open(cmp.Or(r.dir, "."))
	return usage(err)
}

func (r *run) store() session.Store { return session.Store{Dir: r.config.SessionsDir} }

// open returns the App, with the session that the flags name open.
// If there is nobody to ask, ask is nil.
func (r *run) open(ask func(context.Context, chat.Question) (chat.Answer, error)) (*app.App, error) {
	id, err := r.target()
	if err != nil {
		return nil, usage(err)
	}
	return r.openSession(id, ask)
}

func (r *run) openSession(id string, ask func(context.Context, chat.Question) (chat.Answer, error)) (*app.App, error) {
	a, err := app.New(app.Options{
		Config: r.config, Workspace: r.workspace, Check: r.check, Emit: r.emit, Ask: ask,
		KeepSource: r.set.Changed("source") || r.set.Changed("url"),
		KeepModel:  r.set.Changed("model"), KeepContext: r.set.Changed("context"),
	})
	if err != nil {
		return nil, usage(err)
	}
	if err := a.Open(id); err != nil {
		a.Close()
		return nil, usage(err)
	}
	return a, nil
}

// target returns the id of the session that the flags name, or "" for a new one.
func (r *run) target() (string, error) {
	switch {
	case r.latest:
		return r.store().Latest(r.workspace.Root)
	case r.set.Changed("resume"):
		id, err := r.store().Find(r.resume)
		if errors.Is(err, session.ErrNotFound) && r.resume != "" {
			err = fmt.Errorf("%w; see minion sessions, or give the last session a task with -c", err)
		}
		return id, err
	}
	return r.session, nil
}

// terminalAsker returns what asks on the controlling terminal, or nil if
// nobody is there to see the question.
func (r *run) terminalAsker() func(context.Context, chat.Question) (chat.Answer, error) {
	if !isTerminal(os.Stderr) || !console.Available() {
		return nil
	}
	return func(ctx context.Context, q chat.Question) (chat.Answer, error) {
		return console.Ask(ctx, q, r.text.Question)
	}
}

// task does one task, and prints its answer.
func (r *run) task(ctx context.Context) error {
	a, err := r.open(r.terminalAsker())
	if err != nil {
		return err
	}
	defer a.Close()
	task, material, err := r.readTask(ctx)
	if err != nil {
		return err
	}
	_ = a.Start(ctx) // the turn meets the same error, and knows which ones pass
	return r.answer(a.Turn(ctx, task, material))
}

// answer prints the answer of a turn that came to one, and returns the error
// that makes the turn's exit code the run's.
func (r *run) answer(o chat.Outcome) error {
	whole := o.Status == chat.StatusOK || o.Status == chat.StatusDenied || o.Status == chat.StatusCheckFailed
	if whole && !r.json && o.Text != "" {
		lines := strings.Split(o.Text, "\r\n") // a CR is harmless there, and a file may need it
		for i := range lines {
			lines[i] = cells.Safe(lines[i])
		}
		fmt.Fprintln(r.stdout, strings.Join(lines, "\r\n"))
	}
	if o.ExitCode != 0 {
		return &ended{o}
	}
	return nil
}

func (r *run) newText(out *output, answers bool) *render.Text {
	return render.NewText(out, render.Options{
		Terminal: isTerminal(out.file), Verbose: r.verbose, Quiet: r.quiet || r.json && !r.verbose && !isTerminal(out.file), Answers: answers,
		Width: func() int { columns, _ := console.Size(out.file); return columns },
	})
}

// emit shows e in every view.
func (r *run) emit(e chat.Event) {
	if r.stdout.err == nil {
		r.text.Event(e)
	}
	r.stream(e)
}

// stream writes e to the views in JSON, which always begin with a Start.
func (r *run) stream(e chat.Event) {
	if _, ok := e.(chat.Progress); ok {
		return
	}
	if start, ok := e.(chat.Start); ok {
		r.started, r.sessionID = true, start.Session
	} else if !r.started {
		r.stream(chat.Start{Version: chat.EventVersion})
	}
	r.last = e
	for _, write := range r.streams {
		write(e)
	}
}

// usage marks err, if there is one, as the user's to put right.
func usage(err error) error {
	if err == nil {
		return nil
	}
	return app.UsageError{Err: err}
}
