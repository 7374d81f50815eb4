package backend

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"minion/pkg/chat"
)

// A Finding is the result of one of Doctor's checks.
type Finding struct {
	OK    bool
	Topic string // server, model, window, tools or cache
	Text  string
	Fix   string // what to change, if anything
}

// Doctor checks the source with two short requests. It runs no tool, and
// stops at a failure that the later checks would only repeat.
func (c *Client) Doctor(ctx context.Context, tools []chat.Spec) []Finding {
	info, err := c.Info(ctx)
	_, choice := errors.AsType[*ModelChoiceError](err)
	if err != nil && !choice && !errors.Is(err, errNoModel) {
		return []Finding{failure("server", err)}
	}
	findings := []Finding{{OK: true, Topic: "server", Text: info.Kind + " at " + c.link.String()}}
	if err != nil {
		return append(findings, failure("model", err))
	}
	req := chat.Request{Tools: tools, MaxTokens: 1024, Messages: []chat.Message{
		{Role: chat.RoleSystem, Text: "You are a coding agent. Use the tools to do what the user asks."},
		{Role: chat.RoleUser, Text: "List the files in the directory src."},
	}}
	first, err := c.Complete(ctx, req, func(chat.Event) {})
	if _, garbled := errors.AsType[*chat.GarbledError](err); garbled {
		first.Fault = err
	} else if err != nil {
		return append(findings, failure("model", err))
	}
	findings = append(findings, Finding{OK: true, Topic: "model", Text: info.Model}, c.checkWindow(), c.checkCalls(first))

	req.MaxTokens, req.Messages = 1, append(req.Messages, first.Message)
	for _, call := range first.Message.Calls {
		req.Messages = append(req.Messages, chat.Message{Role: chat.RoleTool, CallID: call.ID, Text: "main.go"})
	}
	second, err := c.exchange(ctx, c.form(), req, func(chat.Event) {})
	if err != nil {
		return append(findings, failure("cache", c.explain(err)))
	}
	return append(findings, checkCache(first.Usage, second))
}

// failure splits an error into its cause and the next step.
func failure(topic string, err error) Finding {
	text := err.Error()
	if i := strings.LastIndex(text, "; "); i >= 0 {
		return Finding{Topic: topic, Text: text[:i], Fix: text[i+2:]}
	}
	return Finding{Topic: topic, Text: text}
}

func (c *Client) checkWindow() Finding {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch warnings := c.warnings(); {
	case len(warnings) > 0:
		return failure("window", errors.New(warnings[0]))
	case c.window() == 0:
		return Finding{Topic: "window", Text: "the server does not tell it", Fix: "set it with --context, or the source's context"}
	default:
		return Finding{OK: true, Topic: "window", Text: fmt.Sprintf("%d tokens", c.window())}
	}
}

func (c *Client) checkCalls(reply chat.Reply) Finding {
	f := c.form()
	finding := Finding{OK: len(reply.Message.Calls) > 0, Topic: "tools", Text: "native calls"}
	if f.TextCalls {
		finding.Text = "calls written as text"
		if f.server.kind.tools != "" {
			finding.Fix = "for native calls, " + f.server.kind.tools
		}
	}
	switch {
	case finding.OK:
		return finding
	case reply.Fault != nil:
		finding.Text += ", but the model's was malformed: " + reply.Fault.Error()
	default:
		finding.Text += ", but the model made none when asked to list a folder"
	}
	finding.Fix = "use a model that is trained for tools"
	if !f.TextCalls {
		finding.Fix += `, or try tool_calls = "text" for this source`
	}
	return finding
}

func checkCache(first chat.Usage, second outcome) Finding {
	const hostedMinimum = 1024 // tokens, below which paid services cache nothing
	u, k := second.Usage, second.form.server.kind
	finding := Finding{OK: true, Topic: "cache", Text: fmt.Sprintf("%d of a second request's %d tokens came from it", u.CacheRead, u.Prompt())}
	switch {
	case u.CacheRead*2 >= first.Prompt() && u.CacheRead > 0:
	case !second.cacheCounted:
		finding.Text = fmt.Sprintf("the server does not report it; the first token took %v, then %v",
			first.FirstToken.Round(time.Millisecond), u.FirstToken.Round(time.Millisecond))
		finding.Fix = k.cacheReport
	case k.host != "" && first.Prompt() < hostedMinimum:
		finding.Text = "not tested, as this service caches only longer prompts"
	default:
		finding.OK, finding.Fix = false, "turn on the server's prefix cache, and keep each session on one worker"
	}
	return finding
}
