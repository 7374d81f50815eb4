// Package chat holds the words that minion's other packages share: messages,
// calls, tools, plans, events, kinds of error and the token estimate.
// It does no I/O.
package chat

import (
	"bytes"
	"encoding/json"
)

// A Role says who wrote a message.
type Role string

// The roles of the Chat Completions protocol.
const (
	RoleSystem    Role = "system"
	RoleUser      Role = "user"
	RoleAssistant Role = "assistant"
	RoleTool      Role = "tool"
)

// A Message is one entry of a conversation. Once a server has seen it, it
// does not change until compaction, so that the server's cache stays valid.
type Message struct {
	Role      Role            `json:"role"`
	Text      string          `json:"content"`
	Reasoning string          `json:"reasoning_content,omitempty"`
	Details   json.RawMessage `json:"reasoning_details,omitempty"` // opaque; goes back as it came
	Calls     []Call          `json:"tool_calls,omitempty"`
	CallID    string          `json:"tool_call_id,omitempty"` // the call that a tool message answers

	// The rest is stored with the session and never sent.

	Note  bool                       `json:"note,omitempty"`  // minion wrote it, in the role's place
	Views []View                     `json:"views,omitempty"` // what it tells the model of files
	Extra map[string]json.RawMessage `json:"-"`               // stored keys that minion does not know
}

// IsRequest reports whether the user wrote m, rather than minion in the user's place.
func (m Message) IsRequest() bool { return m.Role == RoleUser && !m.Note }

// A View records that a message shows the model a file or a part of it.
// Views travel with their message, so what compaction drops is no longer
// seen, and what undo or the user changes no longer has the same Sum.
type View struct {
	Path   string `json:"path"` // absolute, symlinks resolved
	Sum    string `json:"sum"`  // identifies the whole file's content
	From   int    `json:"from,omitempty"`
	To     int    `json:"to,omitempty"`     // lines From to To, counted from 1
	Lines  int    `json:"lines,omitempty"`  // of the whole file
	Repeat bool   `json:"repeat,omitempty"` // the message only points to an earlier view
	Base   string `json:"base,omitempty"`   // the message shows only how the file differs from the content with this Sum
}

// A Call is a model's request to run a tool, as the model wrote it.
type Call struct {
	ID    string
	Name  string
	Args  string          // a JSON object, in the model's key order
	Extra json.RawMessage // opaque, such as a thought signature; goes back as it came
}

// Equal reports whether c and d are the same call.
func (c Call) Equal(d Call) bool {
	return c.ID == d.ID && c.Name == d.Name && c.Args == d.Args && bytes.Equal(c.Extra, d.Extra)
}

type wireCall struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	Function struct {
		Name string `json:"name"`
		Args string `json:"arguments"`
	} `json:"function"`
	Extra json.RawMessage `json:"extra_content,omitempty"`
}

// MarshalJSON encodes c in the Chat Completions form.
func (c Call) MarshalJSON() ([]byte, error) {
	w := wireCall{ID: c.ID, Type: "function", Extra: c.Extra}
	w.Function.Name, w.Function.Args = c.Name, c.Args
	return Marshal(w)
}

// UnmarshalJSON decodes the Chat Completions form.
func (c *Call) UnmarshalJSON(data []byte) error {
	var w wireCall
	err := json.Unmarshal(data, &w)
	*c = Call{ID: w.ID, Name: w.Function.Name, Args: w.Function.Args, Extra: w.Extra}
	return err
}
