package search

import (
	"bytes"
	"iter"
	"regexp"
	"regexp/syntax"
	"strings"
)

// A pattern finds the lines that a regular expression matches. Where every
// match must hold one of a few literals, or a streak, the expression sees only
// the lines that have one. It is safe for concurrent use.
type pattern struct {
	re     *regexp.Regexp
	filter filter // nil if there is neither
	exact  bool   // what the filter finds is a match in itself
}

// A filter finds what every match must hold.
type filter interface {
	// next returns a span of it in the first line of text[from:] that has one, or -1.
	next(c *cursor, text []byte, from int) (start, end int)
}

func compile(expr string) (*pattern, error) {
	tree, err := syntax.Parse(expr, syntax.Perl)
	if err != nil {
		return nil, err
	}
	p := &pattern{}
	if p.re, err = regexp.Compile(expr); err != nil {
		return nil, err
	}
	x := extractor{fold: foldsCase(tree)}
	literals := x.required(tree)
	if s := rarestStreak(tree, 1); s != nil && s.beats(literals) {
		p.filter = s
	} else if literals != nil {
		p.filter = newFinder(literals, x.fold)
		foldsAll := strings.HasPrefix(expr, "(?i)") && !strings.Contains(expr[1:], "(?")
		p.exact = x.expand(tree) != nil && (!x.fold || foldsAll)
	}
	return p, nil
}

// A match is a line that matched, without its line ending.
type match struct {
	line       []byte
	offset     int // of the line, in the text that was searched
	start, end int // of a match, in the line
}

// matches returns the matching lines of text, which must be whole lines.
func (p *pattern) matches(text []byte) iter.Seq[match] {
	return func(yield func(match) bool) {
		var c cursor
		for from := 0; from < len(text); {
			start, end := from, from
			if p.filter != nil {
				if start, end = p.filter.next(&c, text, from); start < 0 {
					return
				}
			}
			m := match{offset: from + bytes.LastIndexByte(text[from:start], '\n') + 1}
			m.line, m.start, m.end = text[m.offset:], start-m.offset, end-m.offset
			if n := bytes.IndexByte(m.line[m.end:], '\n'); n >= 0 {
				m.line = m.line[:m.end+n]
			}
			from = m.offset + len(m.line) + 1
			m.line = bytes.TrimSuffix(m.line, []byte("\r"))
			if p.confirm(&m) && !yield(m) {
				return
			}
		}
	}
}

// confirm reports whether m's line matches, and notes where.
func (p *pattern) confirm(m *match) bool {
	if p.exact {
		return m.end <= len(m.line)
	}
	at := p.re.FindIndex(m.line)
	if at != nil {
		m.start, m.end = at[0], at[1]
	}
	return at != nil
}
