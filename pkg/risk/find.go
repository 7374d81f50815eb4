package risk

import (
	"slices"
	"strings"
)

// find judges find's starting points, and its actions on a word that stands
// for any file found. Its row in the table gives the tests that take a value.
func (c *call) find(args []string) {
	for len(args) > 0 && slices.Contains([]string{"-H", "-L", "-P", "-E"}, args[0]) {
		args = args[1:]
	}
	for ; len(args) > 0 && !strings.HasPrefix(args[0], "-") && args[0] != "(" && args[0] != "!"; args = args[1:] {
		c.access(naming, args[0])
	}
	if c.listed == nil {
		c.access(naming, ".")
	}
	roots, found := c.listed, c.below(findGlob(args))
	var commands [][]string
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; arg {
		case "-delete":
			c.access(deleting, found)
		case "-exec", "-execdir", "-ok", "-okdir":
			rest := args[i+1:]
			if end := slices.IndexFunc(rest, func(a string) bool { return a == ";" || a == "+" }); end >= 0 {
				rest = rest[:end]
			}
			if i += len(rest) + 1; len(rest) > 0 {
				commands = append(commands, fill(rest, "{}", found))
			}
		default:
			if o, ok := c.program.options[arg]; ok {
				skipped := len(c.words) - len(args)
				i = c.values(o, skipped+i, "", false) - skipped
			} else if strings.Contains(arg, anything) {
				c.doubt()
			}
		}
	}
	c.listed, c.found = roots, found
	if commands != nil {
		c.raise("look")
		c.inner = func() {
			for _, words := range commands {
				c.run(words)
			}
			c.stdout = anything
		}
	}
}

// findGlob returns the glob that every file found must match: someName if
// find's tests narrow the files in some other way, and "" if they do not.
func findGlob(args []string) string {
	has := func(words ...string) bool {
		return slices.ContainsFunc(args, func(a string) bool { return slices.Contains(words, a) })
	}
	at := slices.IndexFunc(args, func(a string) bool { return a == "-name" || a == "-iname" })
	switch {
	case at >= 0 && at+1 < len(args) && !has("-o", "-or") && (at == 0 || args[at-1] != "!" && args[at-1] != "-not"):
		if strings.Trim(args[at+1], "*") == "" {
			return ""
		}
		return args[at+1]
	case has("-empty") || at >= 0 && has("-o", "-or") || has("-path", "-regex") && !has("!", "-not"):
		return someName
	}
	return ""
}
