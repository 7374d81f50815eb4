package search

import (
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Limits on a set of literals. Past them a shorter or no set is used.
const (
	maxLiterals = 64
	maxClass    = 10 // the characters of a class that is spelt out
)

// An extractor finds literals in a regular expression. A nil set of literals
// stands for "unknown".
type extractor struct {
	fold bool // the literals are in lower case, and stand for any case of ASCII
}

func foldsCase(re *syntax.Regexp) bool {
	return re.Op == syntax.OpLiteral && re.Flags&syntax.FoldCase != 0 || slices.ContainsFunc(re.Sub, foldsCase)
}

// required returns literals of which every match of re holds one.
func (x extractor) required(re *syntax.Regexp) []string {
	switch re.Op {
	case syntax.OpLiteral, syntax.OpCharClass, syntax.OpConcat:
		return x.requiredOfSequence(sequence(re))
	case syntax.OpAlternate:
		return union(re.Sub, x.required)
	case syntax.OpCapture, syntax.OpPlus:
		return x.required(re.Sub[0])
	case syntax.OpRepeat:
		if re.Min > 0 {
			return x.required(re.Sub[0])
		}
	}
	return nil
}

// requiredOfSequence returns the best literals that any stretch of parts has.
func (x extractor) requiredOfSequence(parts []*syntax.Regexp) (best []string) {
	consider := func(set []string) {
		if shortest(set) > shortest(best) {
			best = set
		}
	}
	run := []string{""}
	for _, part := range parts {
		set := x.expand(part)
		if run = product(run, set); run == nil {
			run = set
		}
		if run == nil {
			run = []string{""}
			if len(part.Sub) > 0 {
				consider(x.required(part))
			}
		}
		consider(run)
	}
	return best
}

// sequence returns the parts that re matches one after another. A literal in
// any case is split into characters, since each may have several spellings.
func sequence(re *syntax.Regexp) (parts []*syntax.Regexp) {
	switch {
	case re.Op == syntax.OpConcat:
		for _, sub := range re.Sub {
			parts = append(parts, sequence(sub)...)
		}
	case re.Op == syntax.OpLiteral && re.Flags&syntax.FoldCase != 0:
		for _, r := range re.Rune {
			class := &syntax.Regexp{Op: syntax.OpCharClass, Rune: []rune{r, r}}
			for other := unicode.SimpleFold(r); r >= utf8.RuneSelf && other != r; other = unicode.SimpleFold(other) {
				class.Rune = append(class.Rune, other, other)
			}
			parts = append(parts, class)
		}
	default:
		parts = append(parts, re)
	}
	return parts
}

// expand returns every string that re matches, if there are few.
func (x extractor) expand(re *syntax.Regexp) []string {
	switch re.Op {
	case syntax.OpEmptyMatch:
		return []string{""}
	case syntax.OpCapture:
		return x.expand(re.Sub[0])
	case syntax.OpQuest:
		return union([]*syntax.Regexp{{Op: syntax.OpEmptyMatch}, re.Sub[0]}, x.expand)
	case syntax.OpAlternate:
		return union(re.Sub, x.expand)
	case syntax.OpCharClass:
		return x.expandClass(re.Rune)
	case syntax.OpLiteral, syntax.OpConcat:
		if re.Op == syntax.OpLiteral && re.Flags&syntax.FoldCase == 0 {
			return x.spell(string(re.Rune))
		}
		set := []string{""}
		for _, part := range sequence(re) {
			set = product(set, x.expand(part))
		}
		return set
	}
	return nil
}

func (x extractor) expandClass(ranges []rune) (set []string) {
	for pair := range slices.Chunk(ranges, 2) {
		for r := pair[0]; r <= pair[1]; r++ {
			one := x.spell(string(r))
			if one == nil || len(set) == maxClass {
				return nil
			}
			set = append(set, one...)
		}
	}
	return distinct(set)
}

// spell returns s as a set of one. A literal cannot stand for a newline, which
// no line holds, or for U+FFFD, which also matches any invalid byte.
func (x extractor) spell(s string) []string {
	if strings.ContainsAny(s, "\n\uFFFD") {
		return nil
	}
	text := []byte(s)
	for i := 0; x.fold && i < len(text); i++ {
		text[i] = lower(text[i])
	}
	return []string{string(text)}
}

func lower(b byte) byte {
	if 'A' <= b && b <= 'Z' {
		return b + 'a' - 'A'
	}
	return b
}

func union(subs []*syntax.Regexp, literals func(*syntax.Regexp) []string) (set []string) {
	for _, sub := range subs {
		more := literals(sub)
		if set = append(set, more...); more == nil || len(set) > maxLiterals {
			return nil
		}
	}
	return distinct(set)
}

func product(heads, tails []string) (set []string) {
	if len(heads)*len(tails) > maxLiterals {
		return nil
	}
	for _, head := range heads {
		for _, tail := range tails {
			set = append(set, head+tail)
		}
	}
	return set
}

func distinct(set []string) []string {
	slices.Sort(set)
	return slices.Compact(set)
}

// shortest returns the length of the shortest literal, or 0 if there is none.
func shortest(set []string) int {
	if len(set) == 0 {
		return 0
	}
	return len(slices.MinFunc(set, func(a, b string) int { return len(a) - len(b) }))
}
