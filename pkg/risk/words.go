package risk

import (
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"minion/pkg/chat"
	"minion/pkg/secret"
	"minion/pkg/workspace"
)

// These private-use characters stand in a word for what is only known when
// the command runs.
const (
	anything = "\uE000" // any text
	someName = "\uE001" // a number, a word or a relative path that stays below its folder
	ownJob   = "\uE002" // the id of a process that this command started
)

// pipePath stands for the path that a process substitution is given.
const pipePath = "/dev/fd/63"

func isVague(word string) bool { return strings.ContainsAny(word, anything+someName+ownJob) }

// maxShown bounds a word in a reason, in characters.
const maxShown = 80

// show returns word as it is written in a reason.
func show(word string) string {
	runes := []rune(strings.NewReplacer(anything, "*", someName, "*", ownJob, "*", "\n", " ").Replace(word))
	if len(runes) > maxShown {
		return string(runes[:maxShown/2]) + "..." + string(runes[len(runes)-maxShown/2:])
	}
	return string(runes)
}

// fields expands words as the arguments of a command.
func (w *walker) fields(words ...*syntax.Word) []string {
	var all []string
	for _, word := range words {
		e := w.expansion(word)
		if braces(word) > maxBraces {
			giveUp()
		}
		if multiplies(word) {
			all = append(all, anything)
			continue
		}
		start := len(all)
		for field, err := range expand.FieldsSeq(e.config, word) {
			w.spend(1 + len(field)/64)
			if err != nil {
				all = append(all, anything)
				break
			}
			all = append(all, e.mark(field))
		}
		if len(all) == start && e.vague != "" {
			all = append(all, e.vague)
		}
	}
	return all
}

func braces(word *syntax.Word) (n int) {
	for _, part := range word.Parts {
		if lit, ok := part.(*syntax.Lit); ok {
			n += strings.Count(lit.Value, "{")
		}
	}
	return n
}

// multiplies reports whether word holds a ${x//a/b}, whose size has no bound.
func multiplies(word *syntax.Word) (found bool) {
	syntax.Walk(word, func(node syntax.Node) bool {
		p, ok := node.(*syntax.ParamExp)
		found = found || ok && p.Repl != nil && p.Repl.All
		_, isStmt := node.(*syntax.Stmt)
		return !isStmt
	})
	return found
}

// literal expands word as the value of a variable.
func (w *walker) literal(word *syntax.Word) string { return w.expandWith(expand.Literal, word) }

// document returns the text of a here-document.
func (w *walker) document(r *syntax.Redirect) string {
	if end := r.Word.Lit(); r.Hdoc != nil && (end == "" || strings.Contains(end, `\`)) {
		return r.Hdoc.Lit() // its delimiter is quoted
	}
	return w.expandWith(expand.Document, r.Hdoc)
}

func (w *walker) expandWith(how func(*expand.Config, *syntax.Word) (string, error), word *syntax.Word) string {
	if word == nil {
		return ""
	}
	e := w.expansion(word)
	if multiplies(word) {
		return anything
	}
	text, err := how(e.config, word)
	if err != nil {
		return anything
	}
	return e.mark(text)
}

// substitute judges the commands inside node, whether or not bash would reach
// them, and returns what is known of their output.
func (w *walker) substitute(node syntax.Node) map[*syntax.CmdSubst]string {
	outputs := map[*syntax.CmdSubst]string{}
	syntax.Walk(node, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.CmdSubst:
			w.apart(func() { w.stmts(n.Stmts...) })
			outputs[n] = w.stdout
			return false
		case *syntax.Stmt:
			w.apart(func() { w.stmts(n) })
			return false
		case *syntax.ParamExp:
			if n.Excl && n.Index == nil || n.Exp != nil && n.Exp.Op == syntax.OtherParamOps {
				w.add(Part{Risk: chat.Medium, Reason: "expands a variable's value again", Opaque: true})
			}
		case *syntax.SglQuoted:
			w.checkIndex(n.Value)
		}
		return true
	})
	return outputs
}

// checkIndex looks for a command in what could be an array's index: bash
// runs it if the text ever reaches arithmetic or a test of a variable.
func (w *walker) checkIndex(text string) {
	name, index, _ := strings.Cut(text, "[")
	if syntax.ValidName(name) && (strings.Contains(index, "$(") || strings.Contains(index, "`")) {
		w.add(Part{Risk: chat.Medium, Reason: "hides a command in an index", Opaque: true})
	}
}

// An expansion is the environment in which one word is expanded.
type expansion struct {
	*walker
	config *expand.Config
	vague  string // the vaguest stand-in that went into the word
}

func (w *walker) expansion(word *syntax.Word) *expansion {
	outputs := w.substitute(word)
	e := &expansion{walker: w}
	e.config = &expand.Config{
		Env:       e,
		ReadDir2:  w.readDir,
		ProcSubst: func(*syntax.ProcSubst) (string, error) { return pipePath, nil },
		CmdSubst: func(out io.Writer, c *syntax.CmdSubst) error {
			_, err := io.WriteString(out, e.note(outputs[c]))
			return err
		},
	}
	return e
}

// note records that value goes into the word.
func (e *expansion) note(value string) string {
	e.spend(len(value) / 64)
	if strings.Contains(value, anything) {
		e.vague = anything
	} else if isVague(value) && e.vague == "" {
		e.vague = someName
	}
	return value
}

// mark puts back a stand-in that an operator such as ${x%.*} has removed.
func (e *expansion) mark(text string) string {
	if isVague(text) {
		return text
	}
	return text + e.vague
}

// Get implements expand.Environ.
func (e *expansion) Get(name string) expand.Variable {
	v, ok := e.vars[name]
	if !ok {
		v = stringVar(e.inherited(name))
	}
	if name != "PWD" || ok { // the expander gets PWD for every word, for its globs
		e.note(v.Str + strings.Join(v.List, ""))
	}
	return v
}

// Set implements expand.WriteEnviron, for ${x:=y} and $((x++)).
func (e *expansion) Set(name string, v expand.Variable) error {
	e.assign(name, v.Str)
	e.set(name, either(v, stringVar("0")))
	return nil
}

// Each implements expand.Environ.
func (e *expansion) Each(func(string, expand.Variable) bool) {}

// inherited returns what is known of a variable that the script has not set.
func (w *walker) inherited(name string) string {
	switch name {
	case "IFS":
		return " \t\n"
	case "HOME":
		return w.Workspace.Home
	case "PWD":
		return w.dir
	case "TMPDIR":
		return w.tempDir()
	case "!":
		return ownJob
	case "?", "$", "#", "RANDOM", "SECONDS", "USER", "UID", "PIPESTATUS":
		return someName
	}
	if secret.IsVariable(name, os.Getenv(name)) {
		w.add(Part{Risk: chat.High, Reason: "uses the secret in $" + name})
	}
	return anything
}

func (w *walker) tempDir() string {
	if len(w.Temp) == 0 {
		return anything
	}
	return w.Temp[0]
}

// readDir lists a folder for a glob. A temp folder gains an entry that only
// a bare star matches, which tells clearing it from deleting some files.
func (w *walker) readDir(dir string) ([]fs.DirEntry, error) {
	f, err := os.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	entries, _ := f.ReadDir(maxSteps) // on an error, what could be read
	w.spend(len(entries))
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	if info, err := f.Stat(); err == nil && slices.Contains(w.Temp, workspace.Resolve(dir)) {
		entries = append(entries, anyEntry{fs.FileInfoToDirEntry(info)})
	}
	return entries, nil
}

type anyEntry struct{ fs.DirEntry }

func (anyEntry) Name() string { return someName }
