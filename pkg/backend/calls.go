package backend

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"minion/pkg/chat"
	"minion/pkg/textcall"
)

// maxCalls is how many calls one reply may hold.
const maxCalls = 256

var errTooManyCalls = errors.New("the reply has more than 256 calls")

type callDelta struct {
	Index    *int
	ID       string
	Function functionDelta
	Extra    json.RawMessage `json:"extra_content"`
}

type functionDelta struct {
	Name      string
	Arguments json.RawMessage // a piece of them as a string, or all of them as an object
}

// A partialCall is a native call as far as it has come.
type partialCall struct {
	index    *int
	id, name string
	args     strings.Builder
	extra    json.RawMessage
	renamed  bool // its name has come again since its arguments closed

	// How far args is from closing.
	depth            int
	inString, escape bool
}

func (p *partialCall) write(piece string) {
	p.args.WriteString(piece)
	for _, b := range []byte(piece) {
		switch {
		case p.escape:
			p.escape = false
		case b == '"':
			p.inString = !p.inString
		case p.inString:
			p.escape = b == '\\'
		case b == '{':
			p.depth++
		case b == '}':
			p.depth--
		}
	}
}

func (p *partialCall) closed() bool { return p.args.Len() > 1 && p.depth <= 0 && !p.inString }

// A callList puts native calls together. Servers leave out, repeat and reuse
// both index and id, so no one field says where a piece belongs.
type callList struct {
	names []string // of the tools
	list  []*partialCall
}

func (l *callList) add(d callDelta) *partialCall {
	p, piece := l.find(d), plain(d.Function.Arguments)
	if p != nil && p.renamed && strings.HasPrefix(piece, "{") {
		d.Function.Name = cmp.Or(d.Function.Name, p.name)
	}
	name := d.Function.Name
	if p == nil || l.begins(d, p, piece) {
		p = &partialCall{index: d.Index}
		l.list = append(l.list, p)
	}
	p.renamed = p.closed() && (p.renamed || name != "")
	if p.name == "" || l.continuesName(p, name) {
		p.name += name
	}
	p.id = cmp.Or(p.id, d.ID)
	if len(d.Extra) > 0 && string(d.Extra) != "null" {
		p.extra = d.Extra
	}
	// Some servers open with {}, and some end by sending the whole again.
	if have := p.args.String(); p.closed() && (have == piece || have == "{}" && strings.HasPrefix(piece, "{")) {
		p.args.Reset()
	}
	p.write(piece)
	return p
}

// find returns the latest call that d could continue.
func (l *callList) find(d callDelta) (found *partialCall) {
	for _, p := range slices.Backward(l.list) {
		if d.Index != nil && p.index != nil && *d.Index != *p.index {
			continue
		}
		if d.ID == "" || d.ID == p.id {
			return p
		}
		found = cmp.Or(found, p)
	}
	return found
}

// begins reports whether d starts a new call, though it could continue p.
func (l *callList) begins(d callDelta, p *partialCall, piece string) bool {
	switch name := d.Function.Name; {
	case name == "" || p.name == "" || l.continuesName(p, name):
		return false
	case name != p.name:
		return true
	case d.ID != "" && d.ID == p.id:
		return p.closed() && strings.HasPrefix(piece, "{") && piece != p.args.String()
	}
	return p.closed() || d.ID != "" && p.id != "" && p.args.Len() == 0
}

func (l *callList) continuesName(p *partialCall, more string) bool {
	return p.args.Len() == 0 && slices.ContainsFunc(l.names, func(name string) bool { return strings.HasPrefix(name, p.name+more) })
}

// finish returns the calls up to the first that is not whole, and its fault.
// Those after it may depend on it.
func (l *callList) finish() (calls []chat.Call, fault error) {
	for _, p := range l.list {
		name, _, _ := strings.Cut(p.name, "<|") // gpt-oss leaks its header
		name = strings.TrimPrefix(name, "functions.")
		args, err := textcall.Repair(p.args.String())
		switch {
		case name == "" && p.args.Len() == 0:
			continue
		case name == "":
			return calls, errors.New("a call has no name")
		case err != nil:
			return calls, fmt.Errorf("%s: %w", name, err)
		}
		calls = append(calls, chat.Call{ID: p.id, Name: name, Args: args, Extra: p.extra})
	}
	return calls, nil
}

// identify gives each call an id that is new to the history, and restores the
// markers in its arguments.
func identify(calls []chat.Call, history []chat.Message) []chat.Call {
	if len(calls) == 0 {
		return nil
	}
	for i, call := range calls {
		same := func(c chat.Call) bool { return c.ID == call.ID }
		holds := func(m chat.Message) bool { return slices.ContainsFunc(m.Calls, same) }
		if call.ID == "" || slices.ContainsFunc(calls[:i], same) || slices.ContainsFunc(history, holds) {
			calls[i].ID = shortID(rand.Text())
		}
		calls[i].Args = textcall.UnescapeArgs(call.Args)
	}
	return calls
}

// A detailList puts together OpenRouter's reasoning_details, whose text comes
// in pieces and must go back whole, with its signature.
type detailList []*detail

type detail struct {
	fields map[string]json.RawMessage
	key    string // of the field that comes in pieces, if any
	text   strings.Builder
}

// add returns the size of what it added.
func (l *detailList) add(fields map[string]json.RawMessage) (size int) {
	kind := plain(fields["type"])
	key := map[string]string{"reasoning.text": "text", "reasoning.summary": "summary"}[kind]
	n := len(*l)
	if key == "" || n == 0 || (*l)[n-1].key != key || string((*l)[n-1].fields["index"]) != string(fields["index"]) {
		*l = append(*l, &detail{fields: map[string]json.RawMessage{}, key: key})
		size = 256 // so that empty ones count too
	}
	d := (*l)[len(*l)-1]
	for name, value := range fields {
		if key != "" && name == key {
			d.text.WriteString(plain(value))
			size += len(value)
		} else if plain(d.fields[name]) == "" {
			d.fields[name] = value
			size += len(name) + len(value)
		}
	}
	return size
}

func (l detailList) join() json.RawMessage {
	if len(l) == 0 {
		return nil
	}
	items := make([]map[string]json.RawMessage, len(l))
	for i, d := range l {
		if items[i] = d.fields; d.key != "" {
			d.fields[d.key] = json.RawMessage(chat.Quote(d.text.String()))
		}
	}
	data, _ := chat.Marshal(items) // they were decoded, so they encode
	return data
}
