package outline

import (
	"bytes"
	"sort"
)

// A source is a file's text, with its lines indexed.
type source struct {
	text   []byte
	starts []int // the offset of each line
}

func newSource(text []byte) *source {
	s := &source{text: text, starts: make([]int, 0, bytes.Count(text, []byte("\n"))+1)}
	at := 0
	for line := range bytes.Lines(text) {
		s.starts = append(s.starts, at)
		at += len(line)
	}
	return s
}

// lineAt returns the number of the line that holds an offset.
func (s *source) lineAt(offset int) int { return sort.SearchInts(s.starts, offset+1) }

// line returns line n of text, which is s.text or a masked copy of it.
func (s *source) line(text []byte, n int) []byte {
	if n < len(s.starts) {
		text = text[:s.starts[n]]
	}
	return text[s.starts[n-1]:]
}

// commentAbove returns the first line of the comment that ends just above
// line n, or else n. In code, the text's comments are blank.
func (s *source) commentAbove(code []byte, n int) int {
	if first := s.line(code, n); len(first) > maxDefLine {
		return n
	}
	for n > 1 && isBlank(s.line(code, n-1)) && !isBlank(s.line(s.text, n-1)) {
		n--
	}
	return n
}

// maxDefLine is the length past which a line is taken to be generated. It may
// hold thousands of definitions, and the comment above it is none of theirs.
const maxDefLine = 500

func isBlank(line []byte) bool { return len(bytes.TrimSpace(line)) == 0 }
