package backend

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"time"

	"minion/pkg/chat"
	"minion/pkg/config"
)

const (
	firstWait   = 500 * time.Millisecond // doubles with each retry
	longestWait = 30 * time.Second
	maxWait     = 5 * time.Minute // the longest Retry-After that is waited for
	loadingWait = time.Second
	maxLoading  = 15 * time.Minute
)

// An outcome is what one request came to.
type outcome struct {
	chat.Reply
	form         form
	optional     []string // the request's fields that a server could do without
	thought      int      // tokens of reasoning in the request
	openThink    bool
	unsure       bool // the stream ended without saying why
	silent       bool // it held neither a token nor a count
	cacheCounted bool // the server said how much of the prompt it had cached
}

// Complete implements [chat.Model].
func (c *Client) Complete(ctx context.Context, req chat.Request, emit func(chat.Event)) (chat.Reply, error) {
	defer c.begin()()
	r := retrier{c: c, emit: emit}
	for {
		emit(chat.Progress{Activity: "waiting"})
		out, err := c.attempt(ctx, req, emit)
		if ctx.Err() != nil && err != nil {
			return out.Reply, ctx.Err()
		}
		if err == nil {
			if c.catchUp(ctx, out, emit) && len(req.Tools) > 0 && out.Message.Calls == nil {
				emit(chat.Notice{Text: "the server left the tools out of the prompt" + discarding(out)})
				continue
			}
			return c.review(req, out, emit)
		}
		c.link.record("error", []byte(err.Error()))
		if e, ok := errors.AsType[*serverError](err); ok {
			if notice := c.learn(e, out.form, out.optional); notice != "" {
				c.sayOnce(emit, notice+discarding(out))
				continue
			}
			if c.makeRoom(e, out.form, &req) {
				continue
			}
		}
		if err := r.wait(ctx, err, out); err != nil {
			return out.Reply, err
		}
	}
}

func (c *Client) attempt(ctx context.Context, req chat.Request, emit func(chat.Event)) (outcome, error) {
	if err := c.await(ctx); err != nil {
		return outcome{form: c.form()}, err
	}
	f := c.form()
	if f.TextCalls && !c.wasText && len(req.Tools) > 0 {
		c.mu.Lock()
		c.opts.Quirks.TextCalls = true
		c.mu.Unlock()
		c.sayOnce(emit, textNotice(f.server.kind))
	}
	return c.exchange(ctx, f, req, emit)
}

// exchange sends one request and reads its reply.
func (c *Client) exchange(ctx context.Context, f form, req chat.Request, emit func(chat.Event)) (outcome, error) {
	c.historyMu.Lock()
	body, optional, err := f.encode(req, &c.history)
	out := outcome{form: f, optional: optional, thought: c.history.thought}
	c.historyMu.Unlock()
	if err != nil {
		return out, fmt.Errorf("cannot encode the request: %w", err)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	c.link.record("req", body)
	s := newStream(req, f.OpenThink && f.opts.Think != config.Off, emit)
	resp, err := c.link.api(ctx, "/chat/completions", body, f.header())
	if err != nil {
		return out, err
	}
	defer resp.Body.Close()
	err = s.read(resp.Body, func(event []byte) { c.link.record("resp", event) })
	if e, ok := errors.AsType[*serverError](err); ok {
		e.message = c.link.hide(e.message)
	}
	if s.done && !resp.Close { // a connection can be used again only once its body is read
		defer time.AfterFunc(20*time.Millisecond, cancel).Stop()
		_, _ = io.CopyN(io.Discard, resp.Body, maxErrorBytes)
	}
	out.Reply, out.openThink = s.reply(err != nil)
	out.cacheCounted = s.timings != nil || s.usage != nil && cmp.Or(s.usage.In.Cached, s.usage.CacheHit) != nil
	out.unsure, out.silent = s.done && s.finish == "", s.size == 0 && s.usage == nil
	return out, err
}

// catchUp learns what shows only once the model has been loaded and has
// replied. It reports whether the request should have used the text protocol.
func (c *Client) catchUp(ctx context.Context, out outcome, emit func(chat.Event)) bool {
	c.mu.Lock()
	c.opts.Quirks.OpenThink = out.openThink
	before := c.warnings()
	c.mu.Unlock()
	c.refresh(ctx)
	for _, warning := range c.Known().Warnings {
		if !slices.Contains(before, warning) {
			c.sayOnce(emit, warning)
		}
	}
	return c.form().TextCalls && !out.form.TextCalls
}

// review voices doubts about a reply, and refuses one that the model gave
// without having seen the whole prompt.
func (c *Client) review(req chat.Request, out outcome, emit func(chat.Event)) (chat.Reply, error) {
	if out.unsure && out.Message.Text != "" && out.Message.Calls == nil {
		emit(chat.Notice{Text: "the server did not say why the reply ended; it may be incomplete"})
	}

	// Templates may leave out reasoning, so it does not count as sent.
	sent, read := req.Estimate-out.thought, out.Usage.Prompt()
	if out.silent && out.form.server.kind == lmStudio { // one of its ways of refusing a long prompt
		read = 0
	}
	f := c.form()
	k := f.server.kind
	switch {
	case k.cuts && wasCut(sent, read, cmp.Or(f.server.window, f.window)):
		c.mu.Lock()
		c.limit = f.server.window
		c.mu.Unlock()
		err := fmt.Errorf("%s cut the prompt from about %d tokens to %d; %s", k.name, sent, read, k.raise)
		emit(chat.Notice{Text: err.Error() + discarding(out)})
		return chat.Reply{Usage: out.Usage}, &chat.OverflowError{Err: err}
	case sent > smallWindow/2 && read < sent/2 && !out.silent:
		c.sayOnce(emit, "the server counts less than half of the prompt's tokens, and may be cutting it; set its true window with --context")
	}
	return out.Reply, nil
}

// wasCut reports whether a prompt of about sent tokens, of which a server has
// read some, was too long for it. The window may be unknown.
func wasCut(sent, read, window int) bool {
	full := window > 0 && read < sent && (read >= window || sent > window*9/8)
	return full || sent > cmp.Or(window, smallWindow)*3/4 && read < sent*3/4
}

// makeRoom learns the window from an overflow. If only the reply's allowance
// was too large, it lowers that and reports true.
func (c *Client) makeRoom(e *serverError, f form, req *chat.Request) bool {
	if !e.overflow() || e.garbled() {
		return false
	}
	window, prompt := e.sizes()
	if window > 0 {
		c.mu.Lock()
		c.limit = window
		c.mu.Unlock()
	}
	room := window - cmp.Or(prompt, req.Estimate)
	if req.MaxTokens == 0 || room < minRoom || !e.says("completion", "output", "max_tokens", "max_new_tokens") {
		return false
	}
	if prompt == 0 || room >= f.maxTokens(*req) {
		room = 0 // only the server knows what is left
	}
	req.MaxTokens = room
	return true
}

func discarding(out outcome) string {
	if out.Message.Text == "" && out.Message.Reasoning == "" {
		return ""
	}
	return "; the reply so far is discarded"
}

// A retrier spaces out the attempts at one request.
type retrier struct {
	c       *Client
	emit    func(chat.Event)
	retries int
	cause   string // of the last retry
	loading time.Duration
}

// wait returns nil once it is time to try again after err, or else the error
// to give up with.
func (r *retrier) wait(ctx context.Context, err error, out outcome) error {
	allowed := 0
	delay := min(firstWait<<min(r.retries, 10), longestWait)
	delay += rand.N(delay / 4) // minions that failed together do not come back together
	if e, ok := errors.AsType[*networkError](err); ok && e.passes() {
		allowed = out.form.opts.Retries
	}
	if e, ok := errors.AsType[*serverError](err); ok {
		if e.loading() && r.loading < maxLoading {
			if r.loading == 0 {
				r.emit(chat.Notice{Text: "the server is loading the model; waiting for it"})
			}
			r.loading += loadingWait
			return r.pause(ctx, loadingWait)
		}
		if e.wait <= maxWait && !e.garbled() && (!e.overflow() || e.crowded() && out.form.server.kind == llamaCpp) {
			allowed = e.retries(out.form.opts.Retries)
		}
		delay = max(delay, e.wait)
	}
	if err = r.c.explain(err); r.retries >= allowed {
		return err
	}
	r.retries++
	cause := err.Error()
	if cause == r.cause {
		cause = "the same again"
	}
	r.cause = err.Error()
	r.emit(chat.Notice{Text: fmt.Sprintf("%s%s; retry %d of %d in %v", cause, discarding(out), r.retries, allowed, delay.Round(100*time.Millisecond))})
	return r.pause(ctx, delay)
}

func (r *retrier) pause(ctx context.Context, d time.Duration) error {
	r.emit(chat.Progress{Activity: "retrying", Until: time.Now().Add(d)})
	return r.c.sleep(ctx, d)
}
