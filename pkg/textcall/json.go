package textcall

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"minion/pkg/chat"
)

// maxDepth is how deep arguments may nest.
const maxDepth = 100

// Repair returns a call's arguments as a valid JSON object, in their order.
// It mends trailing commas, raw control characters in strings, and an object
// that was encoded as a string. It never closes what was left open: the error
// is then ErrCut.
func Repair(args string) (string, error) {
	args = strings.TrimSpace(args)
	if args == "" || args == "null" {
		return "{}", nil
	}
	c := &cursor{s: args}
	value := c.value(strictJSON)
	if c.err == nil && !c.atEnd() {
		c.fail("expected the end")
	}
	switch {
	case c.err != nil:
		return "", c.err
	case value[0] == '"':
		return Repair(unquote(value))
	case value[0] != '{':
		return "", errors.New("the arguments are not a JSON object")
	}
	return value, nil
}

// A notation is a way of writing values.
type notation int

const (
	strictJSON notation = iota
	gemma               // bare keys; raw strings between a pair of tokens
	python              // literals
)

// value reads one value and returns it as JSON. Valid JSON keeps its bytes.
func (c *cursor) value(n notation) string {
	c.space()
	w := transcriber{cursor: c, notation: n}
	w.value(0)
	return w.out.String()
}

// A transcriber copies a value from a cursor, as JSON.
type transcriber struct {
	*cursor
	notation notation
	out      strings.Builder
}

func (t *transcriber) value(depth int) {
	switch {
	case t.err != nil:
	case depth > maxDepth:
		t.fail("nested more than %d deep", maxDepth)
	case t.accept("{"):
		t.list("{", "}", func() { t.member(depth + 1) })
	case t.accept("["):
		t.list("[", "]", func() { t.value(depth + 1) })
	case !t.text():
		t.scalar()
	}
}

func (t *transcriber) list(open, end string, item func()) {
	t.out.WriteString(open + t.space())
	for comma := ""; t.err == nil && !t.accept(end); {
		t.out.WriteString(comma)
		if item(); t.err != nil {
			return
		}
		t.out.WriteString(t.space())
		if !t.peek(end) {
			t.expect(",", end)
			comma = "," + t.space()
		}
	}
	t.out.WriteString(end)
}

func (t *transcriber) member(depth int) {
	switch {
	case t.text():
	case t.notation == gemma:
		t.out.WriteString(chat.Quote(t.name()))
	default:
		t.fail("expected a key in double quotes")
	}
	if t.expect(":"); t.err == nil {
		t.out.WriteString(":" + t.space())
		t.value(depth)
	}
}

func (t *transcriber) scalar() {
	word := t.span(func(b byte) bool { return isName(b) || b == '+' })
	if t.notation == python {
		word = strings.Replace(strings.ToLower(word), "none", "null", 1)
	}
	if !json.Valid([]byte(word)) {
		t.fail("expected a JSON value")
	}
	t.out.WriteString(word)
}

// text copies a string, if one comes next.
func (t *transcriber) text() bool {
	var quotes []string
	switch t.notation {
	case gemma:
		quotes = []string{`<|"|>`, "<escape>"}
	case python:
		quotes = []string{`"""`, "'''", `"`, "'"}
	}
	quote := t.next(quotes)
	t.i += len(quote)
	switch {
	case quote != "" && t.notation == gemma:
		t.out.WriteString(chat.Quote(t.through(quote)))
	case quote != "":
		t.out.WriteString(chat.Quote(t.pythonString(quote)))
	case t.accept(`"`):
		t.out.WriteString(t.jsonString())
	default:
		return false
	}
	return true
}

// jsonString reads the rest of a string, and returns all of it.
func (c *cursor) jsonString() string {
	var out strings.Builder
	out.WriteByte('"')
	for c.err == nil && !c.accept(`"`) {
		switch {
		case c.atEnd():
			c.fail("unclosed string")
		case c.s[c.i] == '\\':
			out.WriteString(c.jsonEscape())
		case c.s[c.i] < ' ':
			out.WriteString(strings.Trim(chat.Quote(c.s[c.i:c.i+1]), `"`))
			c.i++
		default:
			out.WriteString(c.span(func(b byte) bool { return b >= ' ' && b != '"' && b != '\\' }))
		}
	}
	quoted := strings.ToValidUTF8(out.String(), "\uFFFD") + `"`
	if c.err == nil && (strings.Contains(quoted, `\ud`) || strings.Contains(quoted, `\uD`)) {
		return chat.Quote(unquote(quoted)) // half a surrogate pair would make servers refuse the history
	}
	return quoted
}

func (c *cursor) jsonEscape() string {
	start, size := c.i, 2
	if c.peek(`\u`) {
		size = 6
	}
	if c.i = min(start+size, len(c.s)); c.i < start+size {
		c.short = true
	}
	escape := c.s[start:c.i]
	if c.i < start+size || !strings.Contains(`"\/bfnrt`, escape[1:]) && !json.Valid(fmt.Appendf(nil, `"%s"`, escape)) {
		c.fail(`a backslash in a string must be written \\`)
	}
	return escape
}

// pythonString reads the rest of a string, and returns its value.
func (c *cursor) pythonString(quote string) string {
	var out strings.Builder
	for c.err == nil && !c.accept(quote) {
		switch {
		case c.atEnd():
			c.fail("unclosed string")
		case c.accept(`\"`, `\'`):
			out.WriteByte(c.s[c.i-1])
		default:
			r, _, rest, err := strconv.UnquoteChar(c.s[c.i:], 0)
			if err != nil { // Python keeps the backslash of an unknown escape
				r, rest = '\\', c.s[c.i+1:]
			}
			out.WriteRune(r)
			c.i = len(c.s) - len(rest)
		}
	}
	return out.String()
}

// unquote returns the value of a valid JSON string, and "" for anything else.
func unquote(quoted string) string {
	var s string
	if json.Unmarshal([]byte(quoted), &s) != nil {
		return ""
	}
	return s
}

// An object collects arguments in the order in which they were written.
type object struct {
	members []string
	seen    map[string]bool
}

func (o *object) add(c *cursor, key, value string) {
	if o.seen == nil {
		o.seen = map[string]bool{}
	}
	if o.seen[key] {
		c.fail("%s is given twice", key)
	}
	o.seen[key] = true
	o.members = append(o.members, chat.Quote(key)+":"+value)
}

func (o *object) String() string { return "{" + strings.Join(o.members, ",") + "}" }
