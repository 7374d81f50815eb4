package mock

import (
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"time"

	"minion/pkg/chat"
)

// A Request is a chat request as the server received it.
type Request struct {
	Number   int // counted from 1
	Time     time.Time
	Header   http.Header
	Body     []byte
	Messages []chat.Message
	Tools    []chat.Spec
	Tokens   int // the size of Prompt, by chat.Tokens
	Cached   int // the part of Tokens that it shares with the previous prompt and reply

	model          string
	stream, warmup bool
}

// Last returns the newest message.
func (r Request) Last() chat.Message { return r.Messages[len(r.Messages)-1] }

// Field returns the JSON of a top-level field of the body, or "" if it is absent.
func (r Request) Field(name string) string {
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(r.Body, &fields) // decode has checked it
	return string(fields[name])
}

// Prompt returns the tools and messages as one text. A request keeps the
// cache if its Prompt starts with the previous one's.
func (r Request) Prompt() string {
	var b strings.Builder
	for _, tool := range r.Tools {
		b.WriteString(tool.Name + " " + tool.Description + " " + string(tool.Parameters) + "\n")
	}
	for _, m := range r.Messages {
		b.WriteString(render(m))
	}
	return b.String()
}

func render(m chat.Message) string {
	text := "<" + string(m.Role) + ">" + m.Reasoning + m.Text
	for _, call := range m.Calls {
		text += "\n" + call.Name + " " + call.Args
	}
	return text + "\n"
}

// CommonPrefix returns the longest start that a and b share.
func CommonPrefix(a, b string) string {
	n := 0
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return a[:n]
}

// decode fills r from its Body.
func (r *Request) decode() error {
	var body struct {
		Model     string
		Stream    bool
		MaxTokens *int `json:"max_tokens"`
		Tools     []struct{ Function chat.Spec }
		Messages  []struct {
			Role      chat.Role
			Content   content
			Reasoning string      `json:"reasoning_content"`
			Calls     []chat.Call `json:"tool_calls"`
			CallID    string      `json:"tool_call_id"`
		}
	}
	if err := json.Unmarshal(r.Body, &body); err != nil {
		return err
	}
	if len(body.Messages) == 0 {
		return errors.New("no messages")
	}
	r.model, r.stream = body.Model, body.Stream
	r.warmup = body.MaxTokens != nil && *body.MaxTokens <= 1
	for _, tool := range body.Tools {
		r.Tools = append(r.Tools, tool.Function)
	}
	for _, m := range body.Messages {
		r.Messages = append(r.Messages, chat.Message{
			Role: m.Role, Text: string(m.Content), Reasoning: m.Reasoning, Calls: m.Calls, CallID: m.CallID,
		})
	}
	return nil
}

// content is a message's text, which comes as a string or as a list of parts.
type content string

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		return json.Unmarshal(data, (*string)(c))
	}
	var parts []struct{ Text content }
	err := json.Unmarshal(data, &parts)
	for _, part := range parts {
		*c += part.Text
	}
	return err
}
