package textcall

import (
	"errors"
	"slices"
	"strings"

	"minion/pkg/chat"
)

// A run is a sequence of blocks with nothing but space between them.
type run struct {
	calls  []chat.Call // those before the first broken block
	closed bool        // a marker ends the last block
	fault  error       // why that block is broken
}

// readRun reads the blocks at the cursor, and reports whether they are calls
// with which the text ends. If not, all that the cursor has passed is prose.
func (c *cursor) readRun(at place) (r run, trailing bool) {
	for d := c.opening(at); d != nil; d = c.opening(lineStart) {
		c.start = c.i
		if d.read != nil {
			c.sure, c.err = false, nil
			calls := d.read(c)
			if c.err == nil && r.fault == nil {
				r.calls = append(r.calls, calls...)
			}
		}
		if err := c.err; err != nil {
			// Even a marker alone is a call, if it has a line to itself.
			begun := d.place == anywhere && (at != anywhere || r.calls != nil)
			if !c.sure && (!begun || !errors.Is(err, ErrCut)) {
				c.i = max(c.start, c.i-1)
				return r, false
			}
			if r.fault == nil {
				r.fault = err
			}
			if !c.passBroken() {
				return r, begun || errors.Is(err, ErrCut) || strings.HasSuffix(strings.TrimSpace(c.s), "}")
			}
		}
		for r.closed = false; ; {
			if c.space(); c.closing() {
				r.closed = true
			} else if !c.accept(";") {
				break
			}
		}
		// A model that goes on to write the result has made it up.
		if c.atEnd() || c.peek("<tool_response>") {
			c.i, c.short = len(c.s), true
			if r.calls == nil && r.fault == nil && d.read == nil && at != anywhere {
				r.fault = ErrCut
			}
			return r, r.calls != nil || r.fault != nil
		}
	}
	return r, false
}

// opening passes over the opening of a dialect that counts at this place.
func (c *cursor) opening(at place) *dialect {
	for i := range dialects {
		if d := &dialects[i]; d.place <= at && (d.open == "" || c.accept(d.open)) {
			return d
		}
	}
	return nil
}

// endsOfTurn are the stop tokens that a server may fail to strip.
var endsOfTurn = []string{"<|im_end|>", "<|eot_id|>", "<|endoftext|>", "<end_of_turn>", "<|observation|>", "<｜end▁of▁sentence｜>"}

func (c *cursor) closing() bool {
	return c.accept(endsOfTurn...) || slices.ContainsFunc(dialects, func(d dialect) bool { return d.close != "" && c.accept(d.close) })
}

// passBroken moves on to the next marker, and reports whether there is one.
func (c *cursor) passBroken() bool {
	c.err = nil
	c.until(func() bool {
		b := c.s[c.i]
		return (b == '<' || b == '[') && (c.closing() || c.opening(anywhere) != nil || c.peek(thinkEnd))
	})
	return c.err == nil
}
