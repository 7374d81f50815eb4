// Package textcall finds tool calls and reasoning in a model's text, and
// writes the text protocol for servers that have no tool support.
//
// Only calls with which a reply ends count. One that is quoted, fenced or
// followed by prose stays text, and one that was cut off is never completed.
// Parsing takes linear time, however the text is split.
package textcall

import (
	"slices"
	"strings"

	"minion/pkg/chat"
)

// Tools says which names a call may have.
type Tools struct {
	Names []string
	Known func(name string) bool // reports other names for them; may be nil
}

func (t Tools) has(name string) bool {
	return slices.Contains(t.Names, name) || t.Known != nil && t.Known(name)
}

// A Result is a reply, taken apart.
type Result struct {
	Text      string // with the markers that it quotes restored
	Reasoning string
	Calls     []chat.Call // with valid arguments; raw values are JSON strings
	Closed    bool        // a closing marker shows that the last call is whole
	Fault     error       // why the call after Calls is not among them
	OpenThink bool        // the reply began inside a think block
}

const thinkStart, thinkEnd = "<think>", "</think>"

// thinkTags are the pairs that enclose reasoning at the start of a reply.
// One with no end is a header to pass over.
var thinkTags = []struct{ start, end string }{
	{thinkStart, thinkEnd},
	{thinkEnd, ""},
	{"<thinking>", "</thinking>"},
	{"<thought>", "</thought>"},
	{"<seed:think>", "</seed:think>"},
	{"[THINK]", "[/THINK]"},
	{"<|channel>thought", "<channel|>"},
	{"<|channel|>analysis<|message|>", "<|end|>"},
	{"<|start|>assistant<|channel|>analysis<|message|>", "<|end|>"},
	{"<|channel|>final<|message|>", ""},
	{"<|start|>assistant<|channel|>final<|message|>", ""},
	{"<|start|>assistant<|channel|>commentary<|message|>", ""},
}

// A Parser takes one reply apart as it streams.
type Parser struct {
	answer, thought scanner
	emit            func(chat.Delta)
	restore         unescaper // of the answer, as it is shown

	answering bool   // past the think blocks
	end       string // the tag that ends the open think block
	tagged    bool   // reasoning came in the text
	presume   bool   // show text as reasoning until a closing tag
	openThink bool
}

// NewParser returns a Parser that emits text and reasoning without their
// markup. Some templates open the think block themselves. Its content can be
// told from an answer only at the closing tag, so it is emitted as text unless
// openThink says to expect that. The Result is right either way.
func NewParser(tools Tools, openThink bool, emit func(chat.Delta)) *Parser {
	p := &Parser{emit: emit, presume: openThink}
	p.thought = scanner{tools: tools, show: func(text string) { emit(chat.Delta{Text: text, Reasoning: true}) }}
	p.answer = scanner{tools: tools, thinking: true, show: func(text string) {
		p.thought.showUpTo(p.thought.buf.Len())
		p.show(p.restore.next(text))
	}}
	return p
}

func (p *Parser) show(text string) {
	if text != "" {
		p.emit(chat.Delta{Text: text, Reasoning: p.presume && p.answer.thinking})
	}
}

// flush shows the end of a text, which turned out to be no marker.
func (p *Parser) flush() {
	p.show(p.restore.held)
	p.restore = unescaper{}
}

// Text adds a piece of the reply's text.
func (p *Parser) Text(text string) {
	p.answer.buf.WriteString(text)
	if p.answer.ready(false) {
		p.advance(false)
	}
}

// Reasoning adds a piece of reasoning that the server has set apart.
func (p *Parser) Reasoning(text string) {
	if text == "" {
		return
	}
	p.answer.thinking = false
	p.thought.buf.WriteString(text)
	if p.thought.ready(false) {
		p.thought.scan(false)
	}
}

// Held returns how many bytes are held back because they may be a call.
func (p *Parser) Held() int {
	return p.answer.buf.Len() - p.answer.shown + p.thought.buf.Len() - p.thought.shown
}

func (p *Parser) advance(final bool) {
	for more := true; more; {
		switch {
		case p.end != "":
			more = p.think(final)
		case !p.answering:
			more = p.open(final)
		default:
			if more = p.answer.scan(final); more {
				p.endOpenThink()
			}
		}
	}
}

// open decides whether a think block or the answer comes next.
func (p *Parser) open(final bool) bool {
	a := &p.answer
	c := a.cursor()
	blank := c.space()
	start := c.i
	i := slices.IndexFunc(thinkTags, func(t struct{ start, end string }) bool { return c.accept(t.start) })
	switch {
	case c.short && !final:
		a.wait()
		return false
	case i >= 0:
		p.end, a.thinking = thinkTags[i].end, false
		a.restart(c.i)
	default:
		if a.thinking { // no reasoning came first, and the text may continue one that was cut
			start = a.pos
		} else if blank != " " {
			start = a.pos + strings.LastIndexByte(blank, '\n') + 1
		}
		p.answering = true
		a.restart(start)
	}
	return true
}

// think passes on the content of a think block, and reports whether it ended.
func (p *Parser) think(final bool) bool {
	a := &p.answer
	text, _, ended := strings.Cut(a.buf.String()[a.pos:], p.end)
	if !ended && !final {
		if i := strings.LastIndexByte(text, p.end[0]); i >= 0 && strings.HasPrefix(p.end, text[i:]) {
			text = text[:i]
		}
	}
	a.restart(a.pos + len(text))
	if p.thought.buf.Len() == 0 {
		text = strings.TrimLeft(text, " \t\r\n")
	}
	p.tagged = true
	p.Reasoning(text)
	if ended {
		a.restart(a.pos + len(p.end))
		p.end = ""
	}
	return ended
}

// endOpenThink turns the text so far, which has been shown, into reasoning.
func (p *Parser) endOpenThink() {
	p.flush()
	a := &p.answer
	p.thought.buf.WriteString(a.buf.String()[a.start:a.pos])
	p.thought.shown = p.thought.buf.Len()
	a.restart(a.pos + len(thinkEnd))
	a.thinking, p.answering, p.tagged, p.openThink = false, false, true, true
}

// Close ends the reply. Calls in the reasoning count only when the reply
// holds nothing else. Cut says that the model did not end the reply itself.
func (p *Parser) Close(cut bool) Result {
	p.advance(true)
	p.flush()
	p.thought.scan(true)
	res := Result{Text: Unescape(p.answer.text()), Reasoning: p.thought.text(), OpenThink: p.openThink}
	if p.tagged {
		res.Reasoning = strings.TrimSpace(res.Reasoning)
	}
	r := p.answer.run
	called := r.calls != nil || r.fault != nil
	if p.presume && p.answer.thinking { // the closing tag never came
		if cut || called {
			res.Text, res.Reasoning, res.OpenThink = "", p.answer.text(), true
		} else if res.Text != "" {
			p.emit(chat.Delta{Text: res.Text})
		}
	}
	unknown := func(c chat.Call) bool { return !p.thought.tools.has(c.Name) }
	if res.Text == "" && !called && !slices.ContainsFunc(p.thought.run.calls, unknown) {
		r = p.thought.run
	}
	res.Calls, res.Closed, res.Fault = r.calls, r.closed, r.fault
	return res
}
