package textcall

import "strings"

// A scanner looks for the calls that end a growing text, and shows the text
// as soon as it cannot be part of one. It decides nothing that more text could
// change, so the outcome does not depend on how the text was split.
type scanner struct {
	tools Tools
	show  func(string)

	buf    strings.Builder
	start  int // where the text begins
	pos    int // what comes before is prose
	shown  int
	quiet  int // no call begins before this
	resume int // the length at which to look at pos again
	md     markdown

	thinking bool // a closing think tag would make all before it reasoning
	run      run  // what ends the text, from pos on
}

func (s *scanner) cursor() *cursor { return &cursor{s: s.buf.String(), i: s.pos, tools: s.tools} }

// wait puts off another look at pos. Waiting for what is held back to grow by
// a share of itself keeps the total work linear.
func (s *scanner) wait() {
	s.resume = s.buf.Len()
	if held := s.buf.Len() - s.pos; held > 64 {
		s.resume += held / 2
	}
}

func (s *scanner) ready(final bool) bool { return final || s.buf.Len() > s.resume }

// restart makes the text begin at i.
func (s *scanner) restart(i int) {
	s.start, s.pos, s.shown, s.md = i, i, i, markdown{}
}

// scan moves pos as far as it can. It reports whether it stopped at a closing
// think tag.
func (s *scanner) scan(final bool) bool {
	defer func() { s.showUpTo(s.pos) }()
	for text := s.buf.String(); s.pos < len(text); s.pos++ {
		b := text[s.pos]
		if s.pos >= s.quiet && !isSpace(b) && (b == '<' || b == '[' || s.md.place() != anywhere) {
			c := s.cursor()
			thought, r, trailing := s.look(c)
			if c.short && !final {
				s.wait()
				return false
			}
			if thought || trailing {
				s.run = r
				return thought
			}
			s.thinking = s.thinking && (s.md.quoted() || !strings.HasPrefix(text[s.pos:], thinkStart))
			s.quiet = c.i
		}
		s.md.add(b)
	}
	return false
}

// look reads what is at the cursor: the end of a thought, or calls.
func (s *scanner) look(c *cursor) (thought bool, r run, trailing bool) {
	if s.thinking && (c.peek(thinkStart) || c.accept(thinkEnd)) {
		// A tag that is only mentioned is quoted, or has a line going on around it.
		mention := s.md.fence > 0 || s.md.line.code || s.md.line.text && (c.peek(`"`, "'") || s.md.last == ' ' && !c.peek("\n"))
		return c.i > s.pos && !mention, run{}, false
	}
	if s.md.quoted() {
		return false, run{}, false
	}
	if r, trailing = c.readRun(s.md.place()); !trailing {
		return false, run{}, false
	}
	// A reply that is nothing but a call is one, even of a tool that does
	// not exist, so that the model can be told which do.
	for _, call := range r.calls {
		if s.md.prose && !s.tools.has(call.Name) {
			return false, run{}, false
		}
	}
	return false, r, true
}

func (s *scanner) showUpTo(end int) {
	if end > s.shown {
		text := s.buf.String()[s.shown:end]
		s.shown = end
		s.show(text)
	}
}

// text returns the prose, without the space that led up to a call.
func (s *scanner) text() string {
	text := s.buf.String()[s.start:s.pos]
	if s.pos < s.buf.Len() || !s.md.prose {
		return strings.TrimRight(text, " \t\r\n")
	}
	return text
}
