package agent

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"minion/pkg/chat"
)

// A Gate decides whether and how a plan runs.
type Gate interface {
	// Run runs the plan or refuses it. The Result is valid either way.
	// An error ends the turn.
	Run(ctx context.Context, id string, p *chat.Plan, emit func(chat.Event)) (chat.Result, error)

	// Harmless reports whether the plan only reads and would run unasked.
	// Run may be called for several such plans at once.
	Harmless(p *chat.Plan) bool

	// Mask hides the secrets in a text that has not come through Run.
	Mask(text string) string
}

// maxSideBySide bounds the harmless calls that run at once.
const maxSideBySide = 8

// A job is a call on its way to a result.
type job struct {
	chat.ToolCall
	plan   *chat.Plan      // nil if the call is already settled
	events chan chat.Event // not nil if it runs in the background; closed when it is done
	result chat.Result
	err    error
}

// work runs a reply's calls, and tells the model of any trouble with them.
func (a *Agent) work(ctx context.Context, t *turn, reply chat.Reply) error {
	calls := reply.Message.Calls
	if err := a.runCalls(ctx, calls); err != nil {
		return err
	}
	*t = turn{trail: t.trail}
	rounds := t.trail.add(calls, a.Messages[len(a.Messages)-len(calls):])
	switch {
	case rounds >= stopRounds:
		return fmt.Errorf("%w: the model made the same calls %d times, with the same results", ErrLimit, rounds)
	case rounds >= warnRounds:
		t.stuck = true
		a.notify("the model is repeating itself")
		a.annotate("You keep making the same calls and getting the same results. Do something else, or answer.")
	case reply.Fault != nil:
		a.notify("one call was not run: %v", reply.Fault)
		a.annotate(fmt.Sprintf("Another call was not run: %v", reply.Fault))
	}
	return nil
}

// annotate adds a note to the newest message, which must not have been sent.
func (a *Agent) annotate(text string) {
	a.Messages[len(a.Messages)-1].Text += "\n" + bracket(text)
	a.save()
}

// runCalls gives every call its result, in order. Harmless neighbours run side
// by side; any other call waits for those before it.
func (a *Agent) runCalls(ctx context.Context, calls []chat.Call) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	in := a.budget(len(calls))
	var queue []*job
	finish := func() {
		for _, j := range queue {
			if a.finish(ctx, j, in.Budget); j.err != nil {
				stop(j.err)
			}
		}
		queue = nil
	}
	for _, call := range calls {
		in.History = a.Messages
		j := a.plan(ctx, call, in)
		queue = append(queue, j)
		if len(calls) > 1 && len(queue) < maxSideBySide && j.plan != nil && a.Gate != nil && a.Gate.Harmless(j.plan) {
			a.start(ctx, j)
		} else {
			finish()
		}
	}
	finish()
	return context.Cause(ctx)
}

var errNotRun = errors.New("not run: the turn was stopped")

// plan makes a job of call.
func (a *Agent) plan(ctx context.Context, call chat.Call, in chat.Input) *job {
	j := &job{ToolCall: chat.ToolCall{ID: call.ID, Name: call.Name, Args: []byte(call.Args)}}
	settle := func(err error) *job {
		if a.Gate != nil {
			err = errors.New(a.Gate.Mask(err.Error())) // it may quote a file
		}
		j.plan, j.result = nil, chat.Failure(err)
		return j
	}
	tool := chat.Find(a.Tools, call.Name)
	if tool == nil {
		return settle(a.unknownTool(call.Name))
	}
	j.Name = tool.Name
	var err error
	if in.Args, err = tool.Bind(call.Args); err != nil {
		return settle(err)
	}
	j.Args = tool.Encode(in.Args)
	if ctx.Err() != nil {
		return settle(errNotRun)
	}
	if j.plan, err = tool.Plan(ctx, in); err != nil {
		return settle(err)
	}
	j.Title = j.plan.Title
	return j
}

func (a *Agent) unknownTool(name string) error {
	examples := make([]string, len(a.Tools))
	for i, t := range a.Tools {
		examples[i] = t.Example()
	}
	return fmt.Errorf("there is no tool %.60q. The tools are:\n%s", name, strings.Join(examples, "\n"))
}

// start runs j in the background. Its events wait for finish, so that they
// come in the order of the calls.
func (a *Agent) start(ctx context.Context, j *job) {
	j.events = make(chan chat.Event, 8)
	go func() {
		defer close(j.events)
		a.run(ctx, j, func(e chat.Event) {
			if !chat.Transient(e) || len(j.events) < cap(j.events)/2 {
				j.events <- e
			}
		})
	}()
}

func (a *Agent) run(ctx context.Context, j *job, emit func(chat.Event)) {
	switch {
	case ctx.Err() != nil:
		j.result = chat.Failure(errNotRun)
	case a.Gate == nil:
		j.result = j.plan.Do(ctx, chat.Grant{Risk: chat.High})
	default:
		j.result, j.err = a.Gate.Run(ctx, j.ID, j.plan, emit)
	}
}

// gateAllowance is the room, in tokens, for what a gate adds to a result.
const gateAllowance = 150

// finish runs j or waits for it, and adds its result to the history.
func (a *Agent) finish(ctx context.Context, j *job, budget int) {
	a.emit(j.ToolCall)
	if j.events != nil {
		for e := range j.events {
			a.emit(e)
		}
	} else if j.plan != nil {
		a.run(ctx, j, a.emit)
	}
	m := chat.Message{Role: chat.RoleTool, CallID: j.ID, Text: j.result.Text, Views: j.result.Views}
	if blank(m.Text) {
		m.Text = "(no output)" // small models fall silent after an empty result
	}
	m = a.shorten(m, budget+gateAllowance)
	a.add(m)
	a.emit(chat.ToolResult{ID: j.ID, Name: j.Name, OK: !j.result.Failed, Output: m.Text, Summary: j.result.Summary})
}
