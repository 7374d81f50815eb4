package backend

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"minion/pkg/chat"
	"minion/pkg/textcall"
)

// What stands in where a template needs a message and the history has none.
const (
	noReply  = "(no reply)"
	noPrompt = "(continue)"
	noResult = "error: this call did not run"
)

// escapeNote explains textcall.Escape to the model.
const escapeNote = "\n[Tags above have a · added so that they stay text. Write them so in calls; it is removed again.]"

// unsigned lets Gemini accept a call that it did not make itself.
const unsigned = `{"google":{"thought_signature":"skip_thought_signature_validator"}}`

// A wireMessage is a message as the server gets it.
type wireMessage struct {
	Role             chat.Role       `json:"role"`
	Text             string          `json:"content"`
	ReasoningContent *string         `json:"reasoning_content,omitempty"`
	Reasoning        string          `json:"reasoning,omitempty"`
	Details          json.RawMessage `json:"reasoning_details,omitempty"`
	Calls            []chat.Call     `json:"tool_calls,omitempty"`
	CallID           string          `json:"tool_call_id,omitempty"`
}

// optional returns the fields of m that are not in every server's protocol.
func (m wireMessage) optional() (keys []string) {
	add := func(key string, present bool) {
		if present {
			keys = append(keys, key)
		}
	}
	add("reasoning_content", m.ReasoningContent != nil)
	add("reasoning", m.Reasoning != "")
	add("reasoning_details", m.Details != nil)
	add("extra_content", slices.ContainsFunc(m.Calls, func(c chat.Call) bool { return c.Extra != nil }))
	return keys
}

// history puts req's messages into a form that every template accepts: one
// system message, then user and assistant in turn, each call with its result.
// A message's form depends on nothing after it but its calls' results.
func (f form) history(req chat.Request) []wireMessage {
	w := historyWriter{form: f, ids: map[string]bool{}}
	messages, system := req.Messages, ""
	if len(messages) > 0 && messages[0].Role == chat.RoleSystem {
		messages, system = messages[1:], messages[0].Text
	}
	if f.TextCalls && len(req.Tools) > 0 {
		system = join(system, "\n\n", textcall.Prompt(req.Tools))
	}
	if system != "" && !f.NoSystem {
		w.out = append(w.out, wireMessage{Role: chat.RoleSystem, Text: system})
	}
	for len(messages) > 0 {
		m, n := messages[0], 1
		for len(m.Calls) > 0 && n < len(messages) && messages[n].Role == chat.RoleTool {
			n++
		}
		if m.Role == chat.RoleAssistant {
			w.assistant(m, messages[1:n])
		} else { // also a late system message, or a result without its call
			w.user(textcall.Escape(m.Text))
		}
		messages = messages[n:]
	}
	if last := w.last(); last != chat.RoleUser && last != chat.RoleTool {
		w.user(noPrompt) // or the server would continue the last message
	}
	if f.NoSystem {
		w.out[0].Text = join(system, "\n\n", w.out[0].Text)
	}
	return w.out
}

func join(a, separator, b string) string {
	if a == "" || b == "" {
		return a + b
	}
	return a + separator + b
}

type historyWriter struct {
	form
	out      []wireMessage
	ids      map[string]bool
	reasoned bool // a message so far holds reasoning
}

func (w *historyWriter) last() chat.Role {
	if len(w.out) == 0 {
		return chat.RoleSystem
	}
	return w.out[len(w.out)-1].Role
}

func (w *historyWriter) user(text string) {
	if last := w.last(); last == chat.RoleUser || last == chat.RoleTool {
		w.out = append(w.out, w.reply(chat.Message{Text: noReply}))
	}
	w.out = append(w.out, wireMessage{Role: chat.RoleUser, Text: text})
}

func (w *historyWriter) assistant(m chat.Message, after []chat.Message) {
	if len(m.Calls) == 0 && strings.TrimSpace(m.Text) == "" {
		return
	}
	if last := w.last(); last != chat.RoleUser && last != chat.RoleTool {
		w.user(noPrompt)
	}
	w.reasoned = w.reasoned || m.Reasoning != ""
	reply := w.reply(m)
	calls, results := w.pair(m.Calls, after)
	switch {
	case len(calls) == 0:
		w.out = append(w.out, reply)
	case w.TextCalls:
		texts := make([]string, len(calls))
		for i, call := range calls {
			reply.Text = join(reply.Text, "\n", textcall.FormatCall(call))
			texts[i] = textcall.FormatResult(results[i].Text)
		}
		// Templates keep reasoning only past a message that is all results.
		if !w.reasoned {
			texts = append(texts, textcall.Reminder)
		}
		w.out = append(w.out, reply)
		w.user(strings.Join(texts, "\n"))
	default:
		if w.BareCalls {
			reply.Text = ""
		}
		size := len(calls)
		if w.SingleCalls {
			size = 1
		}
		for reply.Calls = range slices.Chunk(calls, size) {
			w.out = append(append(w.out, reply), results[:size]...)
			reply, results = w.reply(chat.Message{}), results[size:]
		}
	}
}

// reply returns an assistant's message without its calls.
func (w *historyWriter) reply(m chat.Message) wireMessage {
	out := wireMessage{Role: chat.RoleAssistant, Text: m.Text}
	sends := func(key string) bool {
		return w.opts.SendReasoning && m.Reasoning != "" &&
			slices.Contains(w.server.kind.reasoningKeys, key) && !slices.Contains(w.Dropped, key)
	}
	if sends("reasoning_content") || w.NeedsReasoning {
		out.ReasoningContent = &m.Reasoning
	}
	if sends("reasoning") {
		out.Reasoning = m.Reasoning
	}
	if !slices.Contains(w.Dropped, "reasoning_details") { // signatures, which calls are refused without
		out.Details = m.Details
	}
	return out
}

// pair returns calls in the server's form, and a result for each.
func (w *historyWriter) pair(calls []chat.Call, after []chat.Message) ([]chat.Call, []wireMessage) {
	answers := map[string][]string{}
	for _, m := range after {
		answers[m.CallID] = append(answers[m.CallID], m.Text)
	}
	calls = slices.Clone(calls)
	results := make([]wireMessage, len(calls))
	for i := range calls {
		call, text := &calls[i], noResult
		if texts := answers[call.ID]; len(texts) > 0 {
			text, answers[call.ID] = texts[0], texts[1:]
		}
		if escaped := textcall.Escape(text); escaped != text {
			text = escaped + escapeNote
		}
		if w.ShortIDs && !isShortID(call.ID) {
			call.ID = shortID(call.ID)
		}
		for call.ID == "" || w.ids[call.ID] {
			call.ID = shortID(fmt.Sprint(call.ID, len(w.ids)))
		}
		w.ids[call.ID] = true
		args, _ := textcall.Repair(call.Args) // another program may have stored anything
		call.Args = textcall.EscapeArgs(cmp.Or(args, "{}"))
		if i == 0 && call.Extra == nil && w.server.kind == gemini {
			call.Extra = json.RawMessage(unsigned)
		}
		if slices.Contains(w.Dropped, "extra_content") {
			call.Extra = nil
		}
		results[i] = wireMessage{Role: chat.RoleTool, Text: text, CallID: call.ID}
	}
	return calls, results
}

const idDigits = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

func isShortID(id string) bool { return len(id) == 9 && strings.Trim(id, idDigits) == "" }

// shortID derives an id of the one form that every template accepts.
func shortID(seed string) string {
	sum := sha256.Sum256([]byte(seed))
	for i, b := range sum {
		sum[i] = idDigits[int(b)%len(idDigits)]
	}
	return string(sum[:9])
}
