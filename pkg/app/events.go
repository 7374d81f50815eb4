package app

import (
	"fmt"
	"os"

	"minion/pkg/cells"
	"minion/pkg/chat"
)

// A journal is the state of the stored views of the events.
type journal struct {
	recording  bool         // the session has had work in this run, so its events are stored
	waiting    []chat.Event // those that came before
	failed     bool         // the user knows that storing them failed
	transcript *os.File     // nil if none is being written
	spent      chat.Usage   // for the next Outcome
}

func (j *journal) close() error {
	if j.transcript == nil {
		return nil
	}
	defer func() { j.transcript = nil }()
	return j.transcript.Close()
}

// emit counts, stores and shows an event.
func (a *App) emit(e chat.Event) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if u, ok := e.(chat.Usage); ok {
		a.journal.spent.Add(u)
		a.Session.Usage.Add(u)
	}
	if _, start := e.(chat.Start); !start && !chat.Transient(e) {
		a.record(e)
	}
	a.Emit(e)
}

// beginRecording has the events stored from this run's start on. A run in
// which nothing is asked leaves no trace.
func (a *App) beginRecording() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if j := &a.journal; !j.recording {
		j.recording = true
		a.record(a.start())
		for _, e := range j.waiting {
			a.record(e)
		}
		j.waiting = nil
	}
}

func (a *App) record(e chat.Event) {
	j := &a.journal
	if !j.recording {
		j.waiting = append(j.waiting, e)
		return
	}
	err := a.Session.Record(e)
	if err == nil && j.transcript != nil {
		err = writeEvent(j.transcript, e)
	}
	if err != nil && !j.failed {
		j.failed = true
		a.Emit(chat.Notice{Text: fmt.Sprintf("the transcript is incomplete: %v", err)})
	}
}

// Report emits and returns the Outcome of work that was no turn, with the
// tokens spent since the last Outcome.
func (a *App) Report(err error) chat.Outcome { return a.report(Outcome(err)) }

func (a *App) report(o chat.Outcome) chat.Outcome {
	o.Session, o.Usage, o.Window = a.Session.ID, a.journal.spent, a.link.Window()
	a.journal.spent = chat.Usage{}
	a.emit(o)
	return o
}

func (a *App) start() chat.Start {
	s := a.Status()
	return chat.Start{Version: chat.EventVersion, Session: s.Session, Source: s.Source, Model: s.Model, Window: s.Window, Dir: a.Workspace.Dir}
}

// Notify emits a Notice.
func (a *App) Notify(format string, args ...any) {
	a.emit(chat.Notice{Text: fmt.Sprintf(format, args...)})
}

// Transcribe writes the session's events so far to a new file, and adds the
// later ones as they happen.
func (a *App) Transcribe(path string) error {
	var events []chat.Event
	var err error
	if a.Session.Saved() {
		if events, err = a.Store.Events(a.Session.ID); err != nil {
			return err
		}
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	for _, e := range events {
		if err := writeEvent(f, e); err != nil {
			f.Close()
			return err
		}
	}
	err = a.journal.close()
	a.journal.transcript = f
	return err
}

func writeEvent(f *os.File, e chat.Event) error {
	line, err := chat.MarshalEvent(e)
	if err == nil {
		_, err = f.Write(cells.SafeJSON(line))
	}
	return err
}
