package risk

import (
	_ "embed"
	"strings"
	"sync"

	"minion/pkg/chat"
)

// programsText is what is known of programs. Its head explains its form.
//
//go:embed programs.txt
var programsText string

// An effect is what a program does, whatever its arguments.
type effect struct {
	risk   chat.Risk
	phrase string // follows the program's name in a reason
	opaque bool
}

var effects = map[string]effect{
	"look":      {},
	"list":      {}, // prints names of files below its operands
	"filter":    {}, // prints some of its input's lines
	"word":      {}, // prints a number or a plain word
	"inspect":   {chat.Medium, "reads outside the project", false},
	"change":    {chat.Medium, "changes the project", false},
	"fetch":     {chat.Medium, "uses the network", false},
	"temp":      {chat.Medium, "makes a temporary file", false},
	"unpack":    {chat.Medium, "writes files", true},
	"install":   {chat.Medium, "installs packages", true},
	"run":       {chat.Medium, "runs code", true},
	"shell":     {chat.Medium, "changes how the shell works", true},
	"unknown":   {chat.Medium, "is an unknown program", true},
	"outside":   {chat.High, "writes outside the project", false},
	"service":   {chat.High, "acts through a service, outside the project", false},
	"hook":      {chat.High, "changes git's own files", false},
	"discard":   {chat.High, "discards work", false},
	"secret":    {chat.High, "uses your credentials", false},
	"send":      {chat.High, "sends data out", false},
	"privilege": {chat.High, "uses privilege", false},
	"kill":      {chat.High, "ends processes", false},
}

// A program is a row of the table.
type program struct {
	effect   string
	operands []string // a role for each; one that ends in "*" repeats
	options  map[string]option
}

// An option says what a flag changes.
type option struct {
	values []string // the role of each value that it takes
	effect string   // replaces the program's
	repeat string   // replaces the role that repeats
	drop   string   // "^" or "$": it stands in for the first or the last operand
}

// programs maps a program's name, with any subcommands, to its row.
var programs = sync.OnceValue(func() map[string]*program {
	table := map[string]*program{}
	for line := range strings.Lines(strings.ReplaceAll(programsText, "\n\t", " ")) {
		if line[0] == '#' || line[0] == '\n' {
			continue
		}
		columns := strings.Split(line+"|||", "|")
		p := &program{strings.TrimSpace(columns[1]), strings.Fields(columns[2]), parseOptions(columns[3])}
		for _, name := range parseNames(columns[0]) {
			table[name] = p
		}
	}
	return table
})

// parseNames turns "a b/x y" into "a x", "a y", "b x" and "b y".
func parseNames(column string) []string {
	names := []string{""}
	for level := range strings.SplitSeq(column, "/") {
		var longer []string
		for _, name := range names {
			for word := range strings.FieldsSeq(level) {
				longer = append(longer, strings.TrimSpace(name+" "+word))
			}
		}
		names = longer
	}
	return names
}

func parseOptions(column string) map[string]option {
	options := map[string]option{}
	for text := range strings.FieldsSeq(column) {
		flags := strings.TrimRight(text, "^$")
		o := option{drop: text[len(flags):]}
		flags, o.repeat, _ = strings.Cut(flags, ">")
		flags, o.effect, _ = strings.Cut(flags, ":")
		flags, values, ok := strings.Cut(flags, "=")
		if ok {
			o.values = strings.Split(values, "+")
		}
		for flag := range strings.SplitSeq(flags, ",") {
			options[flag] = o
		}
	}
	return options
}

// lookUp returns the row for a program's name, and the name that it stands
// under: python3.12 is python, and mkfs.ext4 is mkfs. No such guess makes it low.
func lookUp(name string) (string, *program) {
	stem, _, _ := strings.Cut(name, ".ext")
	for _, n := range []string{name, strings.TrimRight(name, "0123456789."), stem} {
		if p := programs()[n]; p != nil && !strings.Contains(n, " ") && (n == name || effects[p.effect].risk > chat.Low) {
			return n, p
		}
	}
	return name, &program{effect: "unknown"}
}

// option returns what p's table says of a long flag. Programs accept any
// unambiguous start of one, so that counts too, unless it would lower the risk.
func (p *program) option(flag string) (option, bool) {
	if o, ok := p.options[flag]; ok || len(flag) < len("--a") || flag[1] != '-' {
		return o, ok
	}
	best := ""
	for name, o := range p.options {
		raises := effects[o.effect].risk > effects[p.effect].risk || o.repeat != "" && o.repeat != "text" ||
			len(o.values) > 0 && o.values[0] != "text"
		if raises && strings.HasPrefix(name, flag) && (best == "" || name < best) {
			best = name
		}
	}
	return p.options[best], best != ""
}

// role returns the role of operand i of n.
func role(roles []string, i, n int) string {
	for k, r := range roles {
		if repeated, ok := strings.CutSuffix(r, "*"); ok {
			if after := len(roles) - k - 1; i >= n-after && i >= k {
				return roles[len(roles)-(n-i)]
			}
			return repeated
		}
		if k == i {
			return r
		}
	}
	return "any"
}
