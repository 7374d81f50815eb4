package render

import (
	"cmp"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"minion/pkg/cells"
	"minion/pkg/chat"
)

// Options say what a Text shows, and how.
type Options struct {
	Terminal bool       // the writer is a terminal: animate unless TERM is dumb, and colour unless NO_COLOR is set too
	Width    func() int // its columns; 80 if nil or not positive
	Verbose  bool       // also every call's arguments and result, and each request's tokens
	Quiet    bool       // only answers, questions and errors
	Answers  bool       // stream the replies; otherwise the final answer is left to the caller
}

// A Text shows events to a person. Its methods may be called from any goroutine.
type Text struct {
	mu sync.Mutex
	palette
	o      Options
	out    screen
	status status
	reply  reply
	call   call
	inTurn bool          // a prompt has come, and not yet its Outcome
	held   *[]chat.Event // see Hold
}

// A reply is the state of the model's message that is arriving.
type reply struct {
	flow     *markdown // non-nil while text or reasoning is being shown
	thinking bool      // the flow is reasoning
	held     string    // trailing line ends, or the start of a character
	streamed bool      // some of it came as deltas
	answered bool      // some of its text did
	size     int       // of the deltas that were not shown
	remark   string    // text that is shown only if it proves not to be the final answer
}

// NewText returns a Text that writes to w.
func NewText(w io.Writer, o Options) *Text {
	o.Terminal = o.Terminal && os.Getenv("TERM") != "dumb"
	o.Verbose = o.Verbose && !o.Quiet
	width := func() int {
		if o.Width == nil {
			return 80
		}
		return cmp.Or(max(o.Width(), 0), 80)
	}
	return &Text{
		palette: palette(o.Terminal && os.Getenv("NO_COLOR") == ""),
		o:       o,
		out:     screen{w: w, width: width, gap: true},
	}
}

// Event shows e.
func (t *Text) Event(e chat.Event) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.held != nil {
		*t.held = append(*t.held, e)
		return
	}
	t.event(e)
	if _, progress := e.(chat.Progress); !progress && t.status.typing() {
		t.drawStatus()
	}
}

// Hold keeps events back while something else is drawn, until release is called.
func (t *Text) Hold() (release func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	var events []chat.Event
	t.held = &events
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.held, t.out.gap = nil, false
		for _, e := range events {
			t.event(e)
		}
	}
}

func (t *Text) event(e chat.Event) {
	switch e := e.(type) {
	case chat.Progress:
		t.status.printed = time.Time{}
		t.busy(e)
	case chat.Delta:
		t.delta(e)
	case chat.Reasoning:
		t.reasoning(e.Text)
	case chat.Assistant:
		t.assistant(e.Text)
	case chat.User:
		t.user(e.Text)
	case chat.Notice:
		if !t.o.Quiet {
			t.report(yellow, e.Text)
		}
	case chat.ToolCall:
		t.toolCall(e)
	case chat.Approval:
		t.approval(e)
	case chat.ToolResult:
		t.toolResult(e)
	case chat.Usage:
		t.request(e)
	case chat.Outcome:
		t.outcome(e)
	}
}

// user notes a prompt. The one that starts a turn is on the screen already;
// one that steers it is shown where it takes effect.
func (t *Text) user(text string) {
	if t.inTurn && !t.o.Quiet {
		t.prompt(cells.Line(text, t.out.width()-3))
	}
	t.inTurn = true
	if i := slices.Index(t.status.queued, text); i >= 0 {
		t.status.queued = slices.Delete(t.status.queued, i, i+1)
	}
	t.busy(chat.Progress{})
}

func (t *Text) prompt(text string) {
	t.endFlow()
	t.out.space()
	t.out.line(t.paint(bold, "> "+strings.Join(lines(text), "\n  ")))
	t.out.space()
}

func (t *Text) showsReasoning() bool { return t.o.Verbose || t.o.Answers && !t.o.Quiet }

func (t *Text) delta(d chat.Delta) {
	r := &t.reply
	r.streamed = true
	r.answered = r.answered || !d.Reasoning
	activity, shown := "writing", t.o.Answers
	if d.Reasoning {
		activity, shown = "thinking", t.showsReasoning()
	}
	if shown {
		t.busy(chat.Progress{Activity: activity})
		t.flow(d.Text, d.Reasoning)
		return
	}
	r.size += len(d.Text)
	t.busy(chat.Progress{Activity: activity, Done: r.size})
}

func (t *Text) reasoning(text string) {
	if !t.reply.streamed && t.showsReasoning() {
		t.flow(text, true)
	}
}

func (t *Text) assistant(text string) {
	if t.o.Answers && !t.reply.answered {
		t.flow(text, false)
	}
	t.endFlow()
	if t.reply = (reply{}); !t.o.Answers && !t.o.Quiet {
		t.reply.remark = text
	}
}

// flow shows the next piece of a reply, as a paragraph with no blank lines at
// either end.
func (t *Text) flow(text string, thinking bool) {
	r := &t.reply
	if r.flow != nil && r.thinking != thinking {
		t.endFlow()
	}
	if text = r.held + text; r.flow == nil {
		text = strings.TrimLeft(text, "\r\n")
	}
	n := len(strings.TrimRight(wholeRunes(text), "\r\n"))
	if r.flow == nil && strings.TrimSpace(text[:n]) == "" {
		n = 0
	}
	if text, r.held = text[:n], text[n:]; len(r.held) > maxSpan { // a model stuck on white space
		r.held = r.held[len(r.held)-maxSpan:]
	}
	if text == "" {
		return
	}
	if r.flow == nil {
		t.out.space()
		r.flow, r.thinking = &markdown{palette: t.palette && palette(!thinking)}, thinking
	}
	text = r.flow.write(cells.Safe(strings.ReplaceAll(text, "\r\n", "\n")), false)
	if thinking {
		text = t.paint(dim, text)
	}
	t.out.write(text)
	t.status.printed = time.Now()
}

// wholeRunes returns s without a last character whose bytes have not all come.
func wholeRunes(s string) string {
	for i := len(s) - 1; i >= max(0, len(s)-utf8.UTFMax); i-- {
		if utf8.RuneStart(s[i]) && !utf8.FullRuneInString(s[i:]) {
			return s[:i]
		}
	}
	return s
}

func (t *Text) endFlow() {
	r := &t.reply
	if r.flow != nil {
		t.out.write(r.flow.write(cells.Safe(strings.TrimRight(r.held, "\r\n")), true))
		t.out.space()
	}
	r.flow, r.held, t.status.printed = nil, "", time.Time{}
}

// Idle stops the spinner and ends the line, so that something else can use
// the terminal. The next event carries on.
func (t *Text) Idle() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.idle()
}

func (t *Text) idle() {
	t.endFlow()
	t.rest()
	t.out.endLine()
}
