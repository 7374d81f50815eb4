// Package backend is a client for the Chat Completions protocol as real
// servers speak it. It finds out what is on the other end, puts the history
// into a form that any chat template accepts, assembles the streamed reply,
// retries the failures that pass, and adapts to what a server refuses.
//
// The same history always takes the same form, so a request whose history
// extends the last one's keeps the server's prefix cache. There is no deadline
// on a reply: cancel the context to end one.
package backend

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	"minion/pkg/chat"
	"minion/pkg/config"
)

// Options are the settings of a Client that do not belong to its source.
type Options struct {
	Session       string // lets a router keep the conversation on one worker
	Retries       int    // how often a failure that may pass is retried
	Recovery      config.Recovery
	Think         config.Switch
	SendReasoning bool
	Quirks        Quirks    // what an earlier Client learnt of the same source and model
	Log           io.Writer // if not nil, gets each request and chunk as a line of JSON
}

// Info describes a server and the model in use.
type Info struct {
	Kind       string // "llama.cpp", "vLLM", "Ollama" and so on
	Model      string
	Models     []string // all that are on offer
	Window     int      // in tokens; 0 if unknown
	Loaded     bool     // the model is known to be in memory
	SelfHosted bool     // a known local server, on a private address
	Warnings   []string // what is wrong with the set-up, unless Complete has said it
}

// A Client talks to one model of one source. It implements [chat.Model], and
// is safe for concurrent use.
type Client struct {
	src      config.Source
	link     *link
	sleep    func(context.Context, time.Duration) error
	patience time.Duration
	wasText  bool // the text protocol was in use from the start, and is no news

	historyMu sync.Mutex
	history   history // of the latest request

	mu         sync.Mutex
	opts       Options
	server     server
	search     *search // the latest discovery
	refreshes  int
	limit      int             // a window that an error has revealed
	said       map[string]bool // notices that are given only once
	cancelWarm context.CancelFunc
	busy       int // calls of Complete in progress
}

var _ chat.Model = (*Client)(nil)

// New returns a Client for src, and starts to ask the server what it serves.
func New(src config.Source, o Options) *Client {
	c := &Client{src: src, opts: o, sleep: sleep, patience: patience, said: map[string]bool{}, cancelWarm: func() {}}
	c.wasText = o.Quirks.TextCalls || src.ToolCalls == "text"
	c.link = newLink(src, o.Log)
	c.server = c.assume()
	c.discover()
	return c
}

// Info waits for the server to say what it serves. A failure is not
// remembered: the next call asks again.
func (c *Client) Info(ctx context.Context) (Info, error) {
	s := c.discover()
	select {
	case <-s.done:
		return c.Known(), c.explain(s.err)
	case <-ctx.Done():
		return c.Known(), ctx.Err()
	}
}

// Known returns what is known so far. It does not block.
func (c *Client) Known() Info {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := c.server
	return Info{
		Kind: s.kind.name, Model: s.model, Models: slices.Clone(s.models), Window: c.window(),
		Loaded: s.loaded, SelfHosted: s.kind.local && c.link.private && !c.src.Hosted,
		Warnings: slices.DeleteFunc(c.warnings(), func(w string) bool { return c.said[w] }),
	}
}

// Window implements [chat.Model].
func (c *Client) Window() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.window()
}

func (c *Client) window() int {
	window := c.src.Context
	if window == 0 {
		window = c.server.window
	}
	if c.limit > 0 && (window == 0 || c.limit < window) {
		return c.limit
	}
	return window
}

// Quirks returns what the Client has learnt from the server's refusals.
func (c *Client) Quirks() Quirks {
	c.mu.Lock()
	defer c.mu.Unlock()
	q := c.opts.Quirks
	q.Dropped = slices.Clone(q.Dropped)
	return q
}

// SetThink turns the model's reasoning on or off, or leaves it to the server.
func (c *Client) SetThink(think config.Switch) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.opts.Think = think
}

// SetSession changes the name under which routers know the conversation.
func (c *Client) SetSession(id string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.opts.Session = id
}

// Warm has the server read req's prompt into its cache. It does nothing
// unless the model is self-hosted and loaded, and Complete cuts it short.
func (c *Client) Warm(ctx context.Context, req chat.Request) error {
	info, err := c.Info(ctx)
	if err != nil || !info.SelfHosted || !info.Loaded || len(req.Messages) == 0 {
		return err
	}
	warming, cancel := context.WithCancel(ctx)
	defer cancel()
	c.mu.Lock()
	if c.cancelWarm(); c.busy > 0 {
		cancel()
	}
	c.cancelWarm = cancel
	c.mu.Unlock()

	// Without a user's message, some templates refuse or leave the tools out.
	if req.Messages[len(req.Messages)-1].Role != chat.RoleUser {
		req.Messages = append(slices.Clip(req.Messages), chat.Message{Role: chat.RoleUser, Text: "."})
	}
	req.MaxTokens = 1
	for {
		f := c.form()
		if slices.Contains(f.Dropped, f.limitKey()) { // nothing would end the reply
			return nil
		}
		out, err := c.exchange(warming, f, req, func(chat.Event) {})
		if err == nil || warming.Err() != nil {
			return ctx.Err()
		}
		if e, ok := errors.AsType[*serverError](err); !ok || c.learn(e, out.form, out.optional) == "" {
			return c.explain(err)
		}
	}
}

// begin makes way for a real request, and returns what ends it.
func (c *Client) begin() (end func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.cancelWarm()
	c.busy++
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.busy--
	}
}

// sayOnce emits a notice, unless this Client has done so before.
func (c *Client) sayOnce(emit func(chat.Event), text string) {
	c.mu.Lock()
	said := c.said[text]
	c.said[text] = true
	c.mu.Unlock()
	if !said {
		emit(chat.Notice{Text: text})
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
