package risk

import (
	"path"
	"slices"
	"strings"

	"minion/pkg/chat"
)

// A Rule stands for the commands that start with its words.
type Rule struct {
	words []string
	limit chat.Risk // the highest risk that it allows
	exact bool      // nothing may follow the words
}

// ParseRule returns the rule that a user wrote. A star at its end, as other
// agents want it, adds nothing.
func ParseRule(text string) Rule {
	text = strings.TrimSpace(text)
	text = strings.TrimSuffix(strings.TrimSuffix(text, ":*"), " *")
	return Rule{words: strings.Fields(text), limit: chat.High}
}

// Rule returns the narrowest useful rule that allows p: its program and
// subcommand up to medium risk, or if p is high its whole command and no
// other. It reports false if no rule would.
func (p Part) Rule() (Rule, bool) {
	r := Rule{words: p.Words, limit: p.Risk, exact: p.lead == 0 || p.Risk == chat.High}
	if !r.exact {
		r.words = p.Words[:p.lead]
	}
	return r, r.Allows(p) && !slices.ContainsFunc(r.words, isVague)
}

// Remote returns the part for a call to another program, named by words.
func Remote(words []string) Part {
	return Part{Risk: chat.High, Reason: "calls a tool outside the sandbox, beyond undo", Words: words}
}

// Allows reports whether r grants p. A rule for a program does not grant the
// secret or outside path that it is given, or a subcommand that discards
// work, unless the rule names that too.
func (r Rule) Allows(p Part) bool {
	if len(r.words) == 0 || p.Risk > r.limit || p.cause != "" && !slices.Contains(r.words, p.cause) {
		return false
	}
	if r.exact {
		return slices.Equal(r.words, p.Words) || slices.Equal(r.words, p.outer)
	}
	return startsWith(p.Words, r.words) ||
		startsWith(p.outer, r.words) && (p.Risk < chat.High || len(r.words) > len(p.outer)-len(p.Words))
}

// Denies reports whether p may be one of r's commands, however its program
// is spelled. A word that is only known when it runs could be any word.
func (r Rule) Denies(p Part) bool {
	return len(r.words) > 0 && (r.mayStart(p.Words) || r.mayStart(p.plain))
}

func (r Rule) mayStart(words []string) bool {
	for i, want := range r.words {
		if i == len(words) {
			return false
		}
		have := words[i]
		if i == 0 {
			have, want = path.Base(have), path.Base(want)
		}
		if have != want {
			return have == anything
		}
	}
	return true
}

func startsWith(words, lead []string) bool {
	return len(words) >= len(lead) && slices.Equal(words[:len(lead)], lead)
}

// String returns r as it is shown to a person, with "..." if more may follow.
func (r Rule) String() string {
	words := slices.Clone(r.words)
	for i, word := range words {
		if word == "" || strings.ContainsAny(word, " \t\n'\";&|") {
			words[i] = chat.Quote(word)
		}
	}
	if !r.exact {
		words = append(words, "...")
	}
	return strings.Join(words, " ")
}
