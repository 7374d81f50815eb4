package session

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"minion/pkg/chat"
)

// An eventLog is a session's ID.jsonl, locked and open for appending.
type eventLog struct {
	f     *os.File
	empty bool
	torn  bool // the last line has no end
}

func busy(id string) error {
	return fmt.Errorf("session %s %w; wait for it to end, or use another session", id, ErrBusy)
}

// lock opens a session's events and locks them. The kernel drops the lock
// when the process ends, however it ends.
func (s Store) lock(id string) (*eventLog, error) {
	f, err := os.OpenFile(s.eventFile(id), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, fmt.Errorf("cannot lock the session: %w", err)
	}
	// Any other error means a file system without locks, which is no reason to stop.
	held := errors.Is(syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK)
	opened, err := f.Stat()
	// The last holder may have removed the file since it was opened.
	if named, gone := os.Stat(f.Name()); held || err != nil || gone != nil || !os.SameFile(opened, named) {
		f.Close()
		return nil, busy(id)
	}
	l := &eventLog{f: f, empty: opened.Size() == 0}
	if !l.empty {
		var last [1]byte
		_, err := f.ReadAt(last[:], opened.Size()-1)
		l.torn = err != nil || last[0] != '\n'
	}
	return l, nil
}

// append writes whole lines, after ending a line that a crash or a full disk tore.
func (l *eventLog) append(lines []byte) error {
	if len(lines) == 0 {
		return nil
	}
	if l.torn {
		lines = append([]byte("\n"), lines...)
	}
	n, err := l.f.Write(lines)
	if n > 0 {
		l.empty, l.torn = false, lines[n-1] != '\n'
	}
	return err
}

// seed starts an empty log with all of events or none.
func (l *eventLog) seed(events []chat.Event) error {
	var lines []byte
	for _, e := range events {
		line, err := chat.MarshalEvent(e)
		if err != nil {
			return err
		}
		lines = append(lines, line...)
	}
	err := l.append(lines)
	l.empty = l.empty || err != nil // so that close removes it
	return err
}

// close releases the lock, and leaves no empty file behind.
func (l *eventLog) close() error {
	if l.empty {
		os.Remove(l.f.Name())
	}
	// A child between fork and exec shares the lock, so closing is not enough.
	_ = syscall.Flock(int(l.f.Fd()), syscall.LOCK_UN)
	return l.f.Close()
}

// Events returns a session's transcript, with what compaction has folded away.
// A line that cannot be read loses only itself. For a session with no events
// they are made from its messages.
func (s Store) Events(id string) ([]chat.Event, error) {
	var events []chat.Event
	err := s.eachEvent(id, nil, func(e chat.Event) bool {
		events = append(events, e)
		return true
	})
	return events, err
}

// eachEvent calls yield for each event until it returns false. If wanted is not
// nil, it may pass over the stored lines for which that is false.
func (s Store) eachEvent(id string, wanted func(line []byte) bool, yield func(chat.Event) bool) error {
	if err := checkID(id); err != nil {
		return err
	}
	if info, err := os.Stat(s.eventFile(id)); errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0 {
		sess, err := s.Read(id)
		if err != nil {
			return err
		}
		for _, e := range eventsOf(sess) {
			if !yield(e) {
				break
			}
		}
		return nil
	}
	f, err := os.Open(s.eventFile(id))
	if err != nil {
		return err
	}
	defer f.Close()
	lines := bufio.NewScanner(f)
	lines.Buffer(nil, maxFileSize)
	for lines.Scan() {
		if wanted != nil && !wanted(lines.Bytes()) {
			continue
		}
		// A power cut can leave NULs where earlier lines should be.
		line := lines.Bytes()[bytes.LastIndexByte(lines.Bytes(), 0)+1:]
		if e, err := chat.UnmarshalEvent(line); err == nil && !yield(e) {
			break
		}
	}
	return lines.Err()
}

// eventsOf tells a conversation from its messages.
func eventsOf(s *Session) []chat.Event {
	events := []chat.Event{chat.Start{Version: chat.EventVersion, Session: s.ID, Source: s.Source, Model: s.Model, Dir: s.Dir}}
	var open []chat.Call
	for _, m := range answerCalls(s.Messages) {
		switch m.Role {
		case chat.RoleSystem:
		case chat.RoleUser:
			events = append(events, chat.User{Text: m.Text})
		case chat.RoleTool:
			var name string
			for i, call := range open {
				if call.ID == m.CallID {
					name, open = call.Name, append(open[:i:i], open[i+1:]...)
					events = append(events, callEvent(call))
					break
				}
			}
			events = append(events, chat.ToolResult{ID: m.CallID, Name: name, OK: !failed(m.Text), Output: m.Text})
		default:
			if m.Reasoning != "" {
				events = append(events, chat.Reasoning{Text: m.Reasoning})
			}
			if m.Text != "" {
				events = append(events, chat.Assistant{Text: m.Text})
			}
			open = m.Calls
		}
	}
	return events
}

func callEvent(call chat.Call) chat.ToolCall {
	e := chat.ToolCall{ID: call.ID, Name: call.Name, Args: json.RawMessage(call.Args)}
	var args map[string]any
	if json.Unmarshal(e.Args, &args) != nil || args == nil {
		e.Args = json.RawMessage("{}")
	}
	for _, key := range []string{"path", "pattern", "command"} {
		if subject, ok := args[key].(string); ok {
			e.Title = subject
		}
	}
	return e
}

// failed tells a failed result by the way that either minion begins one.
func failed(result string) bool {
	for _, start := range []string{"error:", "ERROR:", "DENIED", "CANCELLED", "SKIPPED"} {
		if strings.HasPrefix(result, start) {
			return true
		}
	}
	return strings.HasPrefix(result, "[exit ") && !strings.HasPrefix(result, "[exit 0]")
}
