package chat

import (
	"encoding/json"
	"fmt"
	"time"
)

// An Event is something that happened in a conversation. Text for people,
// JSON for scripts and the stored transcript are all views of the same events.
type Event interface {
	// Type returns the event's name in JSON.
	Type() string
}

// EventVersion is the version of the events' JSON form.
const EventVersion = 1

// Start opens a run.
type Start struct {
	Version int    `json:"version"`
	Session string `json:"session"`
	Source  string `json:"source"`
	Model   string `json:"model"`
	Window  int    `json:"context_window"`
	Dir     string `json:"cwd"`
}

// User is a prompt.
type User struct {
	Text string `json:"text"`
}

// Reasoning is the whole of a reply's reasoning, after its deltas.
type Reasoning struct {
	Text string `json:"text"`
}

// Assistant is the whole of a reply's text, after its deltas.
type Assistant struct {
	Text string `json:"text"`
}

// Notice is a line from minion itself: a retry, a compaction, a warning.
type Notice struct {
	Text string `json:"text"`
}

// Delta is a piece of a reply as it streams.
type Delta struct {
	Text      string `json:"text"`
	Reasoning bool   `json:"reasoning,omitempty"`
}

// Progress says what minion is waiting for. Each replaces the one before.
// It is for a status line, and is never stored or written as JSON.
type Progress struct {
	Activity    string    // "waiting", "reading the prompt", "writing write_file", "running", "retrying"
	Done, Total int       // tokens of the prefill, or with no Total the bytes of a call so far
	Line        string    // a running command's latest output
	Until       time.Time // the end of a wait to count down to
}

// ToolCall announces a call. Its ToolResult follows before the next ToolCall.
type ToolCall struct {
	ID    string          `json:"id"`
	Name  string          `json:"name"`
	Args  json.RawMessage `json:"arguments"`
	Title string          `json:"title,omitempty"` // see Plan.Title
}

// Approval is the verdict on a call, and what was decided.
type Approval struct {
	ID       string   `json:"id"`
	Risk     Risk     `json:"risk"`
	Reason   string   `json:"reason"`
	Decision Decision `json:"decision"`
	Diff     string   `json:"diff,omitempty"`
	Asked    bool     `json:"-"` // a person has just seen the diff or command
}

// A Decision says whether a call may run.
type Decision string

// The decisions.
const (
	Auto     Decision = "auto"
	Approved Decision = "approved"
	Denied   Decision = "denied"
)

// ToolResult is a call's result, as the model sees it.
type ToolResult struct {
	ID      string `json:"id"`
	Name    string `json:"name"`
	OK      bool   `json:"ok"`
	Output  string `json:"output"`
	Summary string `json:"summary,omitempty"` // see Result.Summary
}

// Outcome ends a turn, and is the last event of a run.
type Outcome struct {
	Status   Status   `json:"status"`
	ExitCode int      `json:"exit_code"`
	Text     string   `json:"text"`
	Error    string   `json:"error"`
	Session  string   `json:"session"`
	Files    []string `json:"files_changed"`
	Usage    Usage    `json:"usage"`
	Window   int      `json:"-"`
}

// A Status says how a turn ended.
type Status string

// The statuses.
const (
	StatusOK          Status = "ok"
	StatusError       Status = "error"
	StatusUsage       Status = "usage"
	StatusDenied      Status = "denied"
	StatusLimit       Status = "limit"
	StatusCheckFailed Status = "check_failed"
	StatusInterrupted Status = "interrupted"
)

func (Start) Type() string      { return "start" }
func (User) Type() string       { return "user" }
func (Reasoning) Type() string  { return "reasoning" }
func (Assistant) Type() string  { return "assistant" }
func (Notice) Type() string     { return "notice" }
func (Delta) Type() string      { return "delta" }
func (Progress) Type() string   { return "progress" }
func (ToolCall) Type() string   { return "tool_call" }
func (Approval) Type() string   { return "approval" }
func (ToolResult) Type() string { return "tool_result" }
func (Usage) Type() string      { return "usage" }
func (Outcome) Type() string    { return "result" }

// Transient reports whether e matters only while it happens, and so has no
// place in a transcript.
func Transient(e Event) bool {
	switch e.(type) {
	case Delta, Progress:
		return true
	}
	return false
}

// MarshalEvent returns e as one line of JSON, with its newline.
func MarshalEvent(e Event) ([]byte, error) {
	fields, err := Marshal(e)
	if err != nil {
		return nil, err
	}
	return fmt.Appendf(nil, "{\"type\":%q,%s\n", e.Type(), fields[1:]), nil
}

var eventDecoders = map[string]func([]byte) (Event, error){
	"start":       decodeEvent[Start],
	"user":        decodeEvent[User],
	"reasoning":   decodeEvent[Reasoning],
	"assistant":   decodeEvent[Assistant],
	"notice":      decodeEvent[Notice],
	"delta":       decodeEvent[Delta],
	"tool_call":   decodeEvent[ToolCall],
	"approval":    decodeEvent[Approval],
	"tool_result": decodeEvent[ToolResult],
	"usage":       decodeEvent[Usage],
	"result":      decodeEvent[Outcome],
}

// UnmarshalEvent is the inverse of MarshalEvent.
func UnmarshalEvent(line []byte) (Event, error) {
	var head struct{ Type string }
	if err := json.Unmarshal(line, &head); err != nil {
		return nil, err
	}
	decode, ok := eventDecoders[head.Type]
	if !ok {
		return nil, fmt.Errorf("unknown event type %q", head.Type)
	}
	return decode(line)
}

func decodeEvent[E Event](line []byte) (Event, error) {
	var e E
	err := json.Unmarshal(line, &e)
	return e, err
}
