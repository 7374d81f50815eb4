package risk

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"minion/pkg/chat"
)

// builtin judges the arguments of the few commands whose grammar the table
// cannot describe, and reports whether c is one of them.
func (c *call) builtin() bool {
	args := c.words[1:]
	switch c.name {
	case "cd", "pushd", "popd":
		c.changeDir(args)
	case "read":
		c.read(args)
	case "set", "shift":
		c.setOptions(args)
	case "eval":
		c.inner = func() { c.sourceCode(strings.Join(args, " ")) }
	case "trap":
		c.trap(args)
	case "sh", "bash", "dash", "zsh", "ksh":
		return c.shell(args)
	case "kill":
		c.kill(args)
	case "find":
		c.find(args)
	case "xargs":
		c.xargs()
	default:
		return false
	}
	return true
}

func (c *call) changeDir(args []string) {
	args = slices.DeleteFunc(slices.Clone(args), func(a string) bool { return len(a) > 1 && a[0] == '-' })
	target := c.Workspace.Home
	if len(args) > 0 {
		target = args[0]
	}
	if target == "-" || c.name == "popd" || c.name == "pushd" && len(args) == 0 {
		target = cmp.Or(c.vars["OLDPWD"].Str, anything)
	}
	c.operand("dir", target)
	if !isDir(c.cwd) {
		c.others = append(c.others, c.state)
	}
	c.set("OLDPWD", c.dir)
	c.dir = c.cwd
}

// read gives a lone variable what is known of a line of input.
func (c *call) read(args []string) {
	c.set("REPLY", anything)
	names := slices.DeleteFunc(slices.Clone(args), func(a string) bool { return a == "" || a[0] == '-' })
	for _, name := range names {
		c.operand("var", name)
	}
	if len(names) == 1 && !c.stdin.literal {
		c.set(names[0], c.stdin.text)
	}
}

// setOptions lets pass the options that only make a script stricter or louder.
func (c *call) setOptions(args []string) {
	harmless := func(a string) bool {
		return slices.Contains([]string{"pipefail", "errexit", "nounset", "xtrace"}, a) || len(a) > 1 && strings.Trim(a[1:], "euxoE") == "" && strings.Contains("+-", a[:1])
	}
	if len(args) == 0 || slices.ContainsFunc(args, func(a string) bool { return !harmless(a) }) {
		c.raise("shell")
		c.setArgs(nil)
	}
}

// trap has its code judged where the script ends, when its variables are set.
func (c *call) trap(args []string) {
	args = slices.DeleteFunc(slices.Clone(args), func(a string) bool { return strings.HasPrefix(a, "-") })
	if len(args) > 1 {
		c.traps = append(c.traps, func() {
			c.cwd = c.riskier(c.cwd, c.dir)
			c.apart(func() { c.dir = c.cwd; c.sourceCode(args[0]) })
		})
	}
}

// shell judges the code that a shell is given with -c or on its input. It
// leaves one that runs a file to the table.
func (c *call) shell(args []string) bool {
	flags := ""
	for len(args) > 0 && len(args[0]) > 0 && strings.Contains("+-", args[0][:1]) {
		flag := args[0]
		if args = args[1:]; strings.HasPrefix(flag, "--") && len(flag) > 2 {
			flag = "L"
		}
		if flags += flag; strings.HasSuffix(flag, "o") && len(args) > 0 {
			args = args[1:]
		}
	}
	switch {
	case strings.Contains(flags, "c") && len(args) > 0:
		c.inner = func() { c.shellCode(args[0], args[1:]) }
	case flags == "-n" && len(args) > 0:
		c.access(reading, args[0])
		flags = ""
	case len(args) > 0 && args[0] != pipePath && !strings.Contains(flags, "s") || c.words[len(c.words)-1] == "--version":
		return false
	case c.stdin.literal && len(args) == 0:
		c.inner = func() { c.shellCode(c.stdin.text, nil) }
	default:
		c.add(unreadable("runs a script from a pipe, unseen", nil))
	}
	if c.name != "zsh" && strings.Trim(flags, "+-celuxo") == "" {
		c.raise("look") // any other flag may load more code
	}
	return true
}

// shellCode judges code that runs in a new shell, with args from $0 on.
func (c *call) shellCode(code string, args []string) {
	c.apart(func() {
		c.dir = c.cwd
		for name := range c.vars {
			c.set(name, anything) // it may not have been exported
		}
		c.setArgs(args)
		c.sourceCode(code)
	})
}

// sourceCode judges code that runs in this shell. A file's name that has been
// spliced into it could be code itself.
func (c *call) sourceCode(code string) {
	if isVague(code) {
		c.add(Part{Risk: chat.Medium, Reason: "runs code that is put together as it runs", Opaque: true, cause: anything})
	}
	c.script(code)
}

// kill lets a command signal the jobs that it has started, or an earlier one
// has. The latter are in another sandbox, which no signal can enter.
func (c *call) kill(args []string) {
	isProbe := len(args) == 2 && args[0] == "-0"
	switch {
	case len(args) > 2 && args[0] == "-s":
		args = args[2:]
	case len(args) > 1 && args[0] != "--" && strings.HasPrefix(args[0], "-"):
		args = args[1:]
	}
	p := Part{Risk: chat.Medium, Reason: "signals its own job"}
	for _, arg := range args {
		id := strings.TrimPrefix(arg, "-")
		switch pid, err := strconv.Atoi(id); {
		case err == nil && pid > 1 && c.IsJob != nil && c.IsJob(pid):
			p.Unconfined = true
		case arg == "--" || id == ownJob || strings.HasPrefix(arg, "%"):
		case isProbe:
			p.Reason = "looks for a process"
		default:
			return
		}
	}
	c.raise("look")
	c.add(p)
}

// xargs judges its command as if one word of its input had been added.
func (c *call) xargs() {
	item := c.stdin.text
	if c.stdin.literal {
		item = anything
	}
	c.arguments()
	if c.inner == nil {
		return
	}
	inner, words := c.inner, c.words
	c.inner = func() {
		if c.listed != nil {
			item = anything // it reads its input from a file
		}
		c.words, c.stdin = append(slices.Clone(words), item), input{text: anything}
		if marker := xargsMarker(words); marker != "" {
			c.words = fill(words, marker, item)
		}
		inner()
	}
}

// xargsMarker returns the text that xargs is told to replace, or "".
func xargsMarker(words []string) string {
	for i, word := range words[1:] {
		marker, ok := strings.CutPrefix(strings.Replace(word, "-0I", "-I", 1), "-I")
		switch {
		case ok && marker == "" && i+2 < len(words):
			return words[i+2]
		case ok:
			return marker
		case word == "-i" && i == 0:
			return "{}"
		}
	}
	return ""
}

// fill returns words with item in the place of marker.
func fill(words []string, marker, item string) []string {
	filled := slices.Clone(words)
	for i, word := range filled {
		filled[i] = strings.ReplaceAll(word, marker, item)
	}
	return filled
}
