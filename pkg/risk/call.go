package risk

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"minion/pkg/chat"
)

// A call is one simple command, being read with the help of its table row.
type call struct {
	*walker
	words []string
	outer []string // see Part
	plain []string
	lead  int
	parts []int  // where its own parts stand in the verdict
	cwd   string // the walker's dir, or what an option such as git's -C made it

	name    string // with its subcommands: "git stash drop"
	subject string // a space and its script, or a subcommand that has no row
	program *program
	roles   []string // of the operands
	effect  string   // from an option or an operand; "" leaves the program's
	repeat  string   // from an option; "" leaves the roles
	listed  []string // the resolved paths that it reads or lists
	found   string   // a word for any file that find finds
	inner   func()   // judges the command that it runs
}

// programDirs hold the programs that the table describes. One from anywhere
// else may be anything, under any name.
var programDirs = []string{"", "/bin/", "/usr/bin/", "/sbin/", "/usr/sbin/", "/usr/local/bin/", "/opt/homebrew/bin/"}

// call judges a simple command. outer is the command that runs it, if a rule
// for that one should hold for it too.
func (w *walker) call(words, outer []string) {
	w.spend(len(words))
	c := &call{walker: w, words: words, outer: outer, lead: 1, cwd: w.dir}
	dir, name := path.Split(words[0])
	if dir == "" && isVague(name) {
		w.add(unreadable("runs a program that is only known when it runs", []string{anything}))
		return
	}
	c.name, c.program = lookUp(name)
	c.plain = append([]string{c.name}, words[1:]...)
	if !slices.Contains(programDirs, dir) {
		c.add(Part{Risk: chat.Medium, Reason: "runs " + show(words[0]), Opaque: true})
	}
	if !c.builtin() {
		c.arguments()
	}
	c.addEffect(cmp.Or(c.effect, c.program.effect))
	if first, last := c.parts[0], len(w.verdict)-1; w.verdict[last].Opaque && !w.verdict[first].Opaque {
		w.verdict[first], w.verdict[last] = w.verdict[last], w.verdict[first] // it is the better reason
	}
	for _, i := range c.parts {
		w.verdict[i].plain, w.verdict[i].lead = c.plain, c.lead
	}
	stdout := c.output()
	if c.inner != nil {
		w.depth++
		c.inner()
		w.depth--
		if stdout == anything {
			return // it passes on what the inner command prints
		}
	}
	w.stdout = stdout
}

func (c *call) add(p Part) {
	p.Words, p.outer = c.words, c.outer
	c.parts = append(c.parts, len(c.verdict))
	c.walker.add(p)
}

func (c *call) addEffect(name string) {
	e := effects[name]
	p := Part{Risk: e.risk, Reason: show(c.name+c.subject) + " " + e.phrase, Opaque: e.opaque, Unknown: name == "unknown"}
	switch {
	case e.risk == chat.Low:
		p.Reason = onlyReads
	case name == "discard":
		p.cause = c.words[c.lead-1]
	case name == "change" && !c.inProject(c.cwd):
		c.access(writing, ".")
	}
	c.add(p)
}

// raise records an effect. The worst of those recorded replaces the program's.
func (c *call) raise(name string) {
	have, next := effects[c.effect], effects[name]
	if c.effect == "" || next.risk > have.risk || next.risk == have.risk && next.opaque {
		c.effect = name
	}
}

// doubt records a word that is only known when it runs, and could be any option.
func (c *call) doubt() {
	c.raise(c.program.effect)
	c.raise("run")
}

// output returns what is known of what c prints.
func (c *call) output() string {
	switch effect := cmp.Or(c.effect, c.program.effect); {
	case effect == "word":
		return someName
	case effect == "filter" && c.listed == nil && !c.stdin.literal:
		return c.stdin.text
	case effect == "list" && c.found != "":
		return c.found
	case effect == "list" && c.name == "ls" && (c.listed == nil || slices.ContainsFunc(c.listed, isDir)):
		return c.below("")
	case effect == "list":
		return c.below(someName)
	case c.name == "pwd":
		return c.cwd
	case c.name == "git rev-parse" && slices.Contains(c.words, "--show-toplevel") && c.inProject(c.cwd):
		return c.Workspace.Root
	case effect == "temp":
		return c.tempDir() + "/tmp." + someName
	case c.name == "jobs":
		return ownJob
	}
	return anything
}

// below returns a word for any file under the paths that c lists. A glob
// narrows it to those with a matching name, and someName to a few.
func (c *call) below(glob string) string {
	dir := c.cwd
	for i, listed := range c.listed {
		if i == 0 {
			dir = listed
		}
		dir = commonDir(dir, listed)
	}
	if len(c.listed) == 1 && exists(dir) && !isDir(dir) {
		dir, glob = path.Dir(dir), path.Base(dir)
	}
	if rest, ok := strings.CutPrefix(dir+"/", c.dir+"/"); ok {
		dir = "./" + rest // the folders above may have spaces in their names
	}
	return strings.TrimSuffix(strings.TrimSuffix(dir, "/")+"/"+someName+"/"+glob, "/")
}

// arguments judges c's options and operands.
func (c *call) arguments() {
	c.roles = c.program.operands
	if row := programs()[c.name+" "+c.words[len(c.words)-1]]; row != nil && len(c.words) == 2 {
		c.lead = 2 // this also finds a lone flag, such as --version
		c.descend(1, row)
		return
	}
	var operands []string
	flags := true
	for i := 1; i < len(c.words); i++ {
		word, next := c.words[i], role(c.roles, len(operands), len(c.words))
		row := programs()[c.name+" "+word]
		switch {
		case flags && word == "--":
			flags = false
			c.apply(c.program.options[word])
		case flags && len(word) > 1 && word[0] == '-':
			i = c.option(i)
		case next == "command":
			c.wrap(i)
			i = len(c.words)
		case next == "line":
			c.operand("code", strings.Join(c.words[i:], " "))
			i = len(c.words)
		case next == "sub" && row != nil:
			c.descend(i, row)
		default:
			if next == "sub" || next == "script" {
				c.lead, flags, c.subject = i+1, next == "sub", " "+word
			}
			operands = append(operands, word)
		}
	}
	for i, word := range operands {
		c.operand(role(c.roles, i, len(operands)), word)
	}
}

// descend goes on with the row of the subcommand at words[i].
func (c *call) descend(i int, row *program) {
	if c.effect != "" {
		c.addEffect(c.effect)
	}
	c.name += " " + c.words[i]
	c.plain = append(strings.Fields(c.name), c.words[i+1:]...)
	c.program, c.roles, c.effect, c.lead = row, row.operands, "", i+1
	c.apply(option{repeat: c.repeat})
}

// option judges the flags in words[i], and returns the index of the last word
// that they take.
func (c *call) option(i int) int {
	word := c.words[i]
	flag, value, attached := strings.Cut(word, "=")
	if strings.Contains(flag, anything) {
		c.doubt()
	}
	if o, ok := c.program.option(flag); ok {
		return c.values(o, i, value, attached)
	}
	for k := 1; k < len(flag) && word[1] != '-'; k++ {
		o := c.program.options["-"+word[k:k+1]]
		if o.values != nil && k > 1 && k+1 < len(word) && effects[c.program.effect].opaque {
			break // more likely a long flag with one dash, as compilers have
		}
		if o.values != nil {
			return c.values(o, i, word[k+1:], k+1 < len(word))
		}
		c.apply(o)
	}
	if attached {
		c.operand("any", value)
	}
	return i
}

// values applies the option at words[i] and judges its values, the first of
// which may be attached to it.
func (c *call) values(o option, i int, value string, attached bool) int {
	c.apply(o)
	if o.repeat != "" && o.values == nil && i+1 < len(c.words) && c.words[i+1] == "" {
		return i + 1 // BSD's sed -i ''
	}
	for _, r := range o.values {
		if !attached {
			if i++; i == len(c.words) {
				break
			}
			value = c.words[i]
		}
		if r == "command" && !attached {
			c.wrap(i)
			return len(c.words)
		}
		if r == "script" {
			c.lead = i + 1
		}
		c.operand(r, value)
		attached = false
	}
	return i
}

func (c *call) apply(o option) {
	if o.effect != "" {
		c.raise(o.effect)
	}
	c.repeat = cmp.Or(o.repeat, c.repeat)
	c.roles = slices.Clone(c.roles)
	at := slices.IndexFunc(c.roles, func(r string) bool { return strings.HasSuffix(r, "*") })
	if at < 0 {
		return
	}
	if o.repeat != "" {
		c.roles[at] = o.repeat + "*"
	}
	switch o.drop {
	case "^":
		c.roles = c.roles[at:]
	case "$":
		c.roles = c.roles[:at+1]
	}
}

// wrap judges the command that starts at words[i], after any variables.
func (c *call) wrap(i int) {
	c.inner = func() {
		for ; i < len(c.words); i++ {
			name, value, ok := strings.Cut(c.words[i], "=")
			if !ok {
				c.run(c.words[i:])
				return
			}
			c.export(name, value)
		}
		c.addEffect("inspect")
	}
	if c.name == "env" {
		c.raise("look") // alone, it prints the environment
	}
	if effects[c.program.effect].risk > chat.Low {
		c.lead = i + 1
	}
}

// run judges a command that c runs. A rule for a runner such as "uv run"
// holds for it too; one for a mere wrapper such as timeout does not.
func (c *call) run(words []string) {
	if c.name == "command" || c.name == "builtin" {
		c.call(words, c.outer)
		return
	}
	outer := c.outer
	if outer == nil && effects[cmp.Or(c.effect, c.program.effect)].risk > chat.Low {
		outer = c.words
	}
	c.apart(func() {
		c.dir = c.cwd
		c.call(words, outer)
	})
}
