package session

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"minion/pkg/chat"
)

// version is that of the format of ID.json. The Python minion's has none.
const version = 1

// maxFileSize bounds ID.json, and one line of ID.jsonl.
const maxFileSize = 256 << 20

// A summary is the first line of ID.json: all that a listing needs.
type summary struct {
	Version     int     `json:"version"`
	ID          string  `json:"id"`
	Title       string  `json:"title"`
	Description string  `json:"description,omitempty"`
	DescTurns   int     `json:"desc_turns,omitempty"`
	Preview     string  `json:"first_prompt"`
	Count       int     `json:"message_count"`
	Source      string  `json:"source"`
	URL         string  `json:"base_url,omitempty"`
	Model       string  `json:"model"`
	Dir         string  `json:"cwd"`
	Created     float64 `json:"created_at"`
	Updated     float64 `json:"updated_at"`
	Started     float64 `json:"started_at"`
	Requests    int     `json:"api_calls"`
	chat.Usage
}

// A state is the second line.
type state struct {
	Tools   []chat.Spec     `json:"tools"`
	Changed []string        `json:"files_changed,omitempty"`
	Notes   []string        `json:"pending_notes,omitempty"`
	Quirks  json.RawMessage `json:"server_quirks,omitempty"`
}

// A file is the whole of ID.json, as it is read.
type file struct {
	summary
	state
	Messages []storedMessage `json:"messages"`
}

// A storedMessage takes the forms that a message has in other programs' files.
type storedMessage struct {
	chat.Message
	Content any          `json:"content"` // a text, null or a list of parts
	Calls   []storedCall `json:"tool_calls"`
}

// A storedCall is a chat.Call spelt out, so that a strict decoder sees its keys.
type storedCall struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	Function struct {
		Name string `json:"name"`
		Args any    `json:"arguments"` // JSON in a text, or an object
	} `json:"function"`
	Extra json.RawMessage `json:"extra_content"`
}

type object = map[string]json.RawMessage

// The text between a summary and the rest, and at the end of a whole file.
const (
	lineBreak = ",\n"
	ending    = "\n]}\n"
)

func (s *Session) summary() summary {
	count := 0
	for _, m := range s.Messages {
		if m.Role != chat.RoleSystem {
			count++
		}
	}
	return summary{
		Version: version, ID: s.ID, Title: s.Title, Description: s.Description, DescTurns: s.DescTurns,
		Preview: clip(firstPrompt(s.Messages), maxPreview), Count: count,
		Source: s.Source, URL: s.URL, Model: s.Model, Dir: s.Dir,
		Created: seconds(s.Created), Updated: seconds(s.Updated), Started: s.started,
		Requests: s.Usage.Requests, Usage: s.Usage,
	}
}

// encode returns one JSON object: the summary, the state, any unknown keys and
// then the messages, each on a line.
func (s *Session) encode() ([]byte, error) {
	pieces := [][]byte{[]byte("{")}
	for _, part := range []any{s.summary(), state{s.Tools, s.Changed, s.Notes, s.Quirks}, s.extra} {
		data, err := chat.Marshal(part)
		if err != nil {
			return nil, err
		}
		if data[0] == '{' && len(data) > len("{}") {
			pieces = append(pieces, data[1:len(data)-1], []byte(lineBreak))
		}
	}
	if err := s.updateLines(); err != nil {
		return nil, err
	}
	pieces = append(pieces, []byte(`"messages":[`))
	for _, line := range s.lines {
		pieces = append(pieces, line.data)
	}
	data := bytes.Join(append(pieces, []byte(ending)), nil)
	if len(data) > maxFileSize {
		return nil, fmt.Errorf("it is past the limit of %d MiB; compact it", maxFileSize>>20)
	}
	return data, nil
}

// A line is a message with its encoding, which starts by ending the line before.
type line struct {
	message chat.Message
	data    []byte
}

// updateLines encodes the messages from the first that has changed since the
// last call, which is nearly always the newest.
func (s *Session) updateLines() error {
	n := 0
	for n < min(len(s.lines), len(s.Messages)) && reflect.DeepEqual(&s.lines[n].message, &s.Messages[n]) {
		n++
	}
	s.lines = slices.Delete(s.lines, n, len(s.lines))
	for _, m := range s.Messages[n:] {
		data, err := encodeMessage(m)
		if err != nil {
			return err
		}
		separator := lineBreak
		if len(s.lines) == 0 {
			separator = "\n"
		}
		m.Calls, m.Views = slices.Clone(m.Calls), slices.Clone(m.Views) // they may be changed in place
		s.lines = append(s.lines, line{m, append([]byte(separator), data...)})
	}
	return nil
}

// encodeMessage puts back m's unknown keys. Content or calls that were stored
// in a richer form keep it, for as long as m says the same.
func encodeMessage(m chat.Message) ([]byte, error) {
	data, err := chat.Marshal(m)
	if err != nil || len(m.Extra) == 0 {
		return data, err
	}
	var stored storedMessage
	fields := maps.Clone(m.Extra)
	extra, err := chat.Marshal(m.Extra)
	if err := errors.Join(err, json.Unmarshal(extra, &stored), json.Unmarshal(data, &fields)); err != nil {
		return nil, err
	}
	was := stored.message()
	if raw, ok := m.Extra["content"]; ok && was.Text == m.Text {
		fields["content"] = raw
	}
	if raw, ok := m.Extra["tool_calls"]; ok && slices.EqualFunc(was.Calls, m.Calls, chat.Call.Equal) {
		fields["tool_calls"] = raw
	} else if len(m.Calls) == 0 {
		delete(fields, "tool_calls")
	}
	return chat.Marshal(fields)
}

func (s storedMessage) message() chat.Message {
	m := s.Message
	m.Text = textOf(s.Content)
	for _, c := range s.Calls {
		args, ok := c.Function.Args.(string)
		if !ok && c.Function.Args != nil {
			data, _ := chat.Marshal(c.Function.Args) // it was decoded from JSON
			args = string(data)
		}
		m.Calls = append(m.Calls, chat.Call{ID: c.ID, Name: c.Function.Name, Args: cmp.Or(args, "{}"), Extra: c.Extra})
	}
	return m
}

// textOf returns the text of a message's content.
func textOf(content any) string {
	switch c := content.(type) {
	case string:
		return c
	case map[string]any:
		return textOf(c["text"])
	case []any:
		var texts []string
		for _, part := range c {
			if text := textOf(part); text != "" {
				texts = append(texts, text)
			}
		}
		return strings.Join(texts, "\n")
	}
	return ""
}

// seconds returns t as the file has it: seconds since 1970, with a fraction.
func seconds(t time.Time) float64 { return float64(t.UnixMicro()) / 1e6 }

// instant is the inverse of seconds. For a time that is missing or absurd it returns otherwise.
func instant(seconds float64, otherwise time.Time) time.Time {
	if seconds <= 0 || seconds > 1e11 {
		return otherwise
	}
	return time.UnixMicro(int64(seconds*1e6 + 0.5))
}
