package render

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"minion/pkg/cells"
	"minion/pkg/chat"
	"minion/pkg/session"
	"minion/pkg/spell"
	"minion/pkg/workspace"
)

// recapLines is how many prompts and answers a recap shows.
const recapLines = 6

// Sessions shows a listing: for each, its number, title and folder, its
// description, and then its id and what it ran on.
func (t *Text) Sessions(entries []session.Entry) {
	t.mu.Lock()
	defer t.mu.Unlock()
	room := 400
	if t.o.Terminal {
		room = max(t.out.width()-6, 60)
	}
	home, _ := os.UserHomeDir() // without one, folders are given in full
	for _, e := range entries {
		number := t.paint(cyan, fmt.Sprintf("%3d  ", e.Number))
		if e.Error != "" {
			t.out.line(number + t.paint(red, cells.Line(e.Error, 1000)))
			continue
		}
		title := cells.Line(cmp.Or(e.Title, e.Preview, "(untitled)"), room)
		t.out.line(number + title + t.paint(dim, cells.Clip("  "+cells.Line(workspace.ContractHome(e.Dir, home), room), room-cells.Width(title))))
		if e.Description != "" {
			t.out.line("     " + cells.Line(e.Description, room))
		}
		facts := joinFacts([]string{e.ID, age(time.Now(), e.Updated), spell.Plural(e.Messages, "message"), e.Source, ModelName(e.Model)})
		t.out.line("     " + t.paint(dim, cells.Clip(facts, room)))
	}
}

func joinFacts(facts []string) string {
	facts = slices.DeleteFunc(slices.Clone(facts), func(fact string) bool { return fact == "" })
	return cells.Line(strings.Join(facts, dot), 400)
}

func age(now, then time.Time) string {
	const day = 24 * time.Hour
	switch d := now.Sub(then); {
	case d < time.Minute:
		return "just now"
	case d < time.Hour:
		return fmt.Sprintf("%dm ago", d/time.Minute)
	case d < day:
		return fmt.Sprintf("%dh ago", d/time.Hour)
	case d < 7*day:
		return fmt.Sprintf("%dd ago", d/day)
	}
	return then.Format(time.DateOnly)
}

// Recap shows a session's title, and its last prompts and answers on one line each.
func (t *Text) Recap(s *session.Session) {
	t.mu.Lock()
	defer t.mu.Unlock()
	room := min(max(t.out.width()-3, 40), 118)
	var recap []string
	for _, m := range slices.Backward(s.Messages) {
		if len(recap) == recapLines {
			recap = append(recap, t.paint(dim, "  …"))
			break
		}
		if i := strings.LastIndex(m.Text, "]\n"); m.Role == chat.RoleUser && i > 0 && m.Text[0] == '[' {
			m.Text = m.Text[i+1:] // minion's notes ride in front of a prompt
		}
		switch text := cells.Line(m.Text, room); {
		case m.Note || text == "":
		case m.Role == chat.RoleUser:
			recap = append(recap, "> "+text)
		case m.Role == chat.RoleAssistant && len(m.Calls) == 0:
			recap = append(recap, t.paint(dim, "  "+text))
		}
	}
	t.out.space()
	t.out.line(t.paint(bold, cells.Line(cmp.Or(s.Title, "(untitled)"), room)) + t.paint(dim, dot+joinFacts([]string{s.ID, age(time.Now(), s.Updated)})))
	for _, line := range slices.Backward(recap) {
		t.out.line(line)
	}
}
