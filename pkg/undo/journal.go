package undo

import (
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"minion/pkg/workspace"
)

// A journal holds the turns of one session that changed files, oldest first.
type journal struct {
	Turns []turn
	Done  int // the turns after this many have been undone
}

// A turn is what one prompt did to files.
type turn struct {
	Label   string
	Time    time.Time // of its first change; identifies it
	Changes map[string]change
}

// A change is what a turn did to one path.
type change struct {
	Before, After entry
	Foreign       bool // After was moved in from where no checkpoint sees
	Shared        bool // the user changed it too, and Before is their version
}

func (c change) isFile() bool {
	isFile := func(e entry) bool { return e.Kind != absent && e.Kind != folder }
	return isFile(c.Before) || isFile(c.After)
}

// paths returns the changed paths, each folder before what is in it.
func (t turn) paths() []string { return slices.Sorted(maps.Keys(t.Changes)) }

func (t turn) entries(yield func(entry) bool) {
	for _, c := range t.Changes {
		if !yield(c.Before) || !yield(c.After) {
			return
		}
	}
}

// merge adds the changes of a later action to t.
func (t *turn) merge(changes map[string]change) {
	for path, c := range changes {
		if prior, ok := t.Changes[path]; ok && prior.After.same(c.Before) {
			c.Before, c.Shared, c.Foreign = prior.Before, prior.Shared, c.Foreign || prior.Foreign
		} else if ok {
			c.Shared = true
		}
		t.Changes[path] = c
		if c.Before.same(c.After) && !c.Shared {
			delete(t.Changes, path)
		}
	}
}

// journalPath hashes the session's id, which so cannot name a path.
func (l *Log) journalPath() string { return l.store.path("sessions/" + sumOf([]byte(l.session))) }

func (l *Log) readJournal() (journal, error) {
	var j journal
	err := readRecord(l.journalPath(), &j)
	if errors.Is(err, os.ErrNotExist) {
		err = nil
	}
	return j, err
}

// record adds changes to the current turn. What had been undone can no longer be redone.
func (l *Log) record(changes map[string]change) error {
	if len(changes) == 0 {
		return nil
	}
	if l.turn.Changes == nil {
		l.turn.Time, l.turn.Changes = time.Now(), map[string]change{}
	}
	l.turn.merge(changes)
	j, err := l.readJournal()
	if err != nil {
		return err
	}
	j.Turns = slices.DeleteFunc(j.Turns[:j.Done], func(t turn) bool { return t.Time.Equal(l.turn.Time) })
	if len(l.turn.Changes) > 0 {
		j.Turns = append(j.Turns, l.turn)
	}
	j.Turns = j.Turns[max(0, len(j.Turns)-l.limits.turns):]
	j.Done = len(j.Turns)
	return writeRecord(l.journalPath(), j)
}

// maxDiff is the size past which Diff only names the remaining files.
const maxDiff = 4 << 20

// Diff returns what the latest turn that is not undone did, as a unified diff.
func (l *Log) Diff() (string, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	j, err := l.readJournal()
	if err != nil {
		return "", err
	}
	if j.Done == 0 {
		return "", ErrNothing
	}
	var b strings.Builder
	t := j.Turns[j.Done-1]
	for _, path := range t.paths() {
		if b.Len() > maxDiff {
			b.WriteString(l.w.Name(path) + ": changed\n")
		} else {
			b.WriteString(l.describe(l.w.Name(path), t.Changes[path]))
		}
	}
	return b.String(), nil
}

// describe returns the diff of one change, after a line for what a diff cannot show.
func (l *Log) describe(name string, c change) string {
	old, oldOK := l.content(c.Before)
	new, newOK := l.content(c.After)
	var diff string
	if oldOK && newOK {
		diff = workspace.Diff(name, old, new)
	}
	before, after := c.Before.String(), c.After.String()
	isPlain := (c.Before.Kind == absent || c.After.Kind == absent) && diff != ""
	switch {
	case before != after && !isPlain:
		return name + ": " + before + " -> " + after + "\n" + diff
	case !oldOK || !newOK:
		return name + ": changed (content not saved)\n"
	}
	return diff
}

// content returns what e holds, which is nil unless it is a regular file.
func (l *Log) content(e entry) (data []byte, ok bool) {
	if e.Sum == "" {
		return nil, e.Kind != regular
	}
	data, err := l.store.get(e.Sum)
	return data, err == nil
}
