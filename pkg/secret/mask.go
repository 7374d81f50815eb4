package secret

import (
	"slices"
	"strings"
)

// Mask stands in text where a secret was.
const Mask = "[secret hidden]"

// minHalf is the length from which half of a secret is hidden by itself.
const minHalf = 16

// Masker returns a function that replaces each of values with Mask. It also
// hides either half of a long value, since output may have been cut inside
// one. The function is safe for concurrent use.
func Masker(values []string) func(text string) string {
	var parts []string
	for _, v := range values {
		if v != "" {
			parts = append(parts, v)
		}
		if half := len(v) / 2; half >= minHalf {
			parts = append(parts, slices.DeleteFunc([]string{v[:half], v[half:]}, func(s string) bool { return !looksRandom(s) })...)
		}
	}
	slices.SortFunc(parts, func(a, b string) int { return len(b) - len(a) }) // the first match wins
	var pairs []string
	for _, p := range parts {
		pairs = append(pairs, p, Mask)
	}
	return strings.NewReplacer(pairs...).Replace
}
