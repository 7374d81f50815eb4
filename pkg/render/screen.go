package render

import (
	"fmt"
	"io"
	"strings"

	"minion/pkg/cells"
)

// A screen appends text to a terminal or a file. On a terminal it can also
// show a few rows beneath the text, which go when more text comes. The cursor
// stays at the end of the text, so that taking them away is one erase, right
// even after a resize has rewrapped them.
type screen struct {
	w     io.Writer
	width func() int

	col   int    // the cursor's column
	open  bool   // the last line has not ended
	gap   bool   // the last line is blank, or nothing has been written
	below string // the rows on show
}

// write appends text, which must be safe apart from its colours.
func (s *screen) write(text string) {
	if text == "" {
		return
	}
	s.gap = strings.HasSuffix(text, "\n\n") || text == "\n" && !s.open
	s.open = !strings.HasSuffix(text, "\n")
	s.col = cells.Point{Col: s.col}.After(text, s.width()).Col
	if s.below != "" {
		text, s.below = "\x1b[J"+text, ""
	}
	s.send(text)
}

func (s *screen) send(text string) {
	_, _ = io.WriteString(s.w, text) // a lost terminal must not stop the session from being saved
}

// endLine ends the last line, if it is open.
func (s *screen) endLine() {
	if s.open {
		s.write("\n")
	}
}

// line writes text on a line of its own.
func (s *screen) line(text string) {
	s.endLine()
	s.write(text + "\n")
}

// space makes sure that a blank line comes before the next text.
func (s *screen) space() {
	if s.endLine(); !s.gap {
		s.write("\n")
	}
}

// show replaces the rows beneath the text. Each must be narrower than the screen.
func (s *screen) show(rows ...string) {
	below := strings.Join(rows, "\n")
	if s.open && below != "" {
		below = "\n" + below
	}
	// From a row's very end, no move comes back without losing a character.
	if below == s.below || below != "" && s.col >= s.width() {
		return
	}
	text := "\x1b[J"
	if n := strings.Count(below, "\n"); n > 0 {
		// Scroll first, keeping the column: a saved place does not scroll.
		text += strings.Repeat("\x1bD", n) + fmt.Sprintf("\x1b[%dA", n)
	}
	if s.below = below; below != "" {
		text += "\x1b7" + below + "\x1b8"
	}
	s.send(text)
}
