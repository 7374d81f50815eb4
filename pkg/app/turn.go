package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"minion/pkg/agent"
	"minion/pkg/chat"
	"minion/pkg/config"
	"minion/pkg/session"
	"minion/pkg/tools"
)

// userTimeout is for the commands that the user gave, which can be interrupted.
const userTimeout = time.Hour

// longInput is the size in bytes from which an input may not fit a small window.
const longInput = 4 << 10

// Turn works on a prompt and, if there is any, the material that goes with it.
// The views are of the files in the material. It emits the Outcome, and returns it.
func (a *App) Turn(ctx context.Context, prompt, material string, views ...chat.View) chat.Outcome {
	if !a.Session.Saved() {
		a.Session.Title = session.Title(prompt)
	}
	return a.turn(ctx, prompt, func() (string, error) {
		if len(prompt)+len(material) > longInput && a.link.Window() == 0 {
			_ = a.discover(ctx, inputPatience) // the request meets the same error
		}
		if material != "" {
			prompt += "\n\n"
			fitted := a.Agent.Fit(material, prompt)
			if prompt += fitted; fitted != material {
				views = nil
			}
		}
		return a.Agent.Run(ctx, prompt, views...)
	})
}

// Recover is a Turn that asks a model that has lost its way where things stand.
func (a *App) Recover(ctx context.Context, hint string) chat.Outcome {
	return a.turn(ctx, "/recover", func() (string, error) {
		if len(a.Agent.Messages) < 2 {
			return "", UsageError{errors.New("there is nothing to recover yet")}
		}
		return a.Agent.Recover(ctx, hint)
	})
}

func (a *App) turn(ctx context.Context, label string, run func() (string, error)) chat.Outcome {
	a.journal.spent = chat.Usage{}
	a.Undo.Begin(label)
	a.Agent.Verify = a.checker()
	var answer string
	err := a.ready(ctx)
	if err == nil {
		answer, err = run()
		err = a.conclude(ctx, err)
	}
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		err = context.Cause(ctx)
	}
	o := Outcome(err)
	o.Text, o.Files = strings.TrimSpace(answer), a.Workspace.Names(a.Undo.Changed())
	return a.report(o)
}

// ready does what must come before a request. With no server to be found the
// request fails, and by then the prompt is saved.
func (a *App) ready(ctx context.Context) error {
	if a.link.gone != nil {
		return a.link.gone
	}
	_ = a.connect(ctx)
	a.beginRecording()
	a.prepare()
	return nil
}

// conclude tidies up after a turn that ended with err, and returns the error to report.
func (a *App) conclude(ctx context.Context, err error) error {
	a.warn()
	switch denied := a.Gate.TakeUnasked(); {
	case Outcome(err).Status == chat.StatusInterrupted:
		a.Agent.Notes = append(a.Agent.Notes, "The user interrupted you.")
	case denied && (err == nil || errors.Is(err, agent.ErrLimit)):
		next := max(a.Gate.Level()+1, config.ApproveMedium)
		err = fmt.Errorf("%w; allow more with --approval %s or a rule in [permissions]", errDenied, next)
	case err == nil:
		a.describe(ctx)
	}
	if !a.Session.Saved() {
		return err
	}
	return cmp.Or(err, a.Save())
}

// checker returns the agent's Verify for one turn: nil without a check.
func (a *App) checker() func(context.Context) (string, error) {
	if a.Check == "" {
		return nil
	}
	failures := 0
	return func(ctx context.Context) (string, error) {
		a.Notify("checking: %s", a.Check)
		res := a.Gate.Check(ctx, tools.CommandPlan(a.shell, a.Check, nil, userTimeout, a.Agent.Budget()), a.emit)
		switch failures++; {
		case ctx.Err() != nil:
			return "", context.Cause(ctx)
		case !res.Failed:
			a.Notify("the check passes")
			return "", nil
		case failures > a.Config.CheckRounds:
			return "", fmt.Errorf("%w: %s\n%s", errCheckFailed, a.Check, res.Text)
		}
		a.Notify("the check fails (%s); handing its output back (%d of %d)", res.Summary, failures, a.Config.CheckRounds)
		return fmt.Sprintf("Not done yet: `%s` must pass. Fix the cause. It says:\n%s", a.Check, res.Text), nil
	}
}

// describe has the model write the line that listings show, if that is due.
func (a *App) describe(ctx context.Context) {
	s, prompts := a.Session, 0
	for _, m := range a.Agent.Messages {
		if m.IsRequest() {
			prompts++
		}
	}
	s.DescTurns = min(s.DescTurns, prompts) // compaction drops prompts
	if every := a.Config.SessionDescRefresh; every == 0 || prompts-s.DescTurns < every {
		return
	}
	s.DescTurns = prompts
	text, err := a.Agent.Aside(ctx, "Say what this conversation is about, in one line of at most ten words.", a.Config.ForcedFinalMaxTokens)
	if line, _, _ := strings.Cut(text, "\n"); err == nil && line != "" {
		s.Description = fmt.Sprintf("%.70s", line)
	}
}

// ask is Options.Ask, with any failure to get an answer as an interrupt.
func (a *App) ask(ctx context.Context, q chat.Question) (chat.Answer, error) {
	answer, err := a.Ask(ctx, q)
	if err != nil {
		return chat.Answer{}, errStopped
	}
	return answer, nil
}

// Steer queues a line for the turn's next step. It is safe for concurrent use.
func (a *App) Steer(line string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.steering = append(a.steering, line)
}

// TakeSteering removes and returns the queued lines. After a turn, those are
// the ones that came too late for it.
func (a *App) TakeSteering() []string {
	a.mu.Lock()
	defer a.mu.Unlock()
	lines := a.steering
	a.steering = nil
	return lines
}

// Shell runs a command of the user's own, unasked and unconfined, and keeps
// its output for the next prompt.
func (a *App) Shell(ctx context.Context, command string) chat.Result {
	progress := func(line string) { a.emit(chat.Progress{Activity: "running", Line: a.Gate.Mask(line)}) }
	res := tools.CommandPlan(a.shell, command, nil, userTimeout, a.Agent.Budget()).Do(ctx, chat.Grant{Risk: chat.High, Output: progress})
	res.Text = a.Gate.Mask(res.Text)
	a.Agent.Notes = append(a.Agent.Notes, fmt.Sprintf("The user ran `%s`:\n%s", command, res.Text))
	return res
}

// Compact folds the earlier steps into a summary: the model's, or else a plain list.
func (a *App) Compact(ctx context.Context, useModel bool) error {
	if !useModel {
		a.beginRecording()
		a.prepare()
		return a.Agent.Prune()
	}
	if err := a.ready(ctx); err != nil {
		return err
	}
	err := a.Agent.Compact(ctx)
	if err != nil && a.Session.Saved() {
		_ = a.Save() // for the totals alone, in which a failed summary counts too
	}
	return err
}

// Context returns the size of the prompt as it stands, and its parts.
func (a *App) Context() (tokens int, shares []agent.Share) {
	a.prepare()
	return a.Agent.Size(), a.Agent.Shares()
}
