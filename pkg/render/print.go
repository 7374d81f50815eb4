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
func (t *Text) Error(err error) { t.say(red, "error: "+err.Error()) }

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

// Table shows rows in aligned columns, the first of them highlighted.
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
		var line string
		for i, cell := range row {
			cell = cells.Line(cell, 200)
			padding := strings.Repeat(" ", widths[i]-cells.Width(cell)+2)
			if i == 0 {
				cell = t.paint(cyan, cell)
			}
			line += cell + padding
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
