package mock

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"

	"minion/pkg/chat"
)

// A Reply is one step of a script.
type Reply struct {
	Text      string
	Reasoning string
	Calls     []chat.Call // the server fills in missing ids
	Finish    string      // by default "stop", or "tool_calls" if there are any
	Chunk     int         // characters in a delta; 0 sends each part whole

	Hold  <-chan struct{} // nothing is sent until it is closed
	Pause <-chan struct{} // the stream stalls after its deltas until it is closed
	Drop  bool            // the connection breaks after the deltas

	Header http.Header
	Status int    // with Body, an HTTP response in place of a completion
	Body   string // see Status
	Raw    string // the whole event stream, in place of a completion
}

// Say returns a reply that is just text.
func Say(text string) Reply { return Reply{Text: text} }

// Call returns a reply that calls a tool. args is a JSON object.
func Call(name, args string) Reply { return Reply{}.And(name, args) }

// And returns r with one more call.
func (r Reply) And(name, args string) Reply {
	r.Calls = append(slices.Clip(r.Calls), chat.Call{Name: name, Args: args})
	return r
}

// Args returns the JSON object of the given keys and values, in their order.
func Args(pairs ...any) string {
	text, separator := "{", ""
	for pair := range slices.Chunk(pairs, 2) {
		text += separator + encode(pair[0]) + ":" + encode(pair[1])
		separator = ","
	}
	return text + "}"
}

// Fail returns an HTTP error in llama.cpp's form.
func Fail(status int, message string) Reply {
	return Reply{Status: status, Body: encode(object{"error": object{"code": status, "message": message}})}
}

// Overflow returns llama.cpp's refusal of a prompt that does not fit the window.
func Overflow(prompt, window int) Reply {
	const format = "request (%d tokens) exceeds the available context size (%d tokens), try increasing it"
	return Reply{Status: http.StatusBadRequest, Body: encode(object{"error": object{
		"code": http.StatusBadRequest, "type": "exceed_context_size_error",
		"message": fmt.Sprintf(format, prompt, window), "n_prompt_tokens": prompt, "n_ctx": window,
	}})}
}

func (r Reply) message() chat.Message {
	return chat.Message{Role: chat.RoleAssistant, Text: r.Text, Reasoning: r.Reasoning, Calls: r.Calls}
}

func (r Reply) finish() string {
	if len(r.Calls) > 0 {
		return cmp.Or(r.Finish, "tool_calls")
	}
	return cmp.Or(r.Finish, "stop")
}

// pieces cuts text into deltas.
func (r Reply) pieces(text string) (pieces []string) {
	for piece := range slices.Chunk([]rune(text), cmp.Or(r.Chunk, len(text)+1)) {
		pieces = append(pieces, string(piece))
	}
	return pieces
}

// A response writes a Reply to one client. Write errors mean that the client
// has gone, which tests cause on purpose.
type response struct {
	w             http.ResponseWriter
	req           Request
	reply         Reply
	gone, closing <-chan struct{}
}

func (r *response) send() {
	r.await(r.reply.Hold)
	maps.Copy(r.w.Header(), r.reply.Header)
	switch {
	case r.reply.Status != 0:
		r.w.Header().Set("Content-Type", "application/json")
		r.w.WriteHeader(r.reply.Status)
		_, _ = io.WriteString(r.w, r.reply.Body)
	case r.req.stream:
		r.w.Header().Set("Content-Type", "text/event-stream")
		r.stream()
	default:
		choice := object{"index": 0, "message": r.reply.message(), "finish_reason": r.reply.finish()}
		writeJSON(r.w, r.envelope("chat.completion", r.usage(), choice))
	}
}

func (r *response) stream() {
	if r.reply.Raw != "" {
		r.write(r.reply.Raw)
	} else {
		r.deltas()
	}
	r.await(r.reply.Pause)
	if r.reply.Drop {
		panic(http.ErrAbortHandler)
	}
	if r.reply.Raw == "" {
		r.chunk(nil, object{"index": 0, "delta": object{}, "finish_reason": r.reply.finish()})
		r.chunk(r.usage())
		r.write("data: [DONE]\n\n")
	}
}

func (r *response) deltas() {
	delta := func(d object) { r.chunk(nil, object{"index": 0, "delta": d, "finish_reason": nil}) }
	delta(object{"role": "assistant", "content": nil})
	for _, piece := range r.reply.pieces(r.reply.Reasoning) {
		delta(object{"reasoning_content": piece})
	}
	for _, piece := range r.reply.pieces(r.reply.Text) {
		delta(object{"content": piece})
	}
	for i, call := range r.reply.Calls {
		function := object{"name": call.Name, "arguments": ""}
		delta(object{"tool_calls": []object{{"index": i, "id": call.ID, "type": "function", "function": function}}})
		for _, piece := range r.reply.pieces(call.Args) {
			delta(object{"tool_calls": []object{{"index": i, "function": object{"arguments": piece}}}})
		}
	}
}

func (r *response) usage() object {
	output := chat.Tokens(render(r.reply.message()))
	return object{
		"prompt_tokens": r.req.Tokens, "completion_tokens": output, "total_tokens": r.req.Tokens + output,
		"prompt_tokens_details": object{"cached_tokens": r.req.Cached},
	}
}

func (r *response) envelope(kind string, usage object, choices ...object) object {
	e := object{"id": "chatcmpl-mock", "object": kind, "model": r.req.model, "choices": append([]object{}, choices...)}
	if usage != nil {
		e["usage"] = usage
	}
	return e
}

func (r *response) chunk(usage object, choices ...object) {
	r.write("data: " + encode(r.envelope("chat.completion.chunk", usage, choices...)) + "\n\n")
}

func (r *response) write(text string) {
	_, _ = io.WriteString(r.w, text)
	_ = http.NewResponseController(r.w).Flush()
}

// await waits for release, if there is one. It abandons the response when
// the client or the test has ended first.
func (r *response) await(release <-chan struct{}) {
	if release == nil {
		return
	}
	select {
	case <-release:
		return
	case <-r.gone:
	case <-r.closing:
	}
	panic(http.ErrAbortHandler)
}

type object = map[string]any

func encode(v any) string {
	data, err := chat.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(data)
}

func writeJSON(w http.ResponseWriter, v any) {
	w.Header().Set("Content-Type", "application/json")
	_, _ = io.WriteString(w, encode(v))
}
