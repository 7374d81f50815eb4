package agent

import (
	"cmp"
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
	refused  int     // the size of the last prompt that the server found too long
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

// correct takes the server's count of the history. A count that is missing,
// absurdly high or far too low, as from a server that cuts prompts silently,
// is not believed.
func (m *meter) correct(specs []chat.Spec, history []chat.Message, counted int) {
	unseen := m.unseen(specs, history)
	m.messages, m.estimate = len(history), m.estimate+unseen
	if counted < m.estimate/3 || counted > m.estimate*maxScale+assumedWindow {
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

// knownWindow returns the model's window, or else the bound that an overflow
// has put on it, or else 0.
func (a *Agent) knownWindow() int { return cmp.Or(a.Model.Window(), a.meter.refused) }

func (a *Agent) window() int { return cmp.Or(a.knownWindow(), assumedWindow) }

// Budget returns the Input that a call on its own would get now.
func (a *Agent) Budget() chat.Input { return a.budget(1) }

// budget shares the room that is left between n results. A nearly full window
// is about to be compacted, so it does not squeeze them down to nothing.
func (a *Agent) budget(n int) chat.Input {
	window := a.window()
	room := window * 2 / 5
	if a.knownWindow() > 0 {
		room = min(room, max(window*9/10-a.Size(), window/12))
	}
	budget := min(a.meter.unscaled(min(window/6, room/n)), maxBudget)
	if a.Limits.ResultTokens > 0 {
		budget = min(budget, a.Limits.ResultTokens)
	}
	budget = max(budget, minBudget)
	return chat.Input{Budget: budget, Digest: min(budget, max(window*29/1000, 500), 1500)}
}
