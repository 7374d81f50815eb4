package risk

import (
	"regexp"
	"strings"
	"sync"
)

// awkEffect matches what lets an awk program do more than print: a call out,
// or a ">" or "|" outside the strings of a print statement.
var awkEffect = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`system|getline|ARGV|ENVIRON|@\s*(?:load|include|\w+\s*\()|print(?:"(?:\\.|[^"\\])*"|/(?:\\.|[^/\\])*/|[^;}"])*[>|]`)
})

func awkOnlyPrints(program string) bool { return !awkEffect().MatchString(program) }

// sedOnlyPrints reports whether a sed script is made only of commands that
// neither open a file nor run a program.
func sedOnlyPrints(script string) bool {
	for ok := true; ok; {
		script = strings.TrimLeft(script, " \t\n;{}!,+~$0123456789IM")
		if script == "" {
			return true
		}
		switch command, rest := script[0], script[1:]; {
		case command == '/':
			script, ok = skipDelimited(script, 1)
		case command == '\\':
			script, ok = skipDelimited(rest, 1)
		case command == 's' || command == 'y':
			script, ok = skipDelimited(rest, 2)
			script = strings.TrimLeft(script, " \tgpiImM0123456789")
		case command == '#':
			_, script, _ = strings.Cut(rest, "\n")
		case strings.IndexByte("aic", command) >= 0:
			rest = strings.ReplaceAll(rest, `\\`, "")
			_, script, _ = strings.Cut(strings.ReplaceAll(rest, "\\\n", ""), "\n")
		case strings.IndexByte(":btT", command) >= 0:
			script = strings.TrimLeftFunc(strings.TrimLeft(rest, " "), func(r rune) bool { return !strings.ContainsRune("; \t\n}", r) })
		default:
			script, ok = rest, strings.IndexByte("pPdDnNgGhHxlqQzF=", command) >= 0
		}
	}
	return false
}

// skipDelimited returns what follows n fields of s, whose first byte is their
// delimiter. The first field is a pattern, in which brackets hide a delimiter.
func skipDelimited(s string, n int) (rest string, ok bool) {
	for i, pattern := 1, true; i < len(s); i++ {
		switch {
		case s[i] == '\\':
			i++
		case s[i] == s[0]:
			if n, pattern = n-1, false; n == 0 {
				return s[i+1:], true
			}
		case s[i] == '[' && pattern:
			class := sedClass().FindString(s[i:])
			if class == "" {
				return "", false
			}
			i += len(class) - 1
		}
	}
	return "", false
}

var sedClass = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\[\^?\]?(?:\[:\w+:\]|[^\]])*\]`)
})
