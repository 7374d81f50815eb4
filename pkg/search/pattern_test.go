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

func TestFiltersNeverChangeWhatMatches(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	inText := []string{"e", "E", "t", "tee", "TEE", "teen", "z", "é", "É", " ", "\n", "\r\n", "\xff", "@", "`"}
	inPattern := []string{"e", "E", "t", "tee", "teen", "teetee", "z", "é", " ", "@", "|", "?", "+", "*", "{2}", ".", "^", "$", `\b`, `\r`, `\n`,
		"[eE]", "[tz]", "[^e]", `\x{FFFD}`, "(e|tee)", "(tee|)", "(?i:te)", "(?-i:T)", "[a-z]{3}", `[^\x00-\x7f]`, `\s`, ".{4,}", "([é-ü]+){2}"}
	sampled, scanned, streaks := 0, 0, 0
	for range 20000 {
		expr := join(rng, []string{"", "(?i)"}, 1) + join(rng, inPattern, 1+rng.IntN(4))
		p, err := compile(expr)
		if err != nil {
			continue
		}
		switch f := p.filter.(type) {
		case *streak:
			streaks++
		case *finder:
			if f.grams != nil {
				sampled++
			} else {
				scanned++
			}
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
	if sampled < 500 || scanned < 500 || streaks < 500 {
		t.Errorf("only %d patterns were sampled, %d scanned and %d found by a streak", sampled, scanned, streaks)
	}
}
