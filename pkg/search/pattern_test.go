package search

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func join(rng *rand.Rand, pieces []string, n int) string {
	var b strings.Builder
	for range n {
		b.WriteString(pieces[rng.IntN(len(pieces))])
	}
	return b.String()
}

func TestLiteralsNeverChangeWhatMatches(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	inText := []string{"e", "E", "t", "tee", "TEE", "teen", "z", "é", "É", " ", "\n", "\r\n", "\xff", "@", "`"}
	inPattern := []string{"e", "E", "t", "tee", "teen", "teetee", "z", "é", " ", "@", "|", "?", "+", "*", "{2}", ".", "^", "$", `\b`, `\r`, `\n`,
		"[eE]", "[tz]", "[^e]", `\x{FFFD}`, "(e|tee)", "(tee|)", "(?i:te)", "(?-i:T)"}
	sampled, scanned := 0, 0
	for range 20000 {
		expr := join(rng, []string{"", "(?i)"}, 1) + join(rng, inPattern, 1+rng.IntN(4))
		p, err := compile(expr)
		if err != nil {
			continue
		}
		if p.finder != nil && p.finder.grams != nil {
			sampled++
		} else if p.finder != nil {
			scanned++
		}
		text, re := join(rng, inText, rng.IntN(60)), regexp.MustCompile(expr)
		var got, want []string
		for line := range strings.Lines(text) {
			if line = strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r"); re.MatchString(line) {
				want = append(want, line)
			}
		}
		for m := range p.matches([]byte(text)) {
			got = append(got, string(m.line))
		}
		if !slices.Equal(got, want) {
			t.Fatalf("%q in %q finds %q, want %q", expr, text, got, want)
		}
	}
	if sampled < 500 || scanned < 500 {
		t.Errorf("only %d patterns were sampled and %d scanned", sampled, scanned)
	}
}
