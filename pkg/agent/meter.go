package agent

import (
	"fmt"
	"slices"
	"strings"

	"minion/pkg/chat"
)

const (
	assumedWindow = 32768 // for budgets, while the real one is unknown
	messageTokens = 5     // what a template adds to a message or a call
	templateSlack = 300   // what a template may add to a list of tools
	maxScale      = 5     // a byte for a token, the worst that tokenizers do
	minBudget     = 100
	maxBudget     = 12000
)

// A meter knows the size of the history: the server's own count as far as the
// server has seen it, and an estimate for the rest.
type meter struct {
	messages int     // how many the next two cover
	estimate int     // by chat.Tokens
	tokens   int     // by the server
	excess   float64 // by how much the server's tokenizer exceeds the estimate: 0.2 is a fifth
}

func (m *meter) scaled(estimate int) int   { return int(float64(estimate) * (1 + m.excess)) }
func (m *meter) unscaled(tokens int) int   { return int(float64(tokens) / (1 + m.excess)) }
func (m *meter) of(ms ...chat.Message) int { return m.scaled(estimate(ms)) }

// unseen estimates the part of a prompt that m does not cover yet.
func (m *meter) unseen(specs []chat.Spec, history []chat.Message) int {
	n := estimate(history[m.messages:])
	if m.messages == 0 {
		n += estimateSpecs(specs)
	}
	return n
}

// correct takes the server's count of the history. A count that is missing or
// far too low, as from a server that cuts prompts silently, is not believed.
func (m *meter) correct(specs []chat.Spec, history []chat.Message, counted int) {
	unseen := m.unseen(specs, history)
	m.messages, m.estimate = len(history), m.estimate+unseen
	if counted < m.estimate/3 {
		m.tokens += m.scaled(unseen)
		return
	}
	m.tokens = counted
	m.excess = min(max(float64(counted-templateSlack)/float64(m.estimate), 1), maxScale) - 1
}

func estimate(messages []chat.Message) (tokens int) {
	for _, m := range messages {
		tokens += messageTokens + chat.Tokens(m.Text) + chat.Tokens(m.Reasoning)
		for _, c := range m.Calls {
			tokens += 2*messageTokens + chat.Tokens(c.Name) + chat.Tokens(c.Args)
		}
	}
	return tokens
}

func estimateSpecs(specs []chat.Spec) (tokens int) {
	for _, s := range specs {
		tokens += 3*messageTokens + chat.Tokens(s.Name+s.Description+string(s.Parameters))
	}
	return tokens
}

// Size returns the tokens that the history would take as a prompt.
func (a *Agent) Size() int {
	return a.meter.tokens + a.meter.scaled(a.meter.unseen(a.Specs, a.Messages))
}

// A Share is one part of the context.
type Share struct {
	Name   string
	Tokens int
}

// Shares splits Size by what the tokens are spent on, largest first.
func (a *Agent) Shares() []Share {
	names := map[chat.Role]string{chat.RoleSystem: "system prompt", chat.RoleUser: "prompts", chat.RoleAssistant: "replies and calls"}
	parts := map[string]int{"tool schemas": estimateSpecs(a.Specs)}
	called := map[string]string{}
	for _, m := range a.Messages {
		for _, c := range m.Calls {
			called[c.ID] = c.Name
		}
		name := names[m.Role]
		if m.Role == chat.RoleTool {
			name = called[m.CallID] + " results"
		} else if m.Note {
			name = "notes and summaries"
		}
		reasoning := chat.Tokens(m.Reasoning)
		parts["reasoning"] += reasoning
		parts[name] += estimate([]chat.Message{m}) - reasoning
	}
	size, total := a.Size(), estimateSpecs(a.Specs)+estimate(a.Messages)
	var shares []Share
	for name, n := range parts {
		if n > 0 {
			shares = append(shares, Share{name, n * size / total})
		}
	}
	slices.SortFunc(shares, func(x, y Share) int {
		if x.Tokens != y.Tokens {
			return y.Tokens - x.Tokens
		}
		return strings.Compare(x.Name, y.Name)
	})
	return shares
}

func (a *Agent) window() int {
	if w := a.Model.Window(); w > 0 {
		return w
	}
	return assumedWindow
}

// Budget returns the Input that a call on its own would get now.
func (a *Agent) Budget() chat.Input { return a.budget(1) }

// budget shares the room that is left between n results. A nearly full window
// is about to be compacted, so it does not squeeze them down to nothing.
func (a *Agent) budget(n int) chat.Input {
	window := a.window()
	room := window * 2 / 5
	if a.Model.Window() > 0 {
		room = min(room, max(window*9/10-a.Size(), window/12))
	}
	budget := min(a.meter.unscaled(min(window/6, room/n)), maxBudget)
	if a.Limits.ResultTokens > 0 {
		budget = min(budget, a.Limits.ResultTokens)
	}
	budget = max(budget, minBudget)
	return chat.Input{Budget: budget, Digest: min(budget, max(window*29/1000, 500), 1500)}
}

// Fit returns text if it takes at most half of the window. Otherwise it
// stashes the text and returns an excerpt that says where the whole is.
func (a *Agent) Fit(text string) string {
	if whole := a.meter.unscaled(a.window() / 2); len(chat.Head(text, whole)) == len(text) {
		return text
	}
	return a.excerpt(text, a.meter.unscaled(min(a.window()/8, 2000)))
}

// shorten returns m with its text cut to about the given estimate.
func (a *Agent) shorten(m chat.Message, tokens int) chat.Message {
	if len(m.Text) > tokens && len(chat.Head(m.Text, tokens)) < len(m.Text) {
		m.Text, m.Views = a.excerpt(m.Text, tokens), nil
	}
	return m
}

// excerpt returns the start and end of a text that is longer than tokens.
func (a *Agent) excerpt(text string, tokens int) string {
	const markerTokens = 40
	head := chat.Head(text, max(tokens-markerTokens, 0)*3/4)
	tail := strings.ToValidUTF8(text[max(len(head), len(text)-len(head)/3):], "")
	if i := strings.LastIndexByte(head, '\n'); i > len(head)/2 {
		head = head[:i]
	}
	if i := strings.IndexByte(tail, '\n'); i < len(tail)/2 {
		tail = tail[i+1:]
	}
	marker := fmt.Sprintf("cut: %d lines in all", strings.Count(strings.TrimSuffix(text, "\n"), "\n")+1)
	if a.Stash != nil {
		if path, err := a.Stash(text); err != nil {
			a.notify("a long text was cut, and the whole could not be kept: %v", err)
		} else {
			marker += "; read or search the whole text in " + path
		}
	}
	return head + "\n" + bracket(marker) + "\n" + tail
}
