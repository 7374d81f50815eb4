package backend

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// Quirks are what a server's refusals and a model's replies have taught.
// They hold for one source and model, and can be stored as JSON.
type Quirks struct {
	TextCalls        bool     `json:"text_calls,omitempty"`        // tools are described in the prompt, and called in text
	ShortIDs         bool     `json:"short_ids,omitempty"`         // a call's id is nine letters and digits
	SingleCalls      bool     `json:"single_calls,omitempty"`      // a message holds one call
	BareCalls        bool     `json:"bare_calls,omitempty"`        // a message holds text or calls, not both
	NoSystem         bool     `json:"no_system,omitempty"`         // the system message opens the first user's
	NeedsReasoning   bool     `json:"needs_reasoning,omitempty"`   // reasoning_content must be there, even if empty
	NoEffort         bool     `json:"no_effort,omitempty"`         // tools need reasoning_effort none
	CompletionTokens bool     `json:"completion_tokens,omitempty"` // max_tokens is max_completion_tokens
	NoStream         bool     `json:"no_stream,omitempty"`         // replies come whole
	OpenThink        bool     `json:"open_think,omitempty"`        // the template opens a think block
	Dropped          []string `json:"dropped,omitempty"`           // fields that the server refuses
}

// learn changes the form of requests so as to avoid e, and returns a notice
// that says how, or "" if it cannot. Sent lists the request's optional fields.
func (c *Client) learn(e *serverError, f form, sent []string) string {
	if e.status > http.StatusNotImplemented || e.garbled() || e.overflow() || e.wrongModel() {
		return ""
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	q, lacked := &c.opts.Quirks, lackedField(e, sent)
	lessons := []struct {
		applies bool
		had     bool // the refused request already had it
		quirk   *bool
		notice  string
	}{
		{e.says("reasoning_effort to 'none'"), f.NoEffort, &q.NoEffort, "this model takes tools only with reasoning off"},
		{(e.refusesTools() || lacked == "tools") && c.src.ToolCalls != "native", f.TextCalls, &q.TextCalls, textNotice(f.server.kind)},
		{lacked == "stream", f.NoStream, &q.NoStream, "the server does not stream; each reply will come whole"},
		{e.says("call id", "call_id", "].id") && e.says("length", "too long"), f.ShortIDs, &q.ShortIDs, "the server needs short call ids"},
		{e.says("single tool-call", "one tool call"), f.SingleCalls, &q.SingleCalls, "the chat template takes one call at a time"},
		{e.says("content or tool_calls, but not"), f.BareCalls, &q.BareCalls, "the chat template takes no text beside a call"},
		{e.says("system role not supported", "developer instruction is not"), f.NoSystem, &q.NoSystem, "the chat template takes no system message"},
		{e.says("reasoning_content") && e.says("passed back", "missing"), f.NeedsReasoning, &q.NeedsReasoning, "the server needs reasoning sent back"},
		{e.says("use 'max_completion_tokens'"), f.CompletionTokens, &q.CompletionTokens, "the server takes max_completion_tokens"},
	}
	for _, l := range lessons {
		if l.applies && l.had {
			return ""
		}
		if l.applies {
			*l.quirk = true
			return l.notice
		}
	}
	field := refusedField(e, sent)
	if field == "" || slices.Contains(f.Dropped, field) {
		return ""
	}
	if !slices.Contains(q.Dropped, field) {
		q.Dropped = append(slices.Clip(q.Dropped), field)
	}
	return "the server refuses " + field + "; leaving it out"
}

func textNotice(k *kind) string {
	notice := "this model has no native tool calls here; using the text protocol"
	if k.tools != "" {
		notice += " (for native calls, " + k.tools + ")"
	}
	return notice
}

// refusedField returns the first of the sent fields that e names.
func refusedField(e *serverError, sent []string) string {
	refusal := e.status == http.StatusBadRequest || e.status == http.StatusUnprocessableEntity ||
		e.status == http.StatusInternalServerError && e.says("unsupported", "unknown", "unexpected keyword")
	if !refusal || e.refusesTools() {
		return ""
	}
	return e.firstNamed(sent)
}

// synonyms are the words that errors use for the fields of a request.
var synonyms = map[string]string{
	"include_usage": "stream_options", "thinking": "reasoning_effort", "think": "reasoning_effort",
	"max_completion_tokens": "max_tokens", "streaming": "stream",
}

// firstNamed returns the field that e names first, or "". An error may go on
// to quote the whole request.
func (e *serverError) firstNamed(fields []string) string {
	for _, word := range regexp.MustCompile(`\w+`).FindAllString(strings.ToLower(e.codes+" "+e.message), 200) {
		for _, field := range []string{word, synonyms[word]} {
			if slices.Contains(fields, field) {
				return field
			}
		}
	}
	return ""
}

// lackedField returns the field that e says the server does not have at all.
// To refuse one tool's schema is not to lack tools.
func lackedField(e *serverError, sent []string) string {
	field := e.firstNamed(append([]string{"messages", "tools", "stream"}, sent...))
	lacks := e.says("not support", "unsupported", "not implemented", "unknown name", "unknown field", "unknown param",
		"unrecognized", "not permitted", "not allowed", "unexpected keyword")
	if !lacks || e.says("tools[", "tools.0", `tools",0`, `tools", 0`) {
		return ""
	}
	return field
}
