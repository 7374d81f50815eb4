package render

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"minion/pkg/cells"
	"minion/pkg/chat"
)

const (
	frameTime = 200 * time.Millisecond // the status is drawn no more often, however fast events come
	stallTime = time.Second            // a stream that is silent for this long gets the spinner back
	spinner   = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
)

// A status is what minion is busy with.
type status struct {
	chat.Progress
	since   time.Time   // when the activity began
	printed time.Time   // when streamed text was last shown
	timer   *time.Timer // nil while idle
	frame   int
	draft   string   // what the user is typing
	queued  []string // what the user has entered, and the model has yet to get
}

func (s *status) typing() bool { return s.draft != "" || len(s.queued) > 0 }

// busy replaces the status, and starts the spinner if it is at rest.
func (t *Text) busy(p chat.Progress) {
	s := &t.status
	if s.timer == nil || p.Activity != s.Activity {
		s.since = time.Now()
	}
	if s.Progress = p; s.timer == nil && t.o.Terminal && (t.o.Answers || !t.o.Quiet) {
		s.timer = time.AfterFunc(frameTime, t.tick)
	}
}

func (t *Text) tick() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if s := &t.status; s.timer != nil {
		s.frame++
		s.timer.Reset(frameTime)
		t.drawStatus()
	}
}

// rest stops the spinner and takes the status away.
func (t *Text) rest() {
	if t.status.timer != nil {
		t.status.timer.Stop()
	}
	t.status = status{}
	t.out.show()
}

func (t *Text) drawStatus() {
	s, now := &t.status, time.Now()
	room := t.out.width() - 1
	var rows []string
	if s.timer != nil && s.frame > 0 && now.Sub(s.printed) >= stallTime {
		rows = append(rows, t.paint(dim, cells.Clip(s.describe(now, room), room)))
	}
	if n := len(s.queued); n > 0 {
		rows = append(rows, t.paint(dim, cells.Clip(fmt.Sprintf("  %d queued: %s", n, cells.Line(s.queued[n-1], room)), room)))
	}
	if s.draft != "" {
		rows = append(rows, cells.Clip("> "+tail(s.draft, room-2), room))
	}
	t.out.show(rows...)
}

func (s *status) describe(now time.Time, room int) string {
	frames := []rune(spinner)
	text := fmt.Sprintf("  %c %s", frames[s.frame%len(frames)], cells.Line(cmp.Or(s.Activity, "waiting"), room))
	switch {
	case s.Until.After(now):
		return text + " in " + seconds(s.Until.Sub(now)+time.Second-1)
	case s.Total > 0:
		text += fmt.Sprintf(" %d%% of %s tokens", 100*s.Done/s.Total, Count(s.Total))
	case s.Done > 0:
		text += " " + Count(s.Done) + " bytes"
	}
	text += dot + seconds(now.Sub(s.since))
	if line := cells.Line(s.Line, room); line != "" {
		text += dot + line
	}
	return text
}

// tail returns the end of s as one safe line of at most the given columns.
func tail(s string, columns int) string {
	text := []rune(strings.NewReplacer("\n", "↵", "\t", " ").Replace(cells.Safe(s)))
	for i := len(text) - 1; i >= 0; i-- {
		if columns -= cells.RuneWidth(text[i]); columns < 1 {
			return "…" + string(text[i+1:])
		}
	}
	return string(text)
}

// Busy shows the spinner for a wait that has no events of its own.
func (t *Text) Busy(activity string) { t.Event(chat.Progress{Activity: activity}) }

// Pause ends the line and takes the status away while sleep runs.
func (t *Text) Pause(sleep func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.out.show()
	t.out.endLine()
	sleep()
}

// Queue shows, beneath the output, that a message is waiting for its turn.
func (t *Text) Queue(message string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.status.timer != nil {
		t.status.queued = append(t.status.queued, message)
		t.drawStatus()
	}
}

// Draft shows, beneath the output, what the user is typing during a turn.
func (t *Text) Draft(text string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.status.timer != nil {
		t.status.draft = text
		t.drawStatus()
	}
}
