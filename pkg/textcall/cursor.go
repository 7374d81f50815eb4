package textcall

import (
	"errors"
	"fmt"
	"strings"
)

// ErrCut is the fault of a call that ends before it is whole.
var ErrCut = errors.New("the call was cut off before its end")

// A cursor reads text that may still be growing. Its readers are written as
// if the text were whole, and short records that one of them looked at the
// end: only then could more text change the outcome.
type cursor struct {
	s     string
	i     int
	short bool
	err   error // the first failure; readers do nothing useful after it

	tools Tools
	start int  // where the block began, past its marker
	sure  bool // what was read can only be the start of a call
}

func (c *cursor) atEnd() bool {
	c.short = c.short || c.i == len(c.s)
	return c.i == len(c.s)
}

// peek reports whether one of the literals comes next.
func (c *cursor) peek(literals ...string) bool { return c.next(literals) != "" }

// accept passes over the first of the literals that comes next, if any.
func (c *cursor) accept(literals ...string) bool {
	literal := c.next(literals)
	c.i += len(literal)
	return literal != ""
}

func (c *cursor) next(literals []string) string {
	rest := c.s[c.i:]
	for _, literal := range literals {
		if strings.HasPrefix(rest, literal) {
			return literal
		}
		c.short = c.short || strings.HasPrefix(literal, rest)
	}
	return ""
}

// skip passes over space, and then is like accept.
func (c *cursor) skip(literals ...string) bool {
	c.space()
	return c.accept(literals...)
}

// expect is like skip, but fails if none of the literals comes.
func (c *cursor) expect(literals ...string) {
	if c.err == nil && !c.skip(literals...) {
		c.fail("expected %s", literals[0])
	}
}

func (c *cursor) fail(format string, args ...any) {
	switch {
	case c.err != nil:
	case c.short:
		c.err = ErrCut
	default:
		near := strings.ToValidUTF8(c.s[min(max(c.i-30, c.start), c.i):c.i], "")
		c.err = fmt.Errorf("%s after `%s`", fmt.Sprintf(format, args...), near)
	}
}

// span returns the longest run of bytes that satisfy ok.
func (c *cursor) span(ok func(byte) bool) string {
	start := c.i
	for !c.atEnd() && ok(c.s[c.i]) {
		c.i++
	}
	return c.s[start:c.i]
}

func (c *cursor) space() string { return c.span(isSpace) }

// name reads the name of a tool or an argument.
func (c *cursor) name() string {
	if c.err != nil {
		return ""
	}
	c.space()
	name := c.span(isName)
	if name == "" {
		c.fail("expected a name")
	}
	return name
}

// until returns the text up to the first place at which stop holds, and stays
// there. Stop may move the cursor. The text is cut if there is no such place.
func (c *cursor) until(stop func() bool) string {
	start := c.i
	for c.err == nil && !c.atEnd() {
		at := c.i
		if stop() {
			c.i = at
			return c.s[start:at]
		}
		c.i = at + 1
	}
	c.fail("expected more")
	return ""
}

// through returns the text up to end, and passes over end.
func (c *cursor) through(end string) string {
	text := c.until(func() bool { return c.peek(end) })
	c.accept(end)
	return text
}

func isSpace(b byte) bool { return b == ' ' || b == '\n' || b == '\t' || b == '\r' }

func isName(b byte) bool {
	return 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || '0' <= b && b <= '9' || b == '_' || b == '-' || b == '.'
}
