package edit

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
)

// maxPlaceholder is the length past which a line is a real comment.
const maxPlaceholder = 120

// remarkPattern matches a line that is an aside, alone or as the whole of a
// body, and captures its words.
var remarkPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:(?:(?:pass\s+)?#+|//+|--|;+|%+|(?:(?:[^"']*\)\s*)?\{\s*)?/\*+|<!--|\(\*|\*|""")\s*(.*?)\s*(?:\*+/\s*\}?|-->|\*\)|""")?` +
		`|([(\[<](?:\.\.\. |… ?)?\pL+(?: \pL+)+ ?(?:\.\.\.|…)?[)\]>]|(?:\.\.\.|…)(?: .*)?))$`)
})

// elisionPattern matches words that stand for text left out.
var elisionPattern = sync.OnceValue(func() *regexp.Regexp {
	const (
		dots  = `(?:\.\.\.|…)`
		lead  = `^[(\[<\s.…]*(?:(?:keep|leave|all|the|your) )*`
		end   = `[)\]>\s.…]*$`
		which = `(?:rest|remainder|remaining|existing|previous|original|other|unchanged)`
		what  = `(?:code|file|contents?|implementation|logic|body|class(?:es)?|module|component|script|document|config\w*|` +
			`(?:function|method|import|test|line|field|route|handler|case|section|definition|style|helper|setting)s?)`
		same = `(?:(?:is|are|remains?|stays?|left|kept|goes|go) )?` +
			`(?:unchanged|untouched|the same|as before|as above|as (?:it )?is|omitted|here)(?: for brevity)?`
	)
	return regexp.MustCompile(`(?i)` + strings.Join([]string{
		`^[(\[<\s]*` + dots + `[ (]*(?:\w+ ){0,3}(?:` + which + `|same|omitted|keep|more ` + what + `)\b`,
		lead + which + `\b.*` + dots + end,
		lead + which + `(?: of)?(?: the| your)?(?: \w+)? ` + what + `[ ,(]*(?:` + same + `)?` + end,
		lead + `(?:rest|remainder|everything else|(?:` + which + ` )?` + what + `)\b(?: \S+){0,4}? ` +
			`(?:is |are |remains? |stays? )?(?:exactly )?(?:unchanged|the same|as before|as (?:it was|they were)|omitted)` + end,
		lead + `(?:unchanged|same as (?:before|above)|no changes? (?:here|below|above))` + end,
		`\b(?:omitted|truncated|skipped) for brevity\b`,
	}, "|"))
})

// refusePlaceholder returns an error if new drops lines of old and gains a
// remark such as "rest unchanged", which would be written in their place.
func refusePlaceholder(old, new string) error {
	surplus := map[string]int{} // how many more of each line new has
	for line := range strings.Lines(new) {
		surplus[strings.TrimSpace(line)]++
	}
	dropped := 0
	for line := range strings.Lines(old) {
		line = strings.TrimSpace(line)
		if surplus[line]--; surplus[line] < 0 && line != "" && !isPlaceholder(line, true) {
			dropped++
		}
	}
	if dropped == 0 {
		return nil
	}
	for line := range strings.Lines(new) {
		// Bare dots can be code, so they count only when much is lost.
		if line = strings.TrimSpace(line); surplus[line] > 0 && isPlaceholder(line, dropped >= 3) {
			return fmt.Errorf("%q would be written in place of real lines. Give the full text, or edit only the lines that change. "+
				"If you do mean that line, add it in an edit that removes nothing", shown(line))
		}
	}
	return nil
}

func isPlaceholder(line string, bareDots bool) bool {
	if len(line) > maxPlaceholder {
		return false
	}
	parts := remarkPattern().FindStringSubmatch(line)
	if parts == nil {
		return false
	}
	words := parts[1] + parts[2]
	if bare := strings.Trim(words, "()[] "); bare == "..." || bare == "…" {
		return bareDots
	}
	return elisionPattern().MatchString(words)
}
