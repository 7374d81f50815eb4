// Package spell words what many messages say: the name that a misspelt one
// was meant to be, a count, and a list that may be too long.
package spell

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

// maxLength bounds the quadratic comparison.
const maxLength = 512

// Nearest returns the name that is closest to word, ignoring case, or "" if
// none is close enough to be a slip of the hand.
func Nearest(word string, names []string) string {
	if word == "" || len(word) > maxLength {
		return ""
	}
	word = strings.ToLower(word)
	best, least := "", max(2, len(word)/3)+1
	for _, name := range names {
		lower := strings.ToLower(name)
		distance := levenshtein.ComputeDistance(word, lower)
		if min(len(word), len(lower)) >= 3 && (strings.HasPrefix(lower, word) || strings.HasPrefix(word, lower)) {
			distance = min(distance, 2)
		}
		if distance < least && distance < len(word) {
			best, least = name, distance
		}
	}
	return best
}

// Hint returns "; did you mean NAME?" for the Nearest name, or "" if there
// is none. It is written to end an error message.
func Hint(word string, names []string) string {
	if name := Nearest(word, names); name != "" {
		return "; did you mean " + name + "?"
	}
	return ""
}
