package chat

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// A Tool is something that a model can call.
type Tool struct {
	Name        string
	Description string
	Params      []Param
	Aliases     []string // other agents' names for it: accepted, never shown

	// Plan checks a call and says what it would do. It changes nothing.
	// Its error goes to the model, so it should say what to do instead.
	Plan func(ctx context.Context, in Input) (*Plan, error)
}

// A Param is one argument of a tool.
type Param struct {
	Name        string
	Type        Type
	Description string
	Required    bool
	Hidden      bool // another agent's argument: accepted, never shown
	OrJSON      bool // an object or a list in a String's place is passed on, for the tool to make sense of
	Aliases     []string
}

// A Type is the JSON Schema type of a Param.
type Type string

// The types that an argument can have.
const (
	String  Type = "string"
	Integer Type = "integer"
	Object  Type = "object"
)

// An Input is a call whose arguments fit its tool.
type Input struct {
	Args    Args
	Budget  int       // the most tokens that the result may take
	Digest  int       // the size to aim for when the whole does not fit and a digest stands in; at most Budget
	History []Message // the conversation so far, for its Views; read only
}

// A Plan is what a call would do, with the function that does it.
// Verdict, preview, approval and checkpoint work on its description alone.
type Plan struct {
	Title   string   // the call's subject in a few words, for people: a path, a pattern, a command
	Reads   []string // absolute paths of the files or folders that it reads
	Writes  []string // absolute paths of the files that it writes
	Diff    string   // the unified diff of Writes
	Command string   // the shell command that it runs
	Env     []string // NAME=value pairs that Command gets as data
	Remote  []string // the words that name a call to another program, such as "mcp", server, tool

	// Run does it. An error is a failed Result with the error as its text.
	Run func(ctx context.Context, g Grant) (Result, error)
}

// A Grant holds the terms on which a plan runs.
type Grant struct {
	Risk   Risk              // the sandbox holds a command to this; High means none
	Plain  bool              // the rules saw all that the command does, so it may change files beside a credential
	Output func(line string) // is given a running command's latest line; may be nil
}

// A Result is what a tool tells the model.
type Result struct {
	Text    string
	Summary string // the outcome in a few words, for people: "42 lines", "exit 1"
	Failed  bool
	Blocked bool // the sandbox seems to have stopped the command
	Views   []View
}

// Failure returns the Result that tells the model of err.
func Failure(err error) Result {
	summary, _, _ := strings.Cut(err.Error(), "\n")
	return Result{Text: "error: " + err.Error(), Summary: fmt.Sprintf("%.500s", summary), Failed: true}
}

// Do runs p, and turns an error into a Result.
func (p *Plan) Do(ctx context.Context, g Grant) Result {
	res, err := p.Run(ctx, g)
	if err != nil {
		return Failure(err)
	}
	return res
}

// A Risk says how much harm an action could do.
type Risk int

// The risks, in rising order.
const (
	Low    Risk = iota // only reads, inside the project
	Medium             // changes the project, runs its code, or reads outside it
	High               // anything that undo or the sandbox cannot contain
)

var riskNames = []string{"low", "medium", "high"}

func (r Risk) String() string { return riskNames[r] }

// MarshalText implements encoding.TextMarshaler.
func (r Risk) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (r *Risk) UnmarshalText(text []byte) error {
	i := slices.Index(riskNames, string(text))
	if i < 0 {
		return fmt.Errorf("unknown risk %q", text)
	}
	*r = Risk(i)
	return nil
}

// A Spec is a tool as the model sees it. A session keeps its Specs unchanged,
// since they stand at the head of every prompt.
type Spec struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Parameters  json.RawMessage `json:"parameters"`
}

// Spec returns t's schema, with the properties in the order of t.Params.
func (t *Tool) Spec() Spec {
	var properties, required []string
	for _, p := range t.Params {
		if p.Hidden {
			continue
		}
		property := fmt.Sprintf(`%s:{"type":%q`, Quote(p.Name), p.Type)
		if p.Description != "" {
			property += `,"description":` + Quote(p.Description)
		}
		properties = append(properties, property+"}")
		if p.Required {
			required = append(required, Quote(p.Name))
		}
	}
	schema := `{"type":"object","properties":{` + strings.Join(properties, ",") + "}"
	if required != nil {
		schema += `,"required":[` + strings.Join(required, ",") + "]"
	}
	return Spec{Name: t.Name, Description: t.Description, Parameters: json.RawMessage(schema + "}")}
}

// Specs returns the Spec of each tool.
func Specs(tools []*Tool) []Spec {
	specs := make([]Spec, len(tools))
	for i, t := range tools {
		specs[i] = t.Spec()
	}
	return specs
}

// Find returns the tool that name stands for, or nil.
func Find(tools []*Tool, name string) *Tool {
	name = strings.TrimPrefix(name, "functions.")
	return lookUp(tools, name, func(t *Tool) (string, []string) { return t.Name, t.Aliases })
}

// lookUp returns the item that has the given name or, failing that, alias.
// Case and separators do not count, so filePath finds file_path.
func lookUp[T any](items []*T, name string, names func(*T) (string, []string)) *T {
	same := func(s string) bool { return strings.EqualFold(bare(s), bare(name)) }
	var byAlias *T
	for _, item := range items {
		switch own, aliases := names(item); {
		case own == name:
			return item
		case byAlias == nil && (same(own) || slices.ContainsFunc(aliases, same)):
			byAlias = item
		}
	}
	return byAlias
}

func bare(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || r == ' ' {
			return -1
		}
		return r
	}, name)
}
