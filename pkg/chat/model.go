package chat

import (
	"cmp"
	"context"
	"time"
)

// A Model answers requests.
type Model interface {
	// Complete sends one request and waits for the whole reply, retrying the
	// failures that pass. Meanwhile it emits Delta, Progress and Notice events.
	// With an error it returns the text that had arrived, and no calls.
	Complete(ctx context.Context, req Request, emit func(Event)) (Reply, error)

	// Window returns the context window in tokens, or 0 while it is unknown.
	// It does not block.
	Window() int
}

// A Request asks for the next message of a conversation.
type Request struct {
	Messages       []Message // the system message comes first
	Tools          []Spec
	Known          func(name string) bool // reports whether a call written as text names a tool
	Estimate       int                    // the prompt's expected size in tokens
	MaxTokens      int                    // 0 leaves it to the server
	ReasoningLimit int                    // characters of reasoning after which a reply with nothing else is cut; 0 for none
	NoCalls        bool                   // the tools stay in the prompt, but the reply must be text
	Unstick        bool                   // sample against repetition, where the server can
}

// A Reply is a model's answer to a Request.
type Reply struct {
	Message Message // its calls are whole, and have distinct ids and valid arguments
	Finish  Finish
	Fault   error // why a call that the model began is not in Message
	Usage   Usage
}

// A Finish says why a reply ended.
type Finish int

// The ways in which a reply ends.
const (
	Finished    Finish = iota // the model ended it
	CutByLength               // MaxTokens or the window ended it
	Overthought               // ReasoningLimit ended it
)

// Usage counts the tokens of one request, or of several added up.
// As an event it follows each reply.
type Usage struct {
	Input     int `json:"input_tokens"` // not served from the cache
	CacheRead int `json:"cache_read_tokens"`
	Output    int `json:"output_tokens"` // without Reasoning
	Reasoning int `json:"reasoning_tokens"`
	Context   int `json:"context_tokens"` // prompt and reply of the latest request

	Requests   int           `json:"-"`
	FirstToken time.Duration `json:"-"` // the wait before the first request's first token
	Generating time.Duration `json:"-"` // from first token to last
}

// Prompt returns the size of the prompt, cached or not.
func (u Usage) Prompt() int { return u.Input + u.CacheRead }

// Add adds a later request to the totals in u.
func (u *Usage) Add(v Usage) {
	if u.Requests == 0 {
		u.FirstToken = v.FirstToken
	}
	u.Input += v.Input
	u.CacheRead += v.CacheRead
	u.Output += v.Output
	u.Reasoning += v.Reasoning
	u.Context = cmp.Or(v.Context, u.Context)
	u.Requests += v.Requests
	u.Generating += v.Generating
}

// An OverflowError reports that a request did not fit the model's window.
type OverflowError struct {
	Prompt int // the prompt's size by the server's count, or 0
	Err    error
}

func (e *OverflowError) Error() string { return e.Err.Error() }
func (e *OverflowError) Unwrap() error { return e.Err }

// A GarbledError reports that the server could not parse what its model
// wrote. Sending the same request again is less likely to help than telling
// the model so.
type GarbledError struct{ Err error }

func (e *GarbledError) Error() string { return e.Err.Error() }
func (e *GarbledError) Unwrap() error { return e.Err }
