package shell

import (
	"strings"
	"unicode/utf8"
)

// maxLine is the size at which a line is passed on in pieces.
const maxLine = 64 << 10

// A lineSplitter turns what a program writes for a terminal into plain lines.
// It drops escape sequences, and of a line that is drawn again and again, as
// a progress bar is, it keeps the last state.
type lineSplitter struct {
	emit func(line string, ended bool)

	line   []byte
	state  escapeState
	escape int  // the length of the sequence so far
	rewind bool // the next text replaces line
}

type escapeState uint8

const (
	inText    escapeState = iota
	inEscape              // after ESC
	inControl             // after ESC [
	inString              // after ESC ], as in a link or a title
)

const (
	esc = 0x1b
	// maxEscape bounds the text that a stray ESC can swallow.
	maxEscape = 2048
)

func (s *lineSplitter) write(p []byte) {
	for _, b := range p {
		switch {
		case b == '\n':
			s.emit(s.text(), true)
			s.line, s.state, s.rewind = s.line[:0], inText, false
		case b == esc:
			s.state, s.escape = inEscape, 0
		case s.state != inText && s.skip(b):
		case b == '\r':
			s.rewind = true
		case b == '\b':
			_, size := utf8.DecodeLastRune(s.line)
			s.line = s.line[:len(s.line)-size]
		case b == '\a':
		default:
			s.put(b)
		}
	}
}

func (s *lineSplitter) put(b byte) {
	if s.rewind {
		s.line, s.rewind = s.line[:0], false
	}
	// A long line is cut between words if it has any, so that secrets stay whole for the mask.
	if over := len(s.line) - maxLine; over >= 0 && (b == ' ' || b == ',' || over >= 1024 && utf8.RuneStart(b) || over >= 1024+utf8.UTFMax) {
		s.emit(s.text(), false)
		s.line = s.line[:0]
	}
	if b == 0 {
		b = 0xff // to be shown as a bad byte, so that the saved output stays text
	}
	s.line = append(s.line, b)
}

// skip reports whether b belongs to the escape sequence under way.
func (s *lineSplitter) skip(b byte) bool {
	state := s.state
	s.state = inText
	s.escape++
	switch {
	case s.escape > maxEscape:
		return false
	case state == inString:
		if b != '\a' {
			s.state = inString
		}
	case b < ' ' || b > '~':
		return false
	case state == inEscape && b == '[', state == inControl && b < '@':
		s.state = inControl
	case state == inEscape && b == ']':
		s.state = inString
	case state == inEscape && b < '0':
		s.state = inEscape
	case state == inControl && b == 'G': // to the first column
		s.rewind = true
	}
	return true
}

func (s *lineSplitter) text() string { return strings.ToValidUTF8(string(s.line), "\uFFFD") }

// flush ends the line being written, if there is one.
func (s *lineSplitter) flush() {
	if len(s.line) > 0 {
		s.write([]byte{'\n'})
	}
}
