package chat

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Args holds a call's arguments under their proper names, each as a string,
// an int or a json.RawMessage, according to its Type.
type Args map[string]any

// String returns the named argument, or "" if it was not given.
func (a Args) String(name string) string { s, _ := a[name].(string); return s }

// Int returns the named argument, or 0 if it was not given.
func (a Args) Int(name string) int { n, _ := a[name].(int); return n }

// Object returns the named argument, or nil if it was not given.
func (a Args) Object(name string) json.RawMessage { o, _ := a[name].(json.RawMessage); return o }

// Bind fits a call's JSON arguments to t's parameters. It repairs their shape
// (an alias, a quoted number) and never their content. Its error shows a
// right call.
func (t *Tool) Bind(arguments string) (Args, error) {
	args, err := t.bind(arguments)
	if err != nil {
		return nil, fmt.Errorf("%w. Call it like this: %s", err, t.Example())
	}
	return args, nil
}

func (t *Tool) bind(arguments string) (Args, error) {
	var given map[string]json.RawMessage
	if json.Unmarshal([]byte(arguments), &given) != nil {
		return nil, errors.New("the arguments are not a JSON object")
	}
	params := make([]*Param, len(t.Params))
	for i := range t.Params {
		params[i] = &t.Params[i]
	}
	args := Args{}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		raw := given[key]
		if string(raw) == "null" {
			continue
		}
		p := lookUp(params, key, func(p *Param) (string, []string) { return p.Name, p.Aliases })
		if p == nil {
			if isRemark(key, raw) {
				continue
			}
			return nil, fmt.Errorf("%s has no argument %q", t.Name, key)
		}
		value, ok := p.Type.decode(raw)
		if !ok && p.OrJSON {
			value = raw
		} else if !ok {
			return nil, fmt.Errorf("%q must be a JSON %s", p.Name, p.Type)
		}
		if earlier, ok := args[p.Name]; ok && fmt.Sprint(earlier) != fmt.Sprint(value) {
			return nil, fmt.Errorf("%q is given twice, under two names", p.Name)
		}
		if value != nil {
			args[p.Name] = value
		}
	}
	for _, p := range t.Params {
		if _, ok := args[p.Name]; p.Required && !ok {
			return nil, fmt.Errorf("%q is missing", p.Name)
		}
	}
	return args, nil
}

// Encode returns bound arguments as a JSON object, in the order of t.Params.
func (t *Tool) Encode(args Args) json.RawMessage {
	var fields []string
	for _, p := range t.Params {
		if value, ok := args[p.Name]; ok {
			data, _ := Marshal(value) // Bind has decoded it
			fields = append(fields, Quote(p.Name)+":"+string(data))
		}
	}
	return json.RawMessage("{" + strings.Join(fields, ",") + "}")
}

// isRemark reports whether an unknown argument can be dropped without
// changing what the call means. Dropping "append":true would lose a file.
func isRemark(key string, raw json.RawMessage) bool {
	return slices.Contains([]string{"description", "explanation", "reason", "justification", "thought"}, key) ||
		slices.Contains([]string{"false", `"false"`, `""`, "[]", "{}"}, string(raw))
}

// decode returns the value of raw as a t. A nil value counts as not given.
func (t Type) decode(raw json.RawMessage) (value any, ok bool) {
	text := string(raw)
	quoted := json.Unmarshal(raw, &text) == nil
	if t == String {
		// A bare number reads the same as its text. An object or a list
		// does not: its layout is lost.
		return text, quoted || !strings.ContainsAny(text[:1], "{[")
	}
	text = strings.TrimSpace(text)
	if text == "" || text == "null" {
		return nil, true
	}
	if t == Object {
		return json.RawMessage(text), text[0] == '{' && json.Valid([]byte(text))
	}
	f, err := strconv.ParseFloat(text, 64)
	return int(math.Ceil(min(max(f, math.MinInt32), math.MaxInt32))), err == nil && !math.IsNaN(f)
}

// Example returns a call of t with a placeholder for each argument.
func (t *Tool) Example() string {
	placeholders := map[Type]string{String: `"..."`, Integer: "1", Object: "{}"}
	var fields, optional []string
	for _, p := range t.Params {
		if p.Required {
			fields = append(fields, Quote(p.Name)+":"+placeholders[p.Type])
		} else if !p.Hidden {
			optional = append(optional, p.Name)
		}
	}
	example := t.Name + " {" + strings.Join(fields, ",") + "}"
	if optional != nil {
		example += " (optional: " + strings.Join(optional, ", ") + ")"
	}
	return example
}
