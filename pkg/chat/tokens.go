package chat

import (
	"math"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Tokens estimates how many tokens s takes. It is fitted to the o200k
// tokenizer, and errs a little high on code, prose, logs and numbers.
func Tokens(s string) int {
	_, cost := measure(s, math.MaxInt)
	return (cost + token - 1) / token
}

// Head returns the longest start of s that fits in the given tokens.
// It cuts between characters.
func Head(s string, tokens int) string {
	n, _ := measure(s, min(max(tokens, 0), math.MaxInt/token)*token)
	return s[:n]
}

// Fits reports whether s takes at most the given tokens, and looks no further.
func Fits(s string, tokens int) bool { return len(Head(s, tokens)) == len(s) }

// token is the cost of one token. Costs are hundredths.
const token = 100

// measure returns the length and cost of the longest start of s that costs
// no more than limit.
func measure(s string, limit int) (n, cost int) {
	m := meter{class: newline}
	for i, r := range s {
		c := m.add(r)
		if c > limit-cost {
			return i, cost
		}
		cost += c
	}
	return len(s), cost
}

// A class is a kind of character. Tokenizers split text where the class changes.
type class int

const (
	letter class = iota
	digit
	space
	newline
	mark // punctuation and symbols
	wide // a character of a script that is written without spaces
)

func classOf(r rune) class {
	switch {
	case 'a' <= r|0x20 && r|0x20 <= 'z':
		return letter
	case '0' <= r && r <= '9':
		return digit
	case r == ' ' || r == '\t':
		return space
	case r == '\n' || r == '\r':
		return newline
	case r < utf8.RuneSelf || !unicode.IsLetter(r) && !unicode.IsMark(r):
		return mark
	case r >= 0x3000:
		return wide
	}
	return letter
}

// A meter prices each character by those before it.
type meter struct {
	last       rune
	class      class // of last
	run        int   // the characters of that class in a row, or the letters of the word
	spaced     bool  // a space came before the run
	consonants int   // in a row
}

func (m *meter) add(r rune) (cost int) {
	class := classOf(r)
	if class == m.class && (!isUpper(r) || isUpper(m.last)) {
		cost = m.extend(r)
		m.run++
	} else {
		cost = m.begin(class)
		m.run, m.spaced = 1, m.class == space
	}
	if m.run == 1 || class != letter {
		m.consonants = 0
	}
	if r >= utf8.RuneSelf {
		cost += scriptCost(r)
	} else if class == letter {
		cost += m.spell(r)
	} else if class == mark && unicode.IsControl(r) {
		cost += token
	}
	m.last, m.class = r, class
	return cost
}

// begin returns the cost of starting a run. A word or a mark takes in the
// space before it, a word often one mark, and a mark the newline after it.
func (m *meter) begin(next class) int {
	switch {
	case next == space:
		return 0
	case next == digit && m.class == space:
		return 2 * token
	case next == digit:
		return 116
	case next == newline && m.class == mark:
		return 5
	case next == letter && m.class == mark && m.run == 1 && !m.spaced:
		if strings.ContainsRune("._(", m.last) {
			return 5
		}
		return 36
	case next == wide:
		return 38
	case m.last == '\t':
		return 143
	}
	return token
}

// extend returns the cost of one more character in a run.
func (m *meter) extend(r rune) int {
	switch {
	case m.class == digit && m.run%3 == 0:
		return token
	case m.class == space && m.run == 1:
		return 91
	case m.class == space || m.class == newline:
		return 2
	case m.class == mark && r == m.last:
		return 6
	case m.class == mark && m.run == 1:
		return 0
	case m.class == mark:
		return 54
	case m.class == letter && isUpper(r):
		return 10
	case m.class == letter && m.run >= 8 && r < utf8.RuneSelf:
		return 30
	}
	return 0
}

// spell returns what an ASCII letter adds to a word for looking unlike
// English, as hashes, abbreviations and other languages do.
func (m *meter) spell(r rune) (cost int) {
	switch r | 0x20 {
	case 'a', 'e', 'i', 'o', 'u', 'y':
		m.consonants = 0
		return 0
	case 'j', 'k', 'q', 'x', 'z':
		cost = 41
	}
	if m.consonants++; m.consonants > 2 {
		cost += 29
	}
	return cost
}

// scriptCost returns what a character outside ASCII adds.
func scriptCost(r rune) int {
	switch {
	case r < 0x370: // accented Latin
		return 47
	case 0x400 <= r && r < 0x500: // Cyrillic
		return 14
	case r < 0xE80: // Greek, Hebrew, Arabic, the scripts of India, Thai
		return 32
	case r < 0x1E00: // scripts of which tokenizers know little
		return 190
	case r < 0x2070, 0x3000 <= r && r < 0x3040, 0xFF00 <= r && r <= 0xFFFF: // Vietnamese, punctuation
		return 10
	case r < 0x3000: // symbols and box drawing
		return 47
	case r < 0x3100: // kana
		return 65
	case r < 0xA000: // Han
		return 83
	case r <= 0xFFFF: // Hangul
		return 61
	}
	return 160
}

func isUpper(r rune) bool { return 'A' <= r && r <= 'Z' }
