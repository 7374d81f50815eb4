package agent

import (
	"fmt"
	"strings"

	"minion/pkg/chat"
)

// Fit returns text if, beside the rest of its message, it takes at most half of
// the window. Otherwise it stashes the text and returns an excerpt that says
// where the whole is.
func (a *Agent) Fit(text, beside string) string {
	room := a.meter.unscaled(a.window()/2) - chat.Tokens(beside)
	if chat.Fits(text, room) {
		return text
	}
	return a.shorten(chat.Message{Text: text}, a.meter.unscaled(min(a.window()/8, 2000))).Text
}

// shorten returns m with its text cut to about the given estimate.
func (a *Agent) shorten(m chat.Message, tokens int) chat.Message {
	if len(m.Text) > tokens && !chat.Fits(m.Text, tokens) {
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
