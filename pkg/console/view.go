package console

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"minion/pkg/cells"
)

// A view keeps the text that is being edited on the screen. It writes only
// from the first character that changed, so a typed key costs its own bytes.
// It measures at every draw, and trusts the terminal to have rewrapped what is
// there after a resize.
type view struct {
	dumb    bool
	text    string // on the screen
	cursor  int    // in text
	columns int    // when it was drawn
	tall    int    // the most rows that it has taken, less one
}

// draw returns what to write for the screen to show text, which is safe and
// has no tabs, with the cursor before the given byte.
func (v *view) draw(text string, cursor, columns, rows int) string {
	defer func() { v.text, v.cursor = text, cursor }()
	same := commonPrefix(v.text, text)
	if v.dumb {
		return v.drawDumb(text, same)
	}
	var out string
	at := v.place(v.text[:v.cursor], columns, rows)
	if v.text != "" && columns != v.columns { // terminals differ in where a rewrapped character lands
		out, same = "\r", 0
		v.tall = end(v.text, columns).Row
		at = cells.Point{Row: v.place(v.text[:v.cursor], columns, rows).Row}
	}
	if v.columns = columns; same < len(v.text) || same < len(text) {
		out += v.rewrite(text, same, at, rows)
		at = v.place(text, columns, rows)
		v.tall = max(v.tall, at.Row)
	}
	return out + move(at, v.place(text[:cursor], columns, rows))
}

// rewrite returns what to write, with the cursor at the given place, to
// replace all but the first same bytes of the text.
func (v *view) rewrite(text string, same int, at cells.Point, rows int) string {
	// The cursor can be put neither past a row's end nor inside a combined character.
	for same > 0 && (end(text[:same], v.columns).Col >= v.columns || combines(text[same:]) || combines(v.text[same:])) {
		_, n := utf8.DecodeLastRuneInString(text[:same])
		same -= n
	}
	from := end(text[:same], v.columns)
	if top := v.tall - rows + 1; from.Row < top { // it has scrolled away, so start again
		from, same, v.tall = cells.Point{Row: top}, 0, 0
	}
	out := move(at, from)
	if same < len(v.text) {
		out += "\x1b[J"
	}
	if out += text[same:]; end(text, v.columns).Col >= v.columns {
		out += " \r" // makes the next row
	}
	return out
}

// end returns where text ends.
func end(text string, columns int) cells.Point { return cells.Point{}.After(text, columns) }

// place returns where the cursor stands after text, or as near as the screen shows.
func (v *view) place(text string, columns, rows int) cells.Point {
	p := end(text, columns)
	if p.Col >= columns {
		p = cells.Point{Row: p.Row + 1}
	}
	p.Row = max(p.Row, v.tall-rows+1)
	return p
}

// drawDumb can only add, rub out, and start again on a new line.
func (v *view) drawDumb(text string, same int) string {
	gone := v.text[same:]
	if strings.Contains(gone, "\n") {
		return "\n" + text
	}
	return strings.Repeat("\b \b", cells.Width(gone)) + text[same:]
}

// leave returns what to write to leave the text in the scrollback, with the
// cursor on a fresh line.
func (v *view) leave(columns, rows int) string {
	out := v.draw(v.text, len(v.text), columns, rows)
	if v.dumb || end(v.text, columns).Col < columns {
		out += "\n"
	}
	*v = view{dumb: v.dumb}
	return out
}

func move(from, to cells.Point) string {
	return step(to.Row-from.Row, 'A', 'B') + step(to.Col-from.Col, 'D', 'C')
}

func step(n int, back, forward byte) string {
	switch {
	case n < 0:
		return fmt.Sprintf("\x1b[%d%c", -n, back)
	case n > 0:
		return fmt.Sprintf("\x1b[%d%c", n, forward)
	}
	return ""
}

func combines(s string) bool {
	r, _ := utf8.DecodeRuneInString(s)
	return cells.RuneWidth(r) == 0
}

// commonPrefix returns the length of the whole characters with which a and b both start.
func commonPrefix(a, b string) int {
	for i, r := range a {
		if !strings.HasPrefix(b[i:], string(r)) {
			return i
		}
	}
	return len(a)
}
