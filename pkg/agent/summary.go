package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"minion/pkg/chat"
)

const (
	summaryRequest = "The context is nearly full, and your notes will replace the steps so far. Without calling tools, write them now, " +
		"in at most %d words and in the user's language: what was asked, what is done, what you learned (paths, names, errors, decisions), and what is left."
	summaryHeading = "[Compressed context. These notes replace your earlier steps. Go on from here; do not redo what is done.]\n"
	filesHeading   = "\nFiles changed: "
)

var (
	errUseless = errors.New("the model's summary was empty, cut short or useless")
	errNoRoom  = errors.New("there is no room for the model to write one")
)

// serverFailed reports whether summarize failed for a reason that may pass.
func serverFailed(err error) bool {
	return !errors.Is(err, errUseless) && !errors.Is(err, errNoRoom) &&
		!errors.As(err, new(*chat.OverflowError)) && !errors.As(err, new(*chat.GarbledError))
}

// Aside asks the model about the conversation without adding to it.
// The request extends the history, so the server's cache serves it.
func (a *Agent) Aside(ctx context.Context, question string, maxTokens int) (string, error) {
	reply, err := a.aside(ctx, len(a.Messages), question, maxTokens)
	return reply.Message.Text, err
}

// aside is Aside for the first n messages. A reply with a call has no text.
func (a *Agent) aside(ctx context.Context, n int, question string, maxTokens int) (chat.Reply, error) {
	req := a.Request()
	req.Messages = append(a.Messages[:n:n], note(question))
	req.Estimate += a.meter.of(req.Messages[n]) - a.meter.of(a.Messages[n:]...)
	req.NoCalls, req.MaxTokens = true, maxTokens
	reply, err := a.Model.Complete(ctx, req, func(e chat.Event) {
		if _, ok := e.(chat.Delta); ok {
			e = chat.Progress{Activity: "summarizing"}
		}
		a.emit(e)
	})
	a.account(reply.Usage, err)
	if err != nil || len(reply.Message.Calls) > 0 || reply.Fault != nil {
		return chat.Reply{}, err
	}
	reply.Message.Text = strings.TrimSpace(reply.Message.Text)
	return reply, nil
}

// summarize sums up the first n messages. The model is shown as much of the
// history as leaves room for its reply, and what it cannot be shown is listed.
func (a *Agent) summarize(ctx context.Context, n, limit int) (string, error) {
	tokens := min(max(limit/10, 200), 1500)
	question := fmt.Sprintf(summaryRequest, a.meter.unscaled(tokens)/2)
	end, size := len(a.Messages), a.Size()+a.meter.of(note(question))+tokens
	for window := a.knownWindow(); window > 0 && size > window && end > 0; {
		start := a.stepBefore(end)
		end, size = start, size-a.meter.of(a.Messages[start:end]...)
	}
	if !slices.ContainsFunc(a.Messages[:end], isReply) {
		return "", errNoRoom
	}
	// A model that reasons needs more than the summary's own length.
	reply, err := a.aside(ctx, end, question, tokens+a.Limits.FinalTokens)
	if err != nil {
		return "", err
	}
	summary := chat.Head(reply.Message.Text, a.meter.unscaled(tokens*3/2))
	if !informative(summary) || reply.Finish == chat.CutByLength && a.meter.scaled(chat.Tokens(summary)) < tokens/2 {
		return "", errUseless
	}
	if end < n {
		summary += "\nAfter that:\n" + a.recap(a.Messages[end:n], limit)
	}
	return summary, nil
}

// informative reports whether a summary is more than an acknowledgement, and
// more than a few words over and over.
func informative(summary string) bool {
	words := strings.Fields(summary)
	total := len(words)
	slices.Sort(words)
	return len(summary) >= 24 && len(slices.Compact(words))*8 >= total
}

// recap stands in for a summary without a model: the previous summary, then a
// line for each step, with the newest kept where not all fit.
func (a *Agent) recap(old []chat.Message, limit int) string {
	room := a.meter.unscaled(min(limit/6, 2000))
	var earlier string
	var lines []string
	for i, m := range old {
		if text, ok := strings.CutPrefix(m.Text, summaryHeading); ok && m.Note {
			text, _, _ = strings.Cut(text, filesHeading)
			earlier = chat.Head(text, room/2) + "\n"
		}
		if isReply(m) && !blank(m.Text) {
			lines = append(lines, "- said: "+brief(m.Text, 40))
		}
		for j, c := range m.Calls {
			line := "- " + c.Name + " " + brief(c.Args, 30)
			if k := i + 1 + j; k < len(old) && old[k].Text != stub {
				line += " -> " + brief(old[k].Text, 15)
			}
			lines = append(lines, line)
		}
	}
	room -= chat.Tokens(earlier)
	start := len(lines)
	for ; start > 0; start-- {
		if room -= chat.Tokens(lines[start-1]) + 1; room < 0 {
			break
		}
	}
	return earlier + strings.Join(lines[start:], "\n")
}

// brief returns the start of text on one line.
func brief(text string, tokens int) string {
	head := chat.Head(text, tokens)
	if len(head) < len(text) {
		head += "…"
	}
	return strings.Join(strings.Fields(head), " ")
}
