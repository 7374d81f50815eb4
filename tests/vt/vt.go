// Package vt is just enough of a terminal for tests to see what a person would.
// It knows the sequences that minion writes, and reports every other.
package vt

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"minion/pkg/cells"
)

// A Screen is a terminal with its scrollback. A newline also returns the
// carriage. Its methods are safe for concurrent use.
type Screen struct {
	mu            sync.Mutex
	columns, rows int
	lines         [][]string // a wide character's second cell is empty
	row, col      int        // col equals columns while a wrap is due
	saved         [2]int     // a place on the screen, which does not scroll
	partial       string
	unknown       []string
}

// New returns an empty screen.
func New(columns, rows int) *Screen {
	return &Screen{columns: columns, rows: rows, lines: [][]string{nil}}
}

var sequence = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\x1b(\[[0-?]*[@-~]|[^\[])`) })

// Write draws p, which may end in the middle of a sequence or a character.
func (s *Screen) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.partial += string(p); utf8.FullRuneInString(s.partial); {
		r, n := utf8.DecodeRuneInString(s.partial)
		if r != '\x1b' {
			s.put(r)
		} else if n = len(sequence().FindString(s.partial)); n == 0 {
			break
		} else {
			s.escape(s.partial[1:n])
		}
		s.partial = s.partial[n:]
	}
	return len(p), nil
}

func (s *Screen) top() int { return max(len(s.lines)-s.rows, 0) }

func (s *Screen) down() {
	if s.row++; s.row == len(s.lines) {
		s.lines = append(s.lines, nil)
	}
}

func (s *Screen) put(r rune) {
	switch w := cells.RuneWidth(r); {
	case r == '\n':
		s.col = 0
		s.down()
	case r == '\r':
		s.col = 0
	case r == '\b':
		s.col = max(min(s.col, s.columns-1)-1, 0)
	case r == '\t':
		s.col = max(s.col, min(s.col/8*8+8, s.columns-1))
	case cells.Safe(string(r)) != string(r):
		s.unknown = append(s.unknown, string(r))
	case w == 0:
		if s.col > 0 {
			s.lines[s.row][s.col-1] += string(r)
		}
	default:
		if s.col+w > s.columns {
			s.put('\n')
		}
		for len(s.lines[s.row]) < s.col+w {
			s.lines[s.row] = append(s.lines[s.row], " ")
		}
		s.lines[s.row][s.col+w-1] = ""
		s.lines[s.row][s.col] = string(r)
		s.col = min(s.col+w, s.columns)
	}
}

func (s *Screen) escape(seq string) {
	if strings.HasSuffix(seq, "m") || strings.HasPrefix(seq, "[?2004") {
		return
	}
	s.col = min(s.col, s.columns-1)
	if n, err := strconv.Atoi(seq[1:max(len(seq)-1, 1)]); err == nil && strings.ContainsAny(seq, "ABCD") {
		s.move(seq[len(seq)-1], n)
		return
	}
	switch seq {
	case "D":
		s.down()
	case "7":
		s.saved = [2]int{s.row - s.top(), s.col}
	case "8":
		s.row, s.col = s.top()+s.saved[0], s.saved[1]
	case "[H":
		s.row, s.col = s.top(), 0
	case "[2J":
		clear(s.lines[s.top():])
	case "[J":
		s.lines[s.row] = s.lines[s.row][:min(s.col, len(s.lines[s.row]))]
		clear(s.lines[s.row+1:])
	default:
		s.unknown = append(s.unknown, "\x1b"+seq)
	}
}

func (s *Screen) move(direction byte, n int) {
	switch direction {
	case 'A':
		s.row = max(s.row-n, s.top())
	case 'B':
		s.row = min(s.row+n, len(s.lines)-1)
	case 'C':
		s.col = min(s.col+n, s.columns-1)
	case 'D':
		s.col = max(s.col-n, 0)
	}
}

// Resize changes the width for what is written next. It rewraps nothing.
func (s *Screen) Resize(columns int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.columns, s.col = columns, min(s.col, columns)
}

// String returns the scrollback and the screen, without trailing blanks.
func (s *Screen) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	rows := make([]string, len(s.lines))
	for i, line := range s.lines {
		rows[i] = strings.TrimRight(strings.Join(line, ""), " ")
	}
	return strings.TrimRight(strings.Join(rows, "\n"), "\n")
}

// Cursor returns the cursor's place, counted from the top of the scrollback.
func (s *Screen) Cursor() cells.Point {
	s.mu.Lock()
	defer s.mu.Unlock()
	return cells.Point{Row: s.row, Col: s.col}
}

// Unknown returns the control characters and sequences that it was sent and does not know.
func (s *Screen) Unknown() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.unknown
}
