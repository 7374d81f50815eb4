// Package repl holds a conversation line by line: with a person at a terminal,
// or with a program over a pipe. Both have the same slash commands.
package repl

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"minion/pkg/app"
	"minion/pkg/backend"
	"minion/pkg/chat"
	"minion/pkg/config"
	"minion/pkg/console"
	"minion/pkg/render"
)

// errExit is how a command ends the conversation.
var errExit = errors.New("exit")

// A repl is the state that lasts from line to line.
type repl struct {
	app     *app.App
	text    *render.Text
	console *console.Console // nil over a pipe

	queue   []string          // lines that were entered while minion was busy
	listed  map[string]string // the id that a listing last showed under each number
	warm    bool              // the server's cache has had this conversation
	careful config.Approval   // the level to which /yolo returns
	outcome *chat.Outcome     // of the turn that the current line took, if it took one
}

func newREPL(a *app.App, text *render.Text, con *console.Console) *repl {
	r := &repl{app: a, text: text, console: con, listed: map[string]string{}, careful: a.Gate.Level()}
	if r.careful == config.Yolo {
		r.careful = config.ApproveLow
	}
	return r
}

// Run talks with the person at con until they leave, the terminal is gone or
// ctx ends. The app must be open and not yet started, and emit to text.
func Run(ctx context.Context, a *app.App, con *console.Console, text *render.Text) error {
	r := newREPL(a, text, con)
	err := r.start(ctx)
	con.KeepHistory(filepath.Join(a.Config.Home, "history"), func(err error) {
		text.Event(chat.Notice{Text: fmt.Sprintf("the history is not being kept: %v", err)})
	})
	for !errors.Is(err, errExit) && ctx.Err() == nil {
		if errors.Is(err, context.Canceled) {
			text.Hint("interrupted")
		} else if err != nil {
			text.Error(err)
		}
		var line string
		if line, err = r.read(ctx); err == nil {
			err = r.handle(ctx, line)
		}
	}
	if text.Idle(); a.Session.Saved() {
		text.Hint("resume with: minion --resume " + a.Session.ID)
	}
	return context.Cause(ctx)
}

// start greets the session that has just been opened.
func (r *repl) start(ctx context.Context) error {
	release := r.text.Hold()
	err := r.app.Start(ctx)
	r.banner()
	release()
	if r.warm = false; r.app.Session.Saved() {
		r.text.Recap(r.app.Session)
	} else {
		r.text.Hint("/help lists the commands and keys")
	}
	return r.offerModels(ctx, err)
}

func (r *repl) banner() {
	s := r.app.Status()
	window, sandbox := "", "no sandbox"
	if s.Window > 0 {
		window = render.Count(s.Window) + " window"
	}
	if s.Sandboxed {
		sandbox = "sandbox on"
	}
	r.text.Banner("minion", render.ModelName(s.Model), s.Source, window, "approval "+s.Approval.String(), sandbox)
}

// read returns the next line that has something in it.
func (r *repl) read(ctx context.Context) (string, error) {
	if len(r.queue) > 0 {
		line := r.queue[0]
		r.queue = r.queue[1:]
		r.text.Prompt(line)
		return line, nil
	}
	r.text.Space()
	for {
		release := r.text.Hold()
		line, err := r.console.ReadLine(ctx, console.Prompt{
			Text:     "> ",
			Bold:     r.text.Styled(),
			Complete: r.complete,
			Typing:   func(draft string) { r.warmUp(ctx, draft) },
		})
		release()
		switch {
		case errors.Is(err, console.ErrInterrupt):
			r.text.Hint("Ctrl+D or /exit leaves")
		case errors.Is(err, io.EOF):
			return "", errExit
		case err != nil:
			r.text.Error(err)
			return "", errExit
		case strings.TrimSpace(line) == "exit": // as in a shell
			return "", errExit
		case strings.TrimSpace(line) != "":
			return line, nil
		}
	}
}

// warmUp has the server read the conversation while its first prompt is typed.
func (r *repl) warmUp(ctx context.Context, draft string) {
	if draft = strings.TrimSpace(draft); !r.warm && draft != "" && draft[0] != '/' && draft[0] != '!' {
		r.warm = true
		r.app.Warm(ctx)
	}
}

// handle acts on one line.
func (r *repl) handle(ctx context.Context, line string) error {
	if name, args, ok := splitCommand(line); ok {
		return r.command(ctx, name, args, line)
	}
	if command, ok := r.splitShell(line); ok {
		return r.shell(ctx, command)
	}
	return r.prompt(ctx, line)
}

// splitShell returns the command of a line such as "!ls". It runs unconfined,
// so neither a pipe nor a paste of several lines can hold one.
func (r *repl) splitShell(line string) (command string, ok bool) {
	command, ok = strings.CutPrefix(strings.TrimSpace(line), "!")
	return strings.TrimSpace(command), ok && r.console != nil && !strings.Contains(command, "\n")
}

func (r *repl) shell(ctx context.Context, command string) error {
	if command == "" {
		return errors.New("give a command after the !, as in !git status")
	}
	return r.work(ctx, "running", func(ctx context.Context) error {
		r.text.Print(r.app.Shell(ctx, command).Text) // which tells of an interruption too
		return nil
	})
}

// prompt takes a turn, with the files that text attaches.
func (r *repl) prompt(ctx context.Context, text string) error {
	if s := r.app.Status(); s.Model == "" && len(s.Models) > 1 && r.console != nil {
		if err := r.chooseModel(ctx, s.Models); err != nil {
			r.console.Restore(text)
			return err
		}
	}
	return r.turn(ctx, func(ctx context.Context) (chat.Outcome, error) {
		material, views, err := r.attach(ctx, text)
		if err != nil {
			return chat.Outcome{}, err
		}
		return r.app.Turn(ctx, text, material, views...), nil
	})
}

// turn is work for what ends in an Outcome, which reports its own error.
func (r *repl) turn(ctx context.Context, run func(context.Context) (chat.Outcome, error)) error {
	r.warm, r.outcome = true, nil
	r.text.Space()
	err := r.work(ctx, "waiting", func(ctx context.Context) error {
		o, err := run(ctx)
		if err != nil {
			return err
		}
		if r.outcome = &o; o.Status == chat.StatusInterrupted {
			return context.Canceled
		}
		return nil
	})
	if r.outcome != nil {
		return nil
	}
	return err
}

// work runs something that takes time. Meanwhile Esc cancels it, a message
// steers it, and a command waits for its end. Whatever is still waiting when
// the user stops it goes back to the prompt.
func (r *repl) work(ctx context.Context, activity string, run func(context.Context) error) error {
	if r.console == nil {
		return run(ctx)
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	r.text.Busy(activity)
	r.console.Watch(console.Watcher{Stop: stop, Message: r.enqueue, Draft: r.text.Draft, Pause: r.text.Pause})
	err := run(ctx)
	r.console.Unwatch()
	r.text.Idle()
	r.queue = append(r.app.TakeSteering(), r.queue...)
	if len(r.queue) > 0 && (ctx.Err() != nil || errors.Is(err, context.Canceled)) {
		r.console.Restore(strings.Join(r.queue, "\n"))
		r.queue = nil
	}
	return err
}

func (r *repl) enqueue(line string) {
	if strings.TrimSpace(line) == "" {
		return
	}
	r.text.Queue(line)
	_, _, command := splitCommand(line)
	if _, shell := r.splitShell(line); command || shell || len(r.queue) > 0 {
		r.queue = append(r.queue, line)
	} else {
		r.app.Steer(line)
	}
}

// offerModels returns err, unless it only says that a model must be chosen
// and there is someone to choose.
func (r *repl) offerModels(ctx context.Context, err error) error {
	if choice, ok := errors.AsType[*backend.ModelChoiceError](err); ok && r.console != nil {
		return r.chooseModel(ctx, choice.Models)
	}
	return err
}
