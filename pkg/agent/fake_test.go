package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"minion/pkg/chat"
)

// A fake is a scripted model that checks every history that it is sent.
type fake struct {
	t         *testing.T
	window    int
	hidden    bool // it does not tell its window
	scale     int  // its tokens for each estimated one
	script    []chat.Reply
	then      func(chat.Request) (chat.Reply, error)
	requests  []chat.Request
	overflows int
	events    []chat.Event
}

func (f *fake) Window() int {
	if f.hidden {
		return 0
	}
	return f.window
}

func (f *fake) Complete(ctx context.Context, req chat.Request, _ func(chat.Event)) (reply chat.Reply, err error) {
	if ctx.Err() != nil {
		return reply, ctx.Err()
	}
	checkPairs(f.t, req.Messages)
	size := (estimate(req.Messages) + estimateSpecs(req.Tools)) * cmp.Or(f.scale, 1)
	if size >= f.window {
		f.overflows++
		return reply, &chat.OverflowError{Prompt: size, Err: errors.New("too long")}
	}
	req.Messages = slices.Clone(req.Messages)
	f.requests = append(f.requests, req)
	switch {
	case len(f.script) > 0:
		reply, f.script = f.script[0], f.script[1:]
	case f.then != nil:
		reply, err = f.then(req)
	default:
		f.t.Fatalf("request %d is past the script", len(f.requests))
	}
	reply.Message.Calls = slices.Clone(reply.Message.Calls)
	for i := range reply.Message.Calls {
		reply.Message.Calls[i].ID = fmt.Sprintf("c%d-%d", len(f.requests), i)
	}
	reply.Usage = chat.Usage{Input: 10, CacheRead: size - 10}
	return reply, err
}

// checkPairs fails unless every call is followed by its result, and nothing else is a result.
func checkPairs(t *testing.T, messages []chat.Message) {
	t.Helper()
	var open []chat.Call
	for i, m := range messages {
		switch {
		case (m.Role == chat.RoleSystem) != (i == 0):
			t.Fatalf("message %d has the role %s", i, m.Role)
		case m.Role == chat.RoleTool && (len(open) == 0 || open[0].ID != m.CallID):
			t.Fatalf("message %d answers no call", i)
		case m.Role == chat.RoleTool:
			open = open[1:]
		case len(open) > 0:
			t.Fatalf("message %d comes before the result of %s", i, open[0].ID)
		case blank(m.Text) && len(m.Calls) == 0:
			t.Fatalf("message %d is empty", i)
		default:
			open = m.Calls
		}
	}
	if len(open) > 0 {
		t.Fatalf("%s has no result", open[0].ID)
	}
}

func extends(later, earlier chat.Request) bool {
	n := len(earlier.Messages)
	return len(later.Messages) >= n && reflect.DeepEqual(later.Messages[:n], earlier.Messages) && reflect.DeepEqual(later.Tools, earlier.Tools)
}

// misses returns how many requests did not extend the one before.
func (f *fake) misses() (n int) {
	for i := 1; i < len(f.requests); i++ {
		if !extends(f.requests[i], f.requests[i-1]) {
			n++
		}
	}
	return n
}

func (f *fake) last() chat.Request { return f.requests[len(f.requests)-1] }

func (f *fake) notices() string {
	var text string
	for _, e := range f.events {
		if n, ok := e.(chat.Notice); ok {
			text += n.Text + "\n"
		}
	}
	return text
}

func newest(req chat.Request) string { return req.Messages[len(req.Messages)-1].Text }

func whole(req chat.Request) string {
	var b strings.Builder
	for _, m := range req.Messages {
		b.WriteString(m.Text + "\n")
	}
	return b.String()
}

func say(text string) chat.Reply { return chat.Reply{Message: chat.Message{Text: text}} }

// echo returns a reply that calls the echo tool once for each text.
func echo(texts ...string) (reply chat.Reply) {
	for _, text := range texts {
		reply.Message.Calls = append(reply.Message.Calls, chat.Call{Name: "echo", Args: `{"text":` + chat.Quote(text) + `}`})
	}
	return reply
}

// fill returns a reply that calls for a result as large as the budget allows.
func fill(n int) chat.Reply {
	return chat.Reply{Message: chat.Message{Calls: []chat.Call{{Name: "fill", Args: fmt.Sprintf(`{"text":"%d"}`, n)}}}}
}

func words(n int) string { return strings.Repeat("some plain words\n", n/4) }

func textTool(name string, result func(chat.Input) string) *chat.Tool {
	return &chat.Tool{
		Name: name, Params: []chat.Param{{Name: "text", Type: chat.String, Required: true}},
		Plan: func(_ context.Context, in chat.Input) (*chat.Plan, error) {
			return &chat.Plan{Title: in.Args.String("text"), Run: func(context.Context, chat.Grant) (chat.Result, error) {
				return chat.Result{Text: result(in), Views: []chat.View{{Path: "/a"}}}, nil
			}}, nil
		},
	}
}

func setup(t *testing.T, script ...chat.Reply) (*Agent, *fake) {
	f := &fake{t: t, window: 32768, script: script}
	a := New(f, "system",
		textTool("echo", func(in chat.Input) string { return in.Args.String("text") }),
		textTool("fill", func(in chat.Input) string { return chat.Head(words(2*in.Budget), in.Budget) }))
	a.Emit = func(e chat.Event) { f.events = append(f.events, e) }
	return a, f
}

func mustRun(t *testing.T, a *Agent, prompt, want string) {
	t.Helper()
	if got, err := a.Run(t.Context(), prompt); got != want || err != nil {
		t.Fatalf("Run = %q, %v; want %q", got, err, want)
	}
}

// A gate is a Gate made of functions.
type gate struct {
	harmless bool
	run      func(ctx context.Context, p *chat.Plan) error
}

func (g gate) Harmless(*chat.Plan) bool { return g.harmless }

func (gate) Mask(text string) string { return text }

func (g gate) Run(ctx context.Context, id string, p *chat.Plan, emit func(chat.Event)) (chat.Result, error) {
	emit(chat.Approval{ID: id})
	if err := g.run(ctx, p); err != nil {
		return chat.Failure(err), err
	}
	return p.Do(ctx, chat.Grant{}), nil
}
