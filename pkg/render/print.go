package render

import (
	"strings"

	"github.com/fatih/color"

	"minion/pkg/cells"
	"minion/pkg/chat"
)

func (t *Text) print(style color.Attribute, text string) {
	t.endFlow()
	if text = strings.Join(lines(text), "\n"); text == "" {
		return
	}
	if style != color.Reset {
		text = t.paint(style, text)
	}
	t.out.line(text)
}

// report is print for a sentence of minion's own, which a terminal gets in whole words.
func (t *Text) report(style color.Attribute, text string) {
	var rows []string
	for _, line := range lines(text) {
		rows = append(rows, t.wrap(line, 0)...)
	}
	t.print(style, strings.Join(rows, "\n"))
}

// wrap fits a safe line to what a terminal has after an indent, if that is worth having.
func (t *Text) wrap(line string, indent int) []string {
	if room := t.out.width() - indent; t.o.Terminal && room >= 12 {
		return cells.Wrap(line, room)
	}
	return []string{line}
}

func (t *Text) say(style color.Attribute, text string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.print(style, text)
}

// Print shows lines of plain text.
func (t *Text) Print(text string) { t.say(color.Reset, text) }

// Hint shows lines of lesser interest.
func (t *Text) Hint(text string) { t.say(dim, text) }

// Error shows err.
func (t *Text) Error(err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.report(red, "error: "+err.Error())
}

// Styled reports whether t uses colour and bold.
func (t *Text) Styled() bool { return bool(t.palette) }

// Space leaves a blank line, unless there is one.
func (t *Text) Space() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.idle()
	t.out.space()
}

// Prompt shows a prompt as if the user had just typed it.
func (t *Text) Prompt(text string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.prompt(text)
}

// Banner shows one line: a name, and then the facts that are not empty.
func (t *Text) Banner(name string, facts ...string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.out.line(t.paint(bold, cells.Line(name, 80)) + t.paint(dim, dot+joinFacts(facts)))
}

// Diff shows a unified diff of any number of files.
func (t *Text) Diff(diff string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.out.line(strings.Join(t.paintDiff(diff), "\n"))
}

// Table shows rows in aligned columns, the first of them highlighted. The
// last cell of a row wraps beneath itself.
func (t *Text) Table(rows [][]string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	widths := map[int]int{}
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], cells.Width(cells.Line(cell, 200)))
		}
	}
	for _, row := range rows {
		line, indent := "", 0
		for i, cell := range row {
			if i == len(row)-1 {
				line += strings.Join(t.wrap(cells.Line(cell, 1000), indent), "\n"+strings.Repeat(" ", indent))
				break
			}
			cell = cells.Line(cell, 200)
			padding := strings.Repeat(" ", widths[i]-cells.Width(cell)+2)
			if i == 0 {
				cell = t.paint(cyan, cell)
			}
			line, indent = line+cell+padding, indent+widths[i]+2
		}
		t.out.line(strings.TrimRight(line, " "))
	}
}

// Transcript shows stored events, with their prompts and answers.
func (t *Text) Transcript(events []chat.Event) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.idle()
	defer func(o Options) { t.o = o }(t.o)
	t.o.Answers, t.o.Terminal = true, false
	for _, e := range events {
		if user, ok := e.(chat.User); ok {
			t.prompt(user.Text)
		} else {
			t.event(e)
		}
	}
	t.idle()
	t.reply = reply{}
}
