package backend

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"reflect"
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
const escapeNote = "\n[Tags above have a · added so that they stay text. Write them so; it is removed again.]"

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

// A history is a conversation in a form that every template accepts: one
// system message, then user and assistant in turn, each call with its result.
// A message's form depends on nothing after it but its calls' results, so a
// history is kept from one request to the next, and only added to.
type history struct {
	style
	source   []chat.Message // what has been written; nil if nothing can be added
	encoded  []byte         // the messages, with commas between them
	optional []string       // their fields that are not in every server's protocol
	thought  int            // tokens of reasoning in source
	err      error

	last     chat.Role
	opening  string // goes before the first user's message
	ids      map[string]bool
	reasoned bool // a message so far holds reasoning
	escaped  bool // a message so far had markers to escape
}

// A style is all that shapes a history, apart from its messages.
type style struct {
	Quirks
	kind          *kind
	sendReasoning bool
	system        string
}

// update makes w hold req's messages.
func (w *history) update(f form, req chat.Request) {
	messages, s := req.Messages, style{Quirks: f.Quirks, kind: f.server.kind, sendReasoning: f.opts.SendReasoning}
	if len(messages) > 0 && messages[0].Role == chat.RoleSystem {
		messages, s.system = messages[1:], messages[0].Text
	}
	if f.TextCalls && len(req.Tools) > 0 {
		s.system = join(s.system, "\n\n", textcall.Prompt(req.Tools))
	}
	if !reflect.DeepEqual(s, w.style) || !w.continuedBy(messages) {
		*w = history{style: s, ids: map[string]bool{}}
		if s.NoSystem {
			w.opening = s.system
		} else if s.system != "" {
			w.add(wireMessage{Role: chat.RoleSystem, Text: s.system})
		}
	}
	w.write(messages[len(w.source):])
	if w.last != chat.RoleUser && w.last != chat.RoleTool {
		w.user(noPrompt) // or the server would continue the last message
		w.source = nil
	}
}

// continuedBy reports whether messages begin with all that w has written.
func (w *history) continuedBy(messages []chat.Message) bool {
	n := len(w.source)
	if n == 0 || n > len(messages) || n < len(messages) && messages[n].Role == chat.RoleTool {
		return false
	}
	return slices.EqualFunc(w.source, messages[:n], func(a, b chat.Message) bool {
		return a.Role == b.Role && a.Text == b.Text && a.Reasoning == b.Reasoning && a.CallID == b.CallID &&
			bytes.Equal(a.Details, b.Details) && slices.EqualFunc(a.Calls, b.Calls, chat.Call.Equal)
	})
}

func (w *history) write(messages []chat.Message) {
	for _, m := range messages {
		m.Calls = slices.Clone(m.Calls) // the caller may change its own
		w.source = append(w.source, m)
		w.thought += chat.Tokens(m.Reasoning)
	}
	for len(messages) > 0 {
		m, n := messages[0], 1
		for len(m.Calls) > 0 && n < len(messages) && messages[n].Role == chat.RoleTool {
			n++
		}
		if m.Role == chat.RoleAssistant {
			w.assistant(m, messages[1:n])
		} else { // also a late system message, or a result without its call
			w.user(w.escape(m.Text))
		}
		messages = messages[n:]
	}
}

func (w *history) add(messages ...wireMessage) {
	for _, m := range messages {
		data, err := chat.Marshal(m)
		if len(w.encoded) > 0 {
			w.encoded = append(w.encoded, ',')
		}
		w.encoded, w.last, w.err = append(w.encoded, data...), m.Role, cmp.Or(w.err, err)
		for key, present := range map[string]bool{
			"reasoning_content": m.ReasoningContent != nil,
			"reasoning":         m.Reasoning != "",
			"reasoning_details": m.Details != nil,
			"extra_content":     slices.ContainsFunc(m.Calls, func(c chat.Call) bool { return c.Extra != nil }),
		} {
			if present && !slices.Contains(w.optional, key) {
				w.optional = append(w.optional, key)
			}
		}
	}
}

func join(a, separator, b string) string {
	if a == "" || b == "" {
		return a + b
	}
	return a + separator + b
}

// escape makes the markers in a prompt or a result harmless.
func (w *history) escape(text string) string {
	escaped := textcall.Escape(text)
	if escaped == text {
		return text
	}
	w.escaped = true
	return escaped + escapeNote
}

func (w *history) user(text string) {
	if w.last == chat.RoleUser || w.last == chat.RoleTool {
		w.add(w.reply(chat.Message{Text: noReply}))
	}
	w.add(wireMessage{Role: chat.RoleUser, Text: join(w.opening, "\n\n", text)})
	w.opening = ""
}

func (w *history) assistant(m chat.Message, after []chat.Message) {
	if len(m.Calls) == 0 && strings.TrimSpace(m.Text) == "" {
		return
	}
	if w.last != chat.RoleUser && w.last != chat.RoleTool {
		w.user(noPrompt)
	}
	// An answer that quotes a marker gets back its dot. Until the model has
	// seen one, a dot would only teach it to spoil its calls.
	if w.escaped {
		m.Text = textcall.Escape(m.Text)
	}
	w.reasoned = w.reasoned || m.Reasoning != ""
	reply := w.reply(m)
	calls, results := w.pair(m.Calls, after)
	switch {
	case len(calls) == 0:
		w.add(reply)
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
		w.add(reply)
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
			w.add(reply)
			w.add(results[:size]...)
			reply, results = w.reply(chat.Message{}), results[size:]
		}
	}
}

// reply returns an assistant's message without its calls.
func (w *history) reply(m chat.Message) wireMessage {
	out := wireMessage{Role: chat.RoleAssistant, Text: m.Text}
	sends := func(key string) bool {
		return w.sendReasoning && m.Reasoning != "" &&
			slices.Contains(w.kind.reasoningKeys, key) && !slices.Contains(w.Dropped, key)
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
func (w *history) pair(calls []chat.Call, after []chat.Message) ([]chat.Call, []wireMessage) {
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
		if w.ShortIDs && !isShortID(call.ID) {
			call.ID = shortID(call.ID)
		}
		for call.ID == "" || w.ids[call.ID] {
			call.ID = shortID(fmt.Sprint(call.ID, len(w.ids)))
		}
		w.ids[call.ID] = true
		args, _ := textcall.Repair(call.Args) // another program may have stored anything
		call.Args = textcall.EscapeArgs(cmp.Or(args, "{}"))
		if i == 0 && call.Extra == nil && w.kind == gemini {
			call.Extra = json.RawMessage(unsigned)
		}
		if slices.Contains(w.Dropped, "extra_content") {
			call.Extra = nil
		}
		results[i] = wireMessage{Role: chat.RoleTool, Text: w.escape(text), CallID: call.ID}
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
