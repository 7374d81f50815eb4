package render

import (
	"cmp"
	"fmt"
	"time"

	"minion/pkg/cells"
	"minion/pkg/chat"
	"minion/pkg/spell"
)

// footerFiles is how many changed files the footer names.
const footerFiles = 8

func (t *Text) request(u chat.Usage) {
	if t.o.Verbose {
		t.print(dim, fmt.Sprintf("tokens: %d new, %d cached, %d out, %d reasoning", u.Input, u.CacheRead, u.Output, u.Reasoning))
	}
}

// outcome ends a turn with its error, its figures and the files that it changed.
func (t *Text) outcome(o chat.Outcome) {
	t.idle()
	t.reply, t.inTurn = reply{}, false
	switch {
	case o.Status == chat.StatusInterrupted:
		t.print(yellow, "interrupted")
	case o.Status != chat.StatusOK:
		t.report(red, "error: "+cmp.Or(o.Error, string(o.Status)))
	}
	if t.o.Quiet {
		return
	}
	if o.Usage.Context > 0 {
		t.out.space()
		t.out.line(t.figures(o.Usage, o.Window))
	}
	if len(o.Files) > 0 {
		t.out.line(t.paint(dim, "changed ") + cells.Line(spell.List(o.Files, footerFiles), 1000))
	}
	if t.o.Terminal && !t.o.Answers && o.Text != "" {
		t.out.space() // the answer follows, most likely on the same screen
	}
}

func (t *Text) figures(u chat.Usage, window int) string {
	var facts string
	if tokens := u.Output + u.Reasoning; tokens > 1 && u.Generating > 0 {
		rate := float64(tokens) / u.Generating.Seconds()
		if facts = Count(int(rate + 0.5)); rate < 10 {
			facts = fmt.Sprintf("%.1f", rate)
		}
		facts += " tok/s" + dot
	}
	if u.FirstToken >= 100*time.Millisecond {
		facts += fmt.Sprintf("first token %.1fs", u.FirstToken.Seconds()) + dot
	} else if u.FirstToken > 0 {
		facts += fmt.Sprintf("first token %dms", u.FirstToken.Milliseconds()) + dot
	}
	if u.CacheRead > 0 { // many servers do not count it
		facts += fmt.Sprintf("cache %d%%", 100*u.CacheRead/u.Prompt()) + dot
	}
	if window <= 0 {
		return t.paint(dim, facts+"context "+Count(u.Context))
	}
	style := green
	if percent := 100 * u.Context / window; percent >= 80 {
		style = red
	} else if percent >= 50 {
		style = yellow
	}
	return t.paint(dim, facts+"context ") + t.paint(style, Count(u.Context)+"/"+Count(window))
}
