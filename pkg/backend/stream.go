package backend

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"
	"unicode/utf8"

	"minion/pkg/chat"
	"minion/pkg/textcall"
)

// A chunk is one event of a stream, or a whole reply that was not streamed.
type chunk struct {
	Choices []struct {
		Delta, Message *delta
		Text           json.RawMessage // as in the older Completions protocol
		Finish         string          `json:"finish_reason"`
	}
	Object   string
	Error    any
	Usage    *usage
	Timings  *timings
	Progress *struct{ Total, Processed int } `json:"prompt_progress"`
}

type delta struct {
	Content          json.RawMessage
	Refusal          string
	ReasoningContent string `json:"reasoning_content"`
	ReasoningText    string `json:"reasoning_text"`
	Reasoning        string
	Thinking         string
	Details          []map[string]json.RawMessage `json:"reasoning_details"`
	Calls            []callDelta                  `json:"tool_calls"`
	Function         *functionDelta               `json:"function_call"`
}

// A part is an item of content that comes as a list.
type part struct {
	Text     string
	Thinking []struct{ Text string }
}

// A stream assembles one reply.
type stream struct {
	req     chat.Request
	emit    func(chat.Event)
	parser  *textcall.Parser
	calls   callList
	details detailList

	finish   string // the server's reason
	done     bool   // the server ended the stream in good order
	size     int    // in bytes
	thought  int    // characters of reasoning
	chose    bool   // an event has had choices
	answered bool   // something besides reasoning has come
	usage    *usage
	timings  *timings

	began, first, last time.Time // of the request, and of its tokens
}

func newStream(req chat.Request, openThink bool, emit func(chat.Event)) *stream {
	s := &stream{req: req, emit: emit, began: time.Now()}
	for _, tool := range req.Tools {
		s.calls.names = append(s.calls.names, tool.Name)
	}
	s.parser = textcall.NewParser(textcall.Tools{Names: s.calls.names, Known: req.Known}, openThink, func(d chat.Delta) {
		if d.Reasoning {
			s.thought += utf8.RuneCountInString(d.Text)
		} else {
			s.answered = true
		}
		emit(d)
	})
	return s
}

func (s *stream) overthought() bool {
	return s.req.ReasoningLimit > 0 && s.thought > s.req.ReasoningLimit && !s.answered && s.finish == ""
}

// read takes in a reply's body, and shows each event to see.
func (s *stream) read(body io.Reader, see func([]byte)) error {
	events := newEventReader(body)
	for !s.overthought() {
		event, err := events.next()
		switch {
		case err != nil && s.finish != "": // only the figures are lost
			return nil
		case errors.Is(err, io.EOF) && !s.chose && !events.streamed && len(events.stray) > 0:
			return &serverError{status: http.StatusNotFound, message: "the answer is not a chat completion: " + string(events.stray)}
		case errors.Is(err, io.EOF):
			return &networkError{errDropped}
		case err != nil:
			return err
		case string(event) == done:
			s.done = true
			return nil
		}
		see(event)
		if err := s.add(event); err != nil {
			return err
		}
	}
	return nil
}

func (s *stream) add(event []byte) error {
	var c chunk
	decode(event, &c)
	if c.Error != nil && c.Error != "" || c.Object == "error" || event[0] == '[' {
		return parseError(0, string(event))
	}
	s.usage, s.timings = cmp.Or(c.Usage, s.usage), cmp.Or(c.Timings, s.timings)
	if p := c.Progress; p != nil {
		s.emit(chat.Progress{Activity: "reading the prompt", Done: p.Processed, Total: p.Total})
	}
	if len(c.Choices) == 0 {
		return nil
	}
	choice := c.Choices[0]
	d := cmp.Or(choice.Delta, choice.Message)
	if d == nil {
		d = &delta{Content: choice.Text}
	}
	s.chose = true
	s.addDelta(d)
	if s.size > maxBytes {
		return errTooLarge
	}
	if len(s.calls.list) > maxCalls || len(d.Calls) > maxCalls {
		return &chat.GarbledError{Err: errTooManyCalls}
	}
	reason := strings.ToLower(choice.Finish)
	if choice.Delta == nil && choice.Message != nil {
		reason = cmp.Or(reason, "stop")
	}
	s.finish = cmp.Or(reason, s.finish)
	return finishError(reason)
}

// finishError returns the failure that a finish reason stands for, if any.
func finishError(reason string) error {
	e := &serverError{message: "the server ended the reply: " + reason}
	switch {
	case reason == "error", reason == "network_error", reason == "insufficient_system_resource", strings.HasPrefix(reason, "abort"):
		e.status = http.StatusServiceUnavailable
	case reason == "content_filter", reason == "sensitive", reason == "model_context_window_exceeded":
		e.status = http.StatusOK
	case strings.Contains(reason, "malformed_function_call"):
		return &chat.GarbledError{Err: errors.New(e.message)}
	default:
		return nil
	}
	return e
}

func (s *stream) addDelta(d *delta) {
	before := s.size
	reason := func(text string) { s.size += len(text); s.parser.Reasoning(text) }
	say := func(text string) { s.size += len(text); s.parser.Text(text) }
	reason(cmp.Or(d.ReasoningContent, d.Reasoning, d.ReasoningText, d.Thinking))
	if len(d.Content) > 0 && d.Content[0] == '[' {
		var parts []part
		decode(d.Content, &parts)
		for _, p := range parts {
			for _, thought := range p.Thinking {
				reason(thought.Text)
			}
			say(p.Text)
		}
	} else {
		say(plain(d.Content))
	}
	say(d.Refusal)
	for _, detail := range d.Details {
		s.size += s.details.add(detail)
	}
	if d.Function != nil {
		d.Calls = append(d.Calls, callDelta{Function: *d.Function})
	}
	for _, part := range d.Calls[:min(len(d.Calls), maxCalls)] {
		call := s.calls.add(part)
		s.size += len(part.ID) + len(part.Function.Name) + len(part.Function.Arguments) + len(part.Extra)
		s.answered = true
		s.emit(chat.Progress{Activity: "writing " + cmp.Or(call.name, "a call"), Done: call.args.Len()})
	}
	if s.size == before {
		return
	}
	if s.last = time.Now(); s.first.IsZero() {
		s.first = s.last
	}
	if held := s.parser.Held(); held > 64 {
		s.emit(chat.Progress{Activity: "writing a call", Done: held})
	}
}

// reply ends the stream, and returns what it held. If it failed, that is no
// calls. It also reports whether the reply began inside a think block.
func (s *stream) reply(failed bool) (reply chat.Reply, openThink bool) {
	switch {
	case s.overthought():
		reply.Finish = chat.Overthought
	case s.finish == "length" || s.finish == "max_tokens":
		reply.Finish = chat.CutByLength
	}
	cut := failed || reply.Finish != chat.Finished
	parsed := s.parser.Close(cut)
	m := chat.Message{Role: chat.RoleAssistant, Text: parsed.Text, Reasoning: withoutLoadingNote(parsed.Reasoning), Details: s.details.join()}
	calls, fault := parsed.Calls, parsed.Fault
	whole := parsed.Closed
	if len(s.calls.list) > 0 {
		calls, fault = s.calls.finish()
		whole = false // a server may have closed the last call itself
	}
	switch {
	case failed:
		calls, fault = nil, nil
	case s.req.NoCalls && (calls != nil || fault != nil):
		calls, fault = nil, errors.New("no tool can be called now; answer in plain text")
	case len(calls) > maxCalls:
		calls, fault = nil, errTooManyCalls
	case cut && !whole && fault == nil && calls != nil:
		calls, fault = calls[:len(calls)-1], textcall.ErrCut
	}
	m.Calls = identify(calls, s.req.Messages)
	reply.Message, reply.Fault, reply.Usage = m, fault, s.count(m)
	return reply, parsed.OpenThink
}

// withoutLoadingNote removes what llama-swap passes off as reasoning while it
// loads a model.
func withoutLoadingNote(reasoning string) string {
	const rule = "━━━━━"
	note, rest, ok := strings.Cut(strings.TrimLeft(reasoning, "━\n"), rule)
	if ok && strings.HasPrefix(note, "llama-swap loading model") {
		return strings.TrimLeft(rest, "━ \n")
	}
	return reasoning
}
