// Package agent runs the loop at the heart of minion: ask the model, run the
// tools that it calls, and repeat until it answers.
//
// The history only grows, so each request extends the one before and a
// server's prefix cache stays valid. Compaction is the one exception.
// The package knows nothing of terminals, disks or HTTP.
package agent

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"minion/pkg/chat"
)

// ErrLimit is wrapped by the error of a turn that the agent gave up on: at the
// step limit, in a loop, or with a model that gives nothing usable.
var ErrLimit = errors.New("gave up")

// An Agent holds one conversation. It is not safe for concurrent use.
// Its hooks may be nil.
type Agent struct {
	Model  chat.Model
	Tools  []*chat.Tool
	Specs  []chat.Spec // the tools as the model is shown them
	Gate   Gate        // with none, every call runs unasked and unconfined
	Limits Limits

	// Messages is the history. To change it, call Load.
	Messages []chat.Message
	// Notes wait to ride along with the next prompt.
	Notes []string

	Emit    func(chat.Event)
	Save    func() error                               // called whenever Messages has changed; an error ends the turn
	Steer   func() []string                            // takes what the user has said since the last step
	Verify  func(context.Context) (string, error)      // judges an answer; a complaint sends the model back to work
	Changed func() []string                            // lists the files changed so far, which compaction keeps
	Stash   func(text string) (path string, err error) // stores a text that is too long for the window

	meter   meter
	unsaved error
}

// Limits bound a turn.
type Limits struct {
	Steps            int // requests for one prompt
	ReplyTokens      int // 0 leaves it to the server
	FinalTokens      int // for an answer that is demanded of a stalled model
	ResultTokens     int // for one tool result; 0 leaves it to the window
	ReasoningChars   int // see chat.Request.ReasoningLimit
	EmptyRetries     int
	ReasoningRetries int
	MalformedRetries int // also for replies that were cut off
	CompactPercent   int // of the window; with 0, only an overflow compacts
}

// New returns an agent with the given system prompt and tools.
func New(model chat.Model, system string, tools ...*chat.Tool) *Agent {
	return &Agent{
		Model:    model,
		Tools:    tools,
		Specs:    chat.Specs(tools),
		Messages: []chat.Message{{Role: chat.RoleSystem, Text: system}},
		Limits: Limits{
			Steps: 200, FinalTokens: 2048, CompactPercent: 85,
			EmptyRetries: 3, ReasoningRetries: 1, MalformedRetries: 2,
		},
	}
}

// Run takes one turn: it works on prompt until the model answers. With an
// error it returns whatever part of an answer there is. However the turn
// ends, every call in the history has its result and Run can be called again.
// The views are of the files that prompt quotes.
func (a *Agent) Run(ctx context.Context, prompt string, views ...chat.View) (answer string, err error) {
	a.unsaved = nil
	a.hear(prompt, views...)
	return a.loop(ctx, &turn{})
}

func (a *Agent) loop(ctx context.Context, t *turn) (string, error) {
	for range a.Limits.Steps {
		if a.Steer != nil {
			for _, line := range a.Steer() {
				a.hear(line)
			}
		}
		done, err := a.step(ctx, t)
		if ctx.Err() != nil && !done {
			err = context.Cause(ctx)
		}
		if err == nil {
			err = a.unsaved
		}
		if done || err != nil {
			return t.answer, err
		}
	}
	return "", fmt.Errorf("%w at the limit of %d steps; raise it with --max-steps", ErrLimit, a.Limits.Steps)
}

// step makes one request and acts on the reply.
func (a *Agent) step(ctx context.Context, t *turn) (done bool, err error) {
	reply, err := a.ask(ctx, t)
	if errors.As(err, new(*chat.GarbledError)) {
		reply.Fault, err = err, nil
	}
	if err != nil {
		t.answer += reply.Message.Text
		a.keepUnfinished(reply.Message)
		return false, err
	}
	if t.forced && len(reply.Message.Calls) > 0 {
		reply.Message = chat.Message{} // not every server honours NoCalls
	}
	if trouble := a.diagnose(reply); trouble != nil {
		return false, a.nudge(t, reply, trouble)
	}
	a.keep(reply.Message)
	if len(reply.Message.Calls) > 0 {
		return false, a.work(ctx, t, reply)
	}
	t.answer += reply.Message.Text
	if a.Verify == nil {
		return true, nil
	}
	complaint, err := a.Verify(ctx)
	if complaint == "" || err != nil {
		return err == nil, err
	}
	*t = turn{}
	a.add(note(complaint))
	return false, nil
}

// ask sends the history, compacting it first if it has grown too large, and
// again each time that the server finds it so.
func (a *Agent) ask(ctx context.Context, t *turn) (chat.Reply, error) {
	if a.unsaved != nil {
		return chat.Reply{}, a.unsaved
	}
	if err := a.makeRoom(ctx); err != nil {
		return chat.Reply{}, err
	}
	for overflows := 0; ; overflows++ {
		req := a.Request()
		req.Unstick = t.stuck
		if t.forced {
			req.NoCalls, req.MaxTokens = true, a.Limits.FinalTokens
		}
		reply, err := a.Model.Complete(ctx, req, a.emit)
		if err == nil {
			a.meter.correct(a.Specs, a.Messages, reply.Usage.Prompt())
		}
		a.announce(reply.Message)
		a.account(reply.Usage, err)
		overflow, ok := errors.AsType[*chat.OverflowError](err)
		if !ok {
			return reply, err
		}
		if err := a.relieve(ctx, overflow, overflows); err != nil {
			return chat.Reply{}, err
		}
	}
}

// Request returns the request that the history makes as it stands.
func (a *Agent) Request() chat.Request {
	return chat.Request{
		Messages:       a.Messages,
		Tools:          a.Specs,
		Known:          func(name string) bool { return chat.Find(a.Tools, name) != nil },
		Estimate:       a.Size(),
		MaxTokens:      a.Limits.ReplyTokens,
		ReasoningLimit: a.Limits.ReasoningChars,
	}
}

// Load replaces the history. If its size in tokens is not known, size is 0.
func (a *Agent) Load(messages []chat.Message, size int) {
	a.Messages, a.meter = messages, meter{}
	if size > 0 {
		a.meter.correct(a.Specs, messages, size)
	}
}

// hear adds what the user said, after the notes that were waiting.
func (a *Agent) hear(prompt string, views ...chat.View) {
	a.emit(chat.User{Text: prompt})
	var notes strings.Builder
	for _, n := range a.Notes {
		notes.WriteString(bracket(n) + "\n")
	}
	a.Notes = nil
	if fitted := a.Fit(prompt, ""); fitted != prompt {
		prompt, views = fitted, nil
	}
	a.add(chat.Message{Role: chat.RoleUser, Text: a.Fit(notes.String(), prompt) + prompt, Views: views})
}

// announce emits what a reply said.
func (a *Agent) announce(m chat.Message) {
	if !blank(m.Reasoning) {
		a.emit(chat.Reasoning{Text: m.Reasoning})
	}
	if !blank(m.Text) {
		a.emit(chat.Assistant{Text: m.Text})
	}
}

// account emits what a request cost. One that failed counts only if the server gave figures.
func (a *Agent) account(u chat.Usage, err error) {
	if err != nil && u.Prompt() == 0 {
		return
	}
	u.Requests = 1
	if u.Context == 0 {
		u.Context = a.Size() + u.Output + u.Reasoning
	}
	a.emit(u)
}

// keep adds a reply to the history, unless it is empty, which templates refuse.
func (a *Agent) keep(m chat.Message) {
	if m.Role = chat.RoleAssistant; !blank(m.Text) || len(m.Calls) > 0 {
		a.add(m)
	}
}

// keepUnfinished keeps the start of a reply, marked so that neither the model
// nor a reader of the session takes it for the whole.
func (a *Agent) keepUnfinished(m chat.Message) {
	if !blank(m.Text) {
		a.keep(chat.Message{Text: m.Text + "\n[cut off]", Reasoning: m.Reasoning})
	}
}

func (a *Agent) add(m chat.Message) {
	a.Messages = append(a.Messages, m)
	a.save()
}

func (a *Agent) save() {
	if a.Save != nil && a.unsaved == nil {
		a.unsaved = a.Save()
	}
}

func (a *Agent) emit(e chat.Event) {
	if a.Emit != nil {
		a.Emit(e)
	}
}

func (a *Agent) notify(format string, args ...any) {
	a.emit(chat.Notice{Text: fmt.Sprintf(format, args...)})
}

// note returns a message from minion to the model.
func note(text string) chat.Message {
	return chat.Message{Role: chat.RoleUser, Text: bracket(text), Note: true}
}

func bracket(text string) string { return "[" + text + "]" }

func blank(s string) bool { return strings.TrimSpace(s) == "" }
