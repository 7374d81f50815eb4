package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"minion/pkg/chat"
)

// ErrNothingToCompact is returned by Compact and Prune for a short history.
var ErrNothingToCompact = errors.New("nothing to compact yet")

const (
	maxOverflows = 4 // compactions for one request
	keptRequests = 3 // the newest of the user's, beside the first
	stub         = "[old result dropped; call again if needed]"

	// folded follows each request that is kept, which would otherwise look unanswered.
	folded = "(my steps for this are in the notes below)"

	summarized = "summarized the earlier steps"
	listed     = "kept a list of the earlier steps"
)

// makeRoom compacts a history that has reached the threshold.
func (a *Agent) makeRoom(ctx context.Context) error {
	window := a.knownWindow()
	limit := window * a.Limits.CompactPercent / 100
	if limit == 0 || a.Size() < limit {
		return nil
	}
	if a.fitSystem() && a.Size() < limit {
		return nil
	}
	old, recent := a.split(limit)
	// Where little can go, compacting would spoil the cache at every step.
	if a.meter.of(a.Messages[1:]...)-a.meter.of(recent...) < limit/8 && a.Size() < window {
		return nil
	}
	return a.compact(ctx, old, recent, limit, a.Size() < window*19/20)
}

// relieve compacts a history that the server has refused, harder each time.
func (a *Agent) relieve(ctx context.Context, overflow *chat.OverflowError, earlier int) error {
	a.meter.correct(a.Specs, a.Messages, max(overflow.Prompt, a.Model.Window()))
	a.meter.refused = a.Size()
	before := estimate(a.Messages)
	if earlier < maxOverflows && !a.fitSystem() {
		limit := min(a.Size(), a.knownWindow()) * 3 / (4 + earlier)
		old, recent := a.split(limit)
		if err := a.compact(ctx, old, recent, limit, false); err != nil {
			return err
		}
	}
	if estimate(a.Messages) == before {
		a.meter.refused = 0 // a bound that nothing can meet is of no use
		return fmt.Errorf("the conversation does not fit the model's window, even compacted; give the server a larger context: %w", overflow)
	}
	return nil
}

// fitSystem shortens a system prompt that leaves no room to work, as one that
// was written for a larger window or an unknown one. It reports whether it did.
func (a *Agent) fitSystem() bool {
	window := a.window()
	if a.meter.of(a.Messages[0]) <= max(window*3/5, a.meter.scaled(2*minBudget)) {
		return false
	}
	messages := slices.Clone(a.Messages)
	messages[0] = a.shorten(messages[0], max(a.meter.unscaled(window/6), minBudget))
	a.replace(messages, "shortened the system prompt")
	return true
}

// compact brings the history well below limit, in the cheapest way that does.
// If it can wait, a server that fails costs the history nothing.
func (a *Agent) compact(ctx context.Context, old, recent []chat.Message, limit int, canWait bool) error {
	stubbed := slices.Concat(a.Messages[:1], stubs(old), recent)
	size := a.Size() - a.meter.of(a.Messages...) + a.meter.of(stubbed...)
	if fixed := a.fixed(); size <= fixed+(limit-fixed)*3/5 {
		a.replace(stubbed, "dropped old tool results")
		return nil
	}
	if !slices.ContainsFunc(old, func(m chat.Message) bool { return m.Role == chat.RoleAssistant }) {
		a.replace(slices.Concat(a.Messages[:1], a.requests(old, recent, limit), recent), "shortened the request")
		return nil
	}
	summary, err := a.summarize(ctx, len(old)+1, limit)
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err == nil:
		a.fold(old, recent, summary, limit, summarized)
	case canWait && serverFailed(err):
		a.notify("no summary for now: %v", err)
	default:
		a.notify("no summary: %v", err)
		a.fold(old, recent, a.recap(old, limit), limit, listed)
	}
	return nil
}

func isReply(m chat.Message) bool { return m.Role == chat.RoleAssistant && !m.Note }

// Compact replaces all but the latest steps with the model's summary of them.
// With an error it changes nothing.
func (a *Agent) Compact(ctx context.Context) error {
	return a.compactNow(summarized, func(old []chat.Message) (string, error) {
		return a.summarize(ctx, len(old)+1, a.window())
	})
}

// Prune is Compact with no model: a list of the steps stands for the summary.
func (a *Agent) Prune() error {
	return a.compactNow(listed, func(old []chat.Message) (string, error) {
		return a.recap(old, a.window()), nil
	})
}

func (a *Agent) compactNow(how string, summarize func(old []chat.Message) (string, error)) error {
	cut := a.stepBefore(len(a.Messages))
	if before := a.stepBefore(cut); a.Messages[before].Role == chat.RoleUser {
		cut = before
	}
	if cut < 1 || !slices.ContainsFunc(a.Messages[1:cut], isReply) {
		return ErrNothingToCompact
	}
	old, recent := a.Messages[1:cut], a.Messages[cut:]
	summary, err := summarize(old)
	if err != nil {
		return err
	}
	a.unsaved = nil
	a.fold(old, recent, summary, a.window(), how)
	return a.unsaved
}

// fixed returns the tokens that no compaction can free.
func (a *Agent) fixed() int {
	return a.meter.scaled(estimateSpecs(a.Specs)) + a.meter.of(a.Messages[0])
}

// stepBefore returns where the step that ends at end begins. A step is a
// message with the results of its calls, which are never parted from it.
func (a *Agent) stepBefore(end int) int {
	start := max(end-1, 0)
	for start > 0 && a.Messages[start].Role == chat.RoleTool {
		start--
	}
	return start
}

// split divides the history after the system message into what may be folded
// away and the latest steps, which stay. The model has not read the last
// step's results yet, so that step gets more room. To fit it, it loses its
// reasoning, and then its results are shortened.
func (a *Agent) split(limit int) (old, recent []chat.Message) {
	room := limit - a.fixed()
	cut := max(a.stepBefore(len(a.Messages)), 1)
	size := a.meter.of(a.Messages[cut:]...)
	if size > room*3/5 && cut < len(a.Messages) {
		recent = slices.Clone(a.Messages[cut:])
		recent[0].Reasoning = ""
		if a.meter.of(recent...) <= room*3/5 {
			return a.Messages[1:cut], recent
		}
		results := len(recent) - 1
		spare := a.meter.unscaled(room*3/5 - a.meter.of(recent[0]))
		if results == 0 || spare < results*minBudget {
			return a.Messages[1:], nil
		}
		for i := 1; i <= results; i++ {
			recent[i] = a.shorten(recent[i], spare/results)
		}
		return a.Messages[1:cut], recent
	}
	for start := a.stepBefore(cut); start > 0; start = a.stepBefore(cut) {
		if size += a.meter.of(a.Messages[start:cut]...); size > room/4 {
			break
		}
		cut = start
	}
	return a.Messages[1:cut], a.Messages[cut:]
}

// stubs returns the messages without their reasoning and longer results.
func stubs(messages []chat.Message) []chat.Message {
	messages = slices.Clone(messages)
	for i := range messages {
		m := &messages[i]
		m.Reasoning = ""
		if m.Role == chat.RoleTool && len(m.Text) > 3*len(stub) {
			m.Text, m.Views = stub, nil
		}
	}
	return messages
}

// fold puts the user's requests and a summary in the place of old.
func (a *Agent) fold(old, recent []chat.Message, summary string, limit int, how string) {
	text := summaryHeading + strings.TrimSpace(summary)
	if a.Changed != nil {
		if files := strings.Join(a.Changed(), ", "); files != "" {
			text += filesHeading + a.shorten(chat.Message{Text: files}, a.meter.unscaled(limit/12)).Text
		}
	}
	head := []chat.Message{a.Messages[0]}
	for _, m := range a.requests(old, recent, limit) {
		head = append(head, m, chat.Message{Role: chat.RoleAssistant, Text: folded, Note: true})
	}
	head = append(head, chat.Message{Role: chat.RoleUser, Text: text, Note: true})
	a.replace(append(head, recent...), how)
}

// requests returns the first and the newest of the user's requests in old:
// word for word, as far as a quarter of the window goes.
func (a *Agent) requests(old, recent []chat.Message, limit int) []chat.Message {
	notRequest := func(m chat.Message) bool { return !m.IsRequest() }
	asked := slices.DeleteFunc(slices.Clone(old), notRequest)
	if len(asked) == 0 {
		return nil
	}
	room := a.meter.unscaled(min(a.window()/4, limit/3))
	newer := len(slices.DeleteFunc(slices.Clone(recent), notRequest))
	first, others := asked[0], asked[1:]
	var kept []chat.Message
	for i := len(others) - 1; i >= 0 && newer+len(kept) < keptRequests; i-- {
		m, share := others[i], room-chat.Tokens(first.Text)
		if newer+len(kept) == 0 { // the task in hand
			m = a.shorten(m, max(share, room/2))
		} else if chat.Tokens(m.Text) > share {
			break
		}
		room -= chat.Tokens(m.Text)
		kept = append(kept, m)
	}
	kept = append(kept, a.shorten(first, room))
	slices.Reverse(kept)
	return kept
}

// replace makes messages the history, and says so.
func (a *Agent) replace(messages []chat.Message, how string) {
	before := a.Size()
	a.Messages, a.meter = messages, meter{excess: a.meter.excess, refused: a.meter.refused}
	a.save()
	a.notify("compacted from %d to %d tokens: %s", before, a.Size(), how)
}
