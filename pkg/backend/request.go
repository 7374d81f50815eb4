package backend

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"minion/pkg/chat"
	"minion/pkg/config"
)

// minRoom is the fewest tokens that are worth asking for.
const minRoom = 256

// A form is all that shapes a request, apart from the request itself.
type form struct {
	Quirks
	opts   Options
	server server
	window int
	body   map[string]any // the user's own fields
}

func (c *Client) form() form {
	c.mu.Lock()
	defer c.mu.Unlock()
	f := form{Quirks: c.opts.Quirks, opts: c.opts, server: c.server, window: c.window(), body: c.src.Body}
	f.TextCalls = c.src.ToolCalls == "text" || c.src.ToolCalls != "native" && (f.TextCalls || f.server.noTools)
	f.SingleCalls = f.SingleCalls || f.server.oneCall
	f.NeedsReasoning = f.NeedsReasoning || f.server.kind == deepSeek
	return f
}

// fields are those of a JSON object.
type fields map[string]any

// merge adds more to f. Objects are merged, and neither is changed.
func (f fields) merge(more map[string]any) {
	for key, value := range more {
		old, wasObject := f[key].(map[string]any)
		if object, ok := value.(map[string]any); ok && wasObject {
			both := maps.Clone(old)
			maps.Copy(both, object)
			value = both
		}
		f[key] = value
	}
}

// add merges one of a kind's JSON objects, which may be "".
func (f fields) add(object string) {
	var more map[string]any
	decode([]byte(object), &more)
	f.merge(more)
}

// encode returns the body of a request, and the fields in it that a server
// could do without. It brings h up to date.
func (f form) encode(req chat.Request, h *history) (body []byte, optional []string, err error) {
	all := f.options(req)
	for _, key := range append([]string{"model", "messages", "stream", "tools"}, f.Dropped...) {
		delete(all, key)
	}
	if f.NoStream {
		delete(all, "stream_options")
	}
	h.update(f, req)
	optional = slices.AppendSeq(slices.Clone(h.optional), maps.Keys(all))
	all["model"], all["stream"] = f.server.model, !f.NoStream
	if len(req.Tools) > 0 && !f.TextCalls {
		tools := make([]wireTool, len(req.Tools))
		for i, spec := range req.Tools {
			tools[i] = wireTool{"function", spec}
		}
		all["tools"] = tools
	}
	head, err := chat.Marshal(all)
	head = append(bytes.TrimSuffix(head, []byte("}")), `,"messages":[`...)
	return bytes.Join([][]byte{head, h.encoded, []byte("]}")}, nil), optional, cmp.Or(err, h.err)
}

type wireTool struct {
	Type     string    `json:"type"`
	Function chat.Spec `json:"function"`
}

// options returns the fields that say how to answer.
func (f form) options(req chat.Request) fields {
	k := f.server.kind
	all := fields{"stream_options": json.RawMessage(`{"include_usage":true}`)}
	all.add(k.fields)
	all.merge(f.server.sampling)
	if f.opts.SendReasoning {
		all.add(k.keepReasoning)
	}
	if k.sessionKey != "" && f.opts.Session != "" {
		all[k.sessionKey] = f.opts.Session
	}
	all.merge(f.body)
	key := f.limitKey()
	own, _ := strconv.Atoi(fmt.Sprint(all[key]))
	if limit := f.maxTokens(req); limit > 0 && (own <= 0 || limit < own) {
		all[key] = limit
	}
	switch f.opts.Think {
	case config.On:
		all.add(k.thinkOn)
	case config.Off:
		all.add(k.thinkOff)
	}
	if f.NoEffort {
		all.add(effortOff)
	}
	if req.NoCalls && len(req.Tools) > 0 && !f.TextCalls {
		all["tool_choice"] = "none"
	}
	if req.Unstick {
		all.merge(sampler(f.opts.Recovery, k))
	}
	return all
}

// limitKey returns the name of the field that bounds a reply.
func (f form) limitKey() string {
	if f.CompletionTokens {
		return "max_completion_tokens"
	}
	return "max_tokens"
}

// maxTokens fits the reply into the window, since some servers refuse a
// request that could pass it.
func (f form) maxTokens(req chat.Request) int {
	if f.window == 0 {
		return req.MaxTokens
	}
	room := f.window - req.Estimate - req.Estimate/50 - 16
	return min(req.MaxTokens, max(room, minRoom))
}

// sampler returns the settings against repetition that k takes.
func sampler(r config.Recovery, k *kind) fields {
	all := fields{}
	set := func(key string, value any, wanted bool) {
		if wanted && (key == "temperature" || key == "top_p" || slices.Contains(k.sampler, key)) {
			all[key] = value
		}
	}
	set("temperature", r.Temperature, r.Temperature >= 0)
	set("top_p", r.TopP, r.TopP > 0)
	set("min_p", r.MinP, r.MinP >= 0)
	set("repeat_penalty", r.RepeatPenalty, r.RepeatPenalty > 0)
	set("repetition_penalty", r.RepeatPenalty, r.RepeatPenalty > 0)
	set("repeat_last_n", r.RepeatLastN, r.RepeatPenalty > 0)
	dry := r.DryMultiplier > 0
	set("dry_multiplier", r.DryMultiplier, dry)
	set("dry_base", r.DryBase, dry)
	set("dry_allowed_length", r.DryAllowedLength, dry)
	// Paths and quoted code must stay free to repeat.
	set("dry_sequence_breakers", []string{"\n", ":", `"`, "*", "/", `\`, "`", "'"}, dry)
	return all
}

// header returns what routers in front of vLLM and SGLang hash to pick a worker.
func (f form) header() http.Header {
	if f.opts.Session == "" || f.server.kind.host != "" {
		return nil
	}
	id := []string{url.PathEscape(f.opts.Session)}
	return http.Header{"X-Session-Id": id, "X-Smg-Routing-Key": id}
}
