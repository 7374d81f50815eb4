package risk

import (
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"minion/pkg/chat"
)

func stringVar(value string) expand.Variable {
	return expand.Variable{Set: true, Kind: expand.String, Str: value}
}

// either returns what is known of a variable that has one of two values.
func either(a, b expand.Variable) string {
	isNumber := func(v expand.Variable) bool {
		return v.Kind == expand.String && strings.Trim(v.Str, "0123456789"+someName) == ""
	}
	if isNumber(a) && isNumber(b) {
		return someName
	}
	return anything
}

func (w *walker) set(name, value string) { w.setVar(name, stringVar(value)) }

func (w *walker) setVar(name string, v expand.Variable) {
	w.spend(len(w.vars) / 8)
	w.vars = maps.Clone(w.vars)
	w.vars[name] = v
}

// setArgs sets $0, $1 and so on. With no words it forgets them.
func (w *walker) setArgs(words []string) {
	w.vars = maps.Clone(w.vars)
	maps.DeleteFunc(w.vars, func(name string, _ expand.Variable) bool { return !syntax.ValidName(name) })
	for i, word := range words {
		w.vars[strconv.Itoa(i)] = stringVar(word)
	}
	if len(words) > 0 {
		w.vars["@"] = expand.Variable{Set: true, Kind: expand.Indexed, List: words[1:]}
	}
}

// declare judges export, local and the like. Their options are left to the table.
func (w *walker) declare(c *syntax.DeclClause) {
	if len(c.Args) == 0 {
		w.call([]string{c.Variant.Value}, nil)
	}
	for _, a := range c.Args {
		if a.Name == nil {
			w.call(append([]string{c.Variant.Value}, w.fields(a.Value)...), nil)
			continue
		}
		if w.assignment(a); c.Variant.Value == "export" {
			w.export(a.Name.Value, w.vars[a.Name.Value].Str)
		}
	}
}

func (w *walker) assignment(a *syntax.Assign) {
	v := w.value(a)
	w.assign(a.Name.Value, v.String())
	w.setVar(a.Name.Value, v)
}

// value returns what is known of the variable that a assigns to.
func (w *walker) value(a *syntax.Assign) expand.Variable {
	hasIndex := func(e *syntax.ArrayElem) bool { return e.Index != nil }
	switch {
	case a.Naked || a.Append || a.Index != nil || a.Array != nil && slices.ContainsFunc(a.Array.Elems, hasIndex):
		w.substitute(a)
		return stringVar(anything)
	case a.Array == nil:
		return stringVar(w.literal(a.Value))
	}
	v := expand.Variable{Set: true, Kind: expand.Indexed}
	for _, e := range a.Array.Elems {
		v.List = append(v.List, w.fields(e.Value)...)
	}
	return v
}

// shellVars change what bash does even when they are not exported.
var shellVars = []string{"PATH", "HOME", "PWD", "CDPATH", "GLOBIGNORE", "EXECIGNORE", "BASH_CMDS", "BASH_ALIASES", "PS4", "POSIXLY_CORRECT"}

// assign sets a variable, which programs see if the shell inherited it.
func (w *walker) assign(name, value string) {
	w.checkIndex(value)
	w.set(name, value)
	if _, inherited := os.LookupEnv(name); inherited || slices.Contains(shellVars, name) {
		w.export(name, value)
	}
}

// harmlessVars cannot make a program run other code or use other files.
var harmlessVars = []string{
	"IFS", "LANG", "LC_ALL", "LC_COLLATE", "LC_CTYPE", "TZ", "TERM", "COLUMNS", "NO_COLOR", "FORCE_COLOR", "CI", "DEBUG", "PORT",
	"CGO_ENABLED", "GOOS", "GOARCH", "NODE_ENV", "RUST_LOG", "RUST_BACKTRACE", "PYTHONUNBUFFERED", "PYTHONDONTWRITEBYTECODE",
}

// export judges a variable that programs will see. It could turn any of them
// into something else, as LD_PRELOAD and GIT_EXTERNAL_DIFF do.
func (w *walker) export(name, value string) {
	isPlainPager := strings.HasSuffix(name, "PAGER") && (value == "cat" || value == "")
	if !slices.Contains(harmlessVars, name) && !isPlainPager {
		w.add(Part{Risk: chat.Medium, Reason: "sets " + show(name), Opaque: true, Words: []string{name + "="}, lead: 1})
	}
}
