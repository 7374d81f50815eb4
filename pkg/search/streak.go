package search

import (
	"math"
	"regexp/syntax"
	"unicode"
	"unicode/utf8"
)

// A streak is some bytes in a row that all belong to one class, as every match
// of [A-Z]{12} or .{120,} has. It stands in where literals say too little.
type streak struct {
	class  [256]bool
	length int
	odds   float64 // that one starts at a given byte of source code
}

// rarestStreak returns the rarest streak that every match of re holds, or nil.
// Repeats says how often in a row re must match.
func rarestStreak(re *syntax.Regexp, repeats int) (rarest *streak) {
	switch re.Op {
	case syntax.OpCharClass:
		return newStreak(re.Rune, repeats)
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return newStreak([]rune{0, unicode.MaxRune}, repeats)
	case syntax.OpCapture, syntax.OpPlus:
		return rarestStreak(re.Sub[0], repeats)
	case syntax.OpRepeat:
		if re.Min > 0 {
			return rarestStreak(re.Sub[0], repeats*re.Min)
		}
	case syntax.OpConcat:
		for _, sub := range re.Sub {
			if s := rarestStreak(sub, 1); s != nil && (rarest == nil || s.odds < rarest.odds) {
				rarest = s
			}
		}
	}
	return rarest
}

// newStreak takes a class that reaches past ASCII to hold every byte past it.
func newStreak(ranges []rune, length int) *streak {
	s := &streak{length: length}
	share := 0.0
	for b := range s.class {
		for i := 0; i < len(ranges) && b != '\n'; i += 2 {
			s.class[b] = s.class[b] || ranges[i] <= rune(b) && rune(b) <= ranges[i+1] || b >= utf8.RuneSelf && ranges[i+1] >= utf8.RuneSelf
		}
		if s.class[b] && b < utf8.RuneSelf {
			share += frequency(byte(b))
		}
	}
	s.odds = math.Pow(share, float64(length))
	return s
}

// beats reports whether s is likely to leave fewer lines than the literals do.
func (s *streak) beats(literals []string) bool {
	odds := 0.0
	for _, literal := range literals {
		p := 1.0
		for _, b := range []byte(literal) {
			p *= frequency(b)
		}
		odds += p
	}
	return literals == nil || shortest(literals) < gramSize && s.odds < odds
}

// next implements filter. It reads backwards from where a streak would end,
// so that one byte outside the class passes over a whole length.
func (s *streak) next(_ *cursor, text []byte, from int) (start, end int) {
	for known := from; from+s.length <= len(text); { // text[from:known] is in the class
		end = from + s.length
		i := end - 1
		for i >= known && s.class[text[i]] {
			i--
		}
		if i < known {
			return from, end
		}
		from, known = i+1, end
	}
	return -1, -1
}
