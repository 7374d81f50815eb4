package risk

import (
	"maps"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"minion/pkg/chat"
)

// The limits past which a command is not judged, and so is high.
const (
	maxScript  = 256 << 10 // bytes
	maxDepth   = 32        // scripts and functions inside one another
	maxNesting = 1000      // brackets inside one another; the parser recurses on each
	maxBraces  = 64        // in one word
	maxSteps   = 200_000   // statements, words, elements of paths and folder entries
)

// giveUp ends the walk. Command recovers.
func giveUp() { panic("risk: past the limits") }

// A state is what the shell is known to hold at one point of a script.
type state struct {
	dir  string
	vars map[string]expand.Variable // copied on write
}

// A walker follows a script as bash would, down every branch, and collects
// the verdict.
type walker struct {
	*Judge
	state
	others  []state // where the current statement ends if a part of it fails
	funcs   map[string]*syntax.Stmt
	traps   []func() // judge the current script's traps
	stdin   input
	stdout  string // what is known of the latest command's output
	depth   int
	steps   int
	verdict Verdict
}

// An input is what is known of a command's standard input.
type input struct {
	text    string
	literal bool // text is a here-document, not a guess
}

func newWalker(j *Judge, env []string) *walker {
	w := &walker{Judge: j, funcs: map[string]*syntax.Stmt{}, stdin: input{text: anything}}
	w.state = state{j.Workspace.Dir, map[string]expand.Variable{}}
	for _, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		w.set(name, value)
	}
	return w
}

func (w *walker) add(p Part) { w.verdict = append(w.verdict, p) }

// spend counts work against maxSteps.
func (w *walker) spend(steps int) {
	if w.steps += steps; w.steps > maxSteps || w.depth > maxDepth {
		giveUp()
	}
}

// script judges source text. Bash runs the lines before a syntax error, so
// those count too.
func (w *walker) script(text string) {
	if len(text) > maxScript || nesting(text) > maxNesting {
		giveUp()
	}
	outer := w.traps
	w.traps = nil
	w.depth++
	w.spend(1 + len(text)/64)
	for s, err := range syntax.NewParser().StmtsSeq(strings.NewReader(text)) {
		if err != nil {
			w.add(unreadable("cannot be parsed: "+show(err.Error()), []string{anything}))
			break
		}
		w.stmts(s)
	}
	for _, judge := range w.traps {
		judge()
	}
	w.traps = outer
	w.depth--
}

// nesting returns how deep the brackets in text go, quoted or not.
func nesting(text string) (deepest int) {
	depth := 0
	for _, r := range text {
		switch r {
		case '(', '{', '[':
			depth++
			deepest = max(deepest, depth)
		case ')', '}', ']':
			depth = max(depth-1, 0)
		}
	}
	return deepest
}

// stmts judges statements that run whether or not the one before succeeds.
func (w *walker) stmts(list ...*syntax.Stmt) {
	outer := w.others
	for i, s := range list {
		w.others = nil
		w.stmt(s)
		w.merge(w.others...)
		if i > 0 {
			w.stdout = anything
		}
	}
	w.others = outer
}

// merge keeps of the state only what also holds in the others.
func (w *walker) merge(others ...state) {
	for _, o := range others {
		w.spend(len(w.vars) / 8)
		w.dir = w.riskier(w.dir, o.dir)
		for _, vars := range []map[string]expand.Variable{w.vars, o.vars} {
			for name := range vars {
				if a, b := w.vars[name], o.vars[name]; a.Set != b.Set || a.Str != b.Str || !slices.Equal(a.List, b.List) {
					w.set(name, either(a, b))
				}
			}
		}
	}
}

// riskier returns a folder from which a relative path could do as much harm
// as from either a or b.
func (w *walker) riskier(a, b string) string {
	isTemp := func(dir string) bool { return !w.inProject(dir) && w.inTemp(writing, dir, dir) }
	switch {
	case inGit(a) || isTemp(b) && !isTemp(a):
		return a
	case inGit(b) || isTemp(a) && !isTemp(b):
		return b
	}
	return commonDir(a, b)
}

// maybe judges what may or may not run.
func (w *walker) maybe(lists ...[]*syntax.Stmt) {
	before := w.state
	w.stmts(slices.Concat(lists...)...)
	w.merge(before)
}

// apart judges what runs in a shell of its own.
func (w *walker) apart(judge func()) {
	state, others, funcs := w.state, w.others, w.funcs
	judge()
	w.state, w.others, w.funcs = state, others, funcs
}

// stmt judges s, and leaves the state in which it ends if it succeeds.
func (w *walker) stmt(s *syntax.Stmt) {
	w.spend(1)
	stdin := w.stdin
	for _, r := range s.Redirs {
		w.redirect(r)
	}
	w.stdout = anything
	switch {
	case s.Background:
		w.apart(func() { w.command(s.Cmd) })
	case s.Negated:
		before := w.state
		w.command(s.Cmd)
		w.merge(before)
	default:
		w.command(s.Cmd)
	}
	w.stdin = stdin
}

func (w *walker) command(cmd syntax.Command) {
	switch c := cmd.(type) {
	case nil:
	case *syntax.CallExpr:
		w.callExpr(c)
		return
	case *syntax.BinaryCmd:
		w.binary(c)
		return
	case *syntax.Subshell:
		w.apart(func() { w.stmts(c.Stmts...) })
	case *syntax.Block:
		w.stmts(c.Stmts...)
	case *syntax.IfClause:
		w.stmts(c.Cond...)
		w.maybe(c.Then)
		for c = c.Else; c != nil; c = c.Else {
			w.maybe(c.Cond, c.Then)
		}
	case *syntax.WhileClause:
		w.loop(c.Cond, c.Do)
	case *syntax.ForClause:
		w.forClause(c)
	case *syntax.CaseClause:
		w.substitute(c.Word)
		for _, item := range c.Items {
			w.fields(item.Patterns...)
			w.maybe(item.Stmts)
		}
	case *syntax.FuncDecl:
		w.declareFunc(c)
	case *syntax.DeclClause:
		w.declare(c)
	case *syntax.TimeClause:
		if c.Stmt != nil {
			w.stmt(c.Stmt)
		}
	default: // tests, arithmetic and coprocesses
		w.substitute(c)
	}
	w.stdout = anything
}

func (w *walker) binary(c *syntax.BinaryCmd) {
	switch c.Op {
	case syntax.AndStmt:
		w.stmt(c.X)
		w.others = append(w.others, w.state)
		w.stmt(c.Y)
		if !isCall(c.X, "cd") {
			w.stdout = anything
		}
	case syntax.OrStmt:
		w.stmts(c.X)
		w.maybe([]*syntax.Stmt{c.Y})
		w.stdout = anything
	default:
		w.apart(func() { w.stmt(c.X) })
		w.stdin = input{text: w.stdout}
		w.apart(func() { w.stmt(c.Y) })
	}
}

func isCall(s *syntax.Stmt, name string) bool {
	c, ok := s.Cmd.(*syntax.CallExpr)
	return ok && len(c.Args) > 0 && c.Args[0].Lit() == name
}

// loop judges a body twice, since a pass sees what the one before has changed.
func (w *walker) loop(lists ...[]*syntax.Stmt) {
	w.maybe(lists...)
	w.maybe(lists...)
}

func (w *walker) forClause(c *syntax.ForClause) {
	iter, ok := c.Loop.(*syntax.WordIter)
	if !ok {
		w.substitute(c.Loop)
		w.loop(c.Do)
		return
	}
	items := w.fields(iter.Items...)
	if len(items) == 0 {
		items = []string{anything}
	}
	for _, item := range items {
		w.assign(iter.Name.Value, item)
		if w.maybe(c.Do); isVague(item) {
			w.maybe(c.Do) // it stands for many
		}
	}
}

// declareFunc notes a function, whose body is judged where it is called.
// Bash can also call one that no command names.
func (w *walker) declareFunc(c *syntax.FuncDecl) {
	w.spend(len(w.funcs) / 8)
	w.funcs = maps.Clone(w.funcs)
	w.funcs[c.Name.Value] = c.Body
	w.add(Part{Risk: chat.Medium, Reason: "defines a function", Opaque: true, Words: []string{"function", c.Name.Value}})
}

func (w *walker) callExpr(c *syntax.CallExpr) {
	words := w.fields(c.Args...)
	for _, a := range c.Assigns {
		if len(words) == 0 {
			w.assignment(a)
		} else {
			w.export(a.Name.Value, w.value(a).String())
		}
	}
	w.stdout = anything
	if len(words) == 0 {
		return
	}
	body := w.funcs[words[0]]
	if body == nil {
		w.call(words, nil)
		return
	}
	for _, a := range c.Assigns {
		w.set(a.Name.Value, anything)
	}
	w.depth++
	w.setArgs(words)
	w.stmts(body)
	w.setArgs(nil)
	w.depth--
}

func (w *walker) redirect(r *syntax.Redirect) {
	a := writing
	switch r.Op {
	case syntax.Hdoc, syntax.DashHdoc:
		w.stdin = input{w.document(r), true}
		return
	case syntax.WordHdoc:
		w.stdin = input{w.literal(r.Word), true}
		return
	case syntax.RdrIn, syntax.DplIn:
		a, w.stdin = reading, input{text: anything}
	}
	for _, target := range w.fields(r.Word) {
		isDescriptor := strings.Trim(target, "0123456789-") == ""
		if isDescriptor && (r.Op == syntax.DplIn || r.Op == syntax.DplOut) {
			continue
		}
		c := &call{walker: w, words: []string{r.Op.String(), target}, cwd: w.dir}
		if parts := strings.Split(target, "/"); len(parts) == 5 && parts[1] == "dev" && (parts[2] == "tcp" || parts[2] == "udp") {
			c.address(parts[3], true)
		} else {
			c.access(a, target)
		}
	}
}
