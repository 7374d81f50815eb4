package shell

import (
	"slices"
	"strings"
)

const (
	maxKinds = 256 // past this many kinds of line, none stands out
	maxRare  = 4   // a kind with more lines than this is routine
)

// rarities finds the lines that stand out in a log by how they start. They
// are often the details of a failure, in words that no list would know.
type rarities struct {
	kinds map[string][]line // by first word; nil once the kind is routine
}

func (r *rarities) add(l line) {
	if len(r.kinds) > maxKinds {
		return
	}
	kind := ""
	for word := range strings.FieldsSeq(l.text) {
		if word[0] != '[' && (word[0] < '0' || word[0] > '9') { // not a time or a counter
			kind = word[:min(len(word), maxShown)]
			break
		}
	}
	switch lines, ok := r.kinds[kind]; {
	case len(lines) == maxRare:
		r.kinds[kind] = nil
	case kind != "" && (!ok || lines != nil):
		if r.kinds == nil {
			r.kinds = map[string][]line{}
		}
		r.kinds[strings.Clone(kind)] = append(lines, l.clipped())
	}
}

func (r *rarities) lines() []line {
	if len(r.kinds) > maxKinds {
		return nil
	}
	var all []line
	for _, lines := range r.kinds {
		all = append(all, lines...)
	}
	slices.SortFunc(all, byIndex)
	return all
}

// appendShape appends what is left of a line without its numbers, its spacing
// and the bars that show progress.
func appendShape(shape []byte, text string) []byte {
	for i := 0; i < len(text) && len(shape) < maxShown; {
		end, digits, hex := i, false, true
		for ; end < len(text) && isAlphanumeric(text[end]); end++ {
			digits = digits || text[end] <= '9'
			hex = hex && text[end]|0x20 <= 'f'
		}
		switch {
		case end == i && isBlock(text[i:]):
			end += len("█")
		case end == i:
			if end++; !strings.Contains(" \t#=>-.*", text[i:end]) {
				shape = append(shape, text[i])
			}
		case digits && hex:
			shape = append(shape, '0')
		default:
			for _, b := range []byte(text[i:end]) {
				if b > '9' {
					shape = append(shape, b)
				}
			}
		}
		i = end
	}
	return shape
}

func isAlphanumeric(b byte) bool { return '0' <= b && b <= '9' || isLetter(b) }
func isLetter(b byte) bool       { return 'a' <= b|0x20 && b|0x20 <= 'z' }

// isBlock reports whether s starts with a character for drawing boxes, bars or spinners.
func isBlock(s string) bool {
	return len(s) >= 3 && s[0] == 0xe2 && (0x94 <= s[1] && s[1] <= 0x96 || 0xa0 <= s[1] && s[1] <= 0xa3)
}

// isError reports whether a line tells of a failure. It goes by whole words,
// so that the names of tests and files do not count.
func isError(text string) bool {
	found := strings.HasPrefix(text, "not ok") || strings.HasPrefix(text, "E  ")
	previous := ""
	for word := range strings.FieldsSeq(text) {
		label := strings.HasSuffix(word, ":")
		word, _, _ = strings.Cut(strings.TrimPrefix(strings.TrimFunc(word, isPunctuation), "level="), "[")
		switch word {
		case "PASS", "PASSED", "✓", "✔":
			return false
		case "✗", "✕", "✖", "●", "ERR", "FAILURES", "CRITICAL":
			found = true
		default:
			found = found || previous != "0" && previous != "no" && isErrorWord(word) ||
				(label || previous == "") && (strings.HasSuffix(word, "Error") || strings.HasSuffix(word, "Exception"))
		}
		previous = word
	}
	return found
}

func isPunctuation(r rune) bool {
	switch r {
	case '[', ']', '(', ')', '<', '>', '{', '}', '"', '\'', ':', ';', ',', '.', '!', '*':
		return true
	}
	return false
}

var errorWords = []string{
	"error", "errors", "fail", "failed", "failure", "failing", "fatal", "panic", "panicked", "exception", "traceback",
	"assertion", "undefined", "denied", "cannot", "segmentation", "aborted",
}

func isErrorWord(word string) bool {
	for _, w := range errorWords {
		if len(w) == len(word) && strings.EqualFold(w, word) {
			return true
		}
	}
	return false
}
