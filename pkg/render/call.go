package render

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/fatih/color"

	"minion/pkg/cells"
	"minion/pkg/chat"
	"minion/pkg/spell"
)

const (
	commandTool = "run_bash"
	tailLines   = 4  // of a command's output, or of a failure's text
	diffLines   = 40 // of a change that ran unasked; a question shows every line
)

// A call is the state of the tool call that is running.
type call struct {
	name  string
	title string
	began time.Time
	diff  string // shown once the change is made
}

// toolCall starts the call's line, and leaves it open for its outcome.
func (t *Text) toolCall(e chat.ToolCall) {
	t.flow(t.reply.remark, false)
	t.endFlow()
	t.reply, t.call = reply{}, call{name: e.Name, title: e.Title, began: time.Now()}
	t.busy(chat.Progress{Activity: "running"})
	if t.o.Quiet {
		return
	}
	name := cells.Line(e.Name, 40)
	title := cells.Line(cmp.Or(e.Title, string(e.Args)), max(t.out.width()-len(name)-4, 20))
	t.out.endLine()
	t.out.write(t.paint(cyan, "• "+name) + " " + title)
	if t.o.Verbose {
		t.indent(dim, lines(string(e.Args)))
	}
}

// remark annotates the call's line with the start of any text.
func (t *Text) remark(style color.Attribute, text string) {
	t.annotate(style, cells.Line(text, max(2*t.out.width(), 160)))
}

// annotate adds safe words to the open line, or beneath it if they do not fit.
func (t *Text) annotate(style color.Attribute, text string) {
	switch {
	case text == "":
	case t.out.open && t.out.col+cells.Width(dot+text) < t.out.width():
		t.out.write(t.paint(dim, dot) + t.paint(style, text))
	default:
		t.out.endLine()
		t.out.write("  " + t.paint(style, text))
	}
}

func (t *Text) approval(e chat.Approval) {
	t.call.began = time.Now()
	t.busy(chat.Progress{Activity: "running"})
	if e.Asked || t.o.Quiet {
		return
	}
	t.call.diff = e.Diff
	if e.Reason != "" && (e.Risk > chat.Low || t.call.name == commandTool || t.o.Verbose) {
		style := dim
		if e.Risk == chat.High {
			style = red
		}
		t.remark(style, e.Risk.String()+": "+e.Reason)
	}
}

func (t *Text) toolResult(e chat.ToolResult) {
	c := t.call
	t.call = call{}
	t.busy(chat.Progress{})
	if t.o.Quiet {
		return
	}
	output := lines(e.Output)
	summary, style := cmp.Or(e.Summary, "done"), dim
	if !e.OK {
		summary, style = cmp.Or(e.Summary, "failed"), red
	}
	if e.OK && e.Summary != "" && !t.out.open { // on a line of its own, "line 4" would say little
		t.remark(dim, "done")
	}
	t.remark(style, strings.TrimPrefix(summary, c.title+": "))
	if took := time.Since(c.began); c.name != "" && took >= 2*time.Second {
		t.remark(dim, seconds(took))
	}
	t.out.endLine()
	if e.OK && t.o.Verbose {
		t.diff(c.diff, 0)
	} else if e.OK {
		t.diff(c.diff, diffLines)
	}
	if t.o.Verbose {
		t.indent(dim, output)
	} else if e.Name == commandTool || !e.OK && e.Summary == "" {
		t.lastLines(output, summary)
	}
}

// lastLines shows the end of some output, less what only repeats its summary.
func (t *Text) lastLines(output []string, summary string) {
	var last []string
	for i := len(output) - 1; i >= 0 && len(last) < tailLines; i-- {
		line := strings.ReplaceAll(output[i], "\t", "    ")
		if bare := strings.Trim(strings.TrimPrefix(line, "error:"), "[]() "); bare != "" && bare != summary {
			last = append([]string{cells.Clip(line, max(t.out.width()-5, 20))}, last...)
		}
	}
	t.indent(dim, last)
}

func (t *Text) indent(style color.Attribute, lines []string) {
	if len(lines) > 0 {
		t.out.line(t.paint(style, "    "+strings.Join(lines, "\n    ")))
	}
}

// diff shows the hunks of one file's change, cut after limit lines unless
// limit is 0.
func (t *Text) diff(diff string, limit int) {
	if i := strings.Index(diff, "\n@@ "); i >= 0 && !strings.HasPrefix(diff, "@@ ") {
		diff = diff[i+1:] // the call has named the file
	}
	rows := t.paintDiff(diff)
	if limit > 0 && len(rows) > limit+1 {
		rows = append(rows[:limit], t.paint(dim, fmt.Sprintf("… %d more lines", len(rows)-limit)))
	}
	if len(rows) > 0 {
		t.out.line("    " + strings.Join(rows, "\n    "))
	}
}

// paintDiff returns the coloured lines of a unified diff. Carriage returns
// show, unless every line of content ends in one.
func (p palette) paintDiff(diff string) []string {
	if diff == "" {
		return nil
	}
	rows := strings.Split(strings.TrimSuffix(diff, "\n"), "\n")
	styles := make([]color.Attribute, len(rows))
	crlf, header := true, true
	for i, row := range rows {
		switch {
		case strings.HasPrefix(row, "@@"):
			styles[i], header = cyan, false
		case header || strings.HasPrefix(row, "diff ") || startsFile(rows[i:]):
			styles[i], header = bold, true
		case strings.HasPrefix(row, "+"):
			styles[i] = green
		case strings.HasPrefix(row, "-"):
			styles[i] = red
		}
		if !header && strings.IndexAny(row, "+- ") == 0 && !strings.HasSuffix(row, "\r") {
			crlf = false
		}
	}
	for i, row := range rows {
		if crlf {
			row = strings.TrimSuffix(row, "\r")
		}
		if rows[i] = cells.Safe(row); styles[i] != color.Reset {
			rows[i] = p.paint(styles[i], rows[i])
		}
	}
	return rows
}

func startsFile(rows []string) bool {
	return len(rows) > 2 && strings.HasPrefix(rows[0], "--- ") && strings.HasPrefix(rows[1], "+++ ") && strings.HasPrefix(rows[2], "@@")
}

// Question shows all of q but the line that takes the answer. Nothing in it is
// cut, and the risk comes last, where the eye is.
func (t *Text) Question(q chat.Question) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.idle()
	t.diff(q.Diff, 0)
	action := cells.Line(q.Action, 1000)
	if q.Command != "" {
		command := strings.Split(cells.Safe(q.Command), "\n")
		t.out.line("  $ " + t.paint(bold, strings.Join(command, "\n    ")))
		if len(command) > 1 {
			action += " (" + spell.Plural(len(command), "line") + ")"
		}
	}
	style := [...]color.Attribute{chat.Low: green, chat.Medium: yellow, chat.High: red}[q.Risk]
	t.out.line("  " + t.paint(bold, action) + dot + t.paint(style, q.Risk.String()+" risk") + ": " + cells.Line(q.Reason, 1000))
	if q.Caveat != "" {
		t.out.line("  " + t.paint(yellow, cells.Line(q.Caveat, 1000)))
	}
	t.out.write("  " + t.paint(dim, "y yes"+dot+"n [reason] no"+dot+"Esc stop"))
	if q.Rule != "" {
		t.annotate(dim, "a always allow "+strings.ReplaceAll(cells.Safe(q.Rule), "\n", "^J"))
	}
	t.out.endLine()
}
