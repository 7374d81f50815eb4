// Package session stores conversations. Each has two files: ID.json, the live
// context, which is replaced whole and is enough to resume; and ID.jsonl, the
// events, which is only appended to and whose lock stands for both. It also
// reads the files of the Python minion.
//
// The lock is advisory: it keeps out other minions, and not other programs.
package session

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"

	"minion/pkg/chat"
)

// The errors that a caller may want to tell apart. Each comes wrapped.
var (
	ErrNotFound = errors.New("no session")                  // nothing has that id, or matches that target
	ErrBusy     = errors.New("is in use by another minion") // from Open, Delete and the first Save
	ErrDamaged  = errors.New("is damaged")                  // the file is named, and left as it is
)

// maxID leaves room for an extension within a file system's limit.
const maxID = 200

// A Store is a folder of sessions. It is made on the first Save.
type Store struct {
	Dir        string
	MetricsURL string // if set, Save posts the token totals there, in the background
}

// A Session is one conversation. One goroutine owns its fields and calls Save;
// Record may be called from any.
type Session struct {
	ID          string
	Title       string // Save takes it from the first prompt while it is empty
	Description string
	DescTurns   int // the prompts that there were when Description was written
	Source      string
	URL         string
	Model       string
	Dir         string
	Created     time.Time
	Updated     time.Time

	Messages []chat.Message
	Tools    []chat.Spec     // nil in the Python minion's files
	Usage    chat.Usage      // totals over every run
	Changed  []string        // the files that the conversation has changed
	Notes    []string        // what the model is to be told with the next prompt
	Quirks   json.RawMessage // what was learnt about the server

	store   Store
	started float64                    // started_at, which metrics repeat
	extra   map[string]json.RawMessage // stored keys that minion does not know
	lines   []line                     // the messages as they were last encoded
	onDisk  bool
	metrics metrics

	mu      sync.Mutex
	log     *eventLog // nil until the first Save, and after Close
	pending []byte    // events that wait for the first Save
	closed  bool
}

// New returns an empty session, with a fresh id if id is "". It does not touch
// the disk: a session that is never saved leaves nothing.
func (s Store) New(id string) (*Session, error) {
	now := time.Now()
	if id == "" {
		var random [4]byte // enough for hundreds of tasks that start in one second
		rand.Read(random[:])
		id = fmt.Sprintf("%s-%x", now.Format("20060102-150405"), random)
	}
	if err := checkID(id); err != nil {
		return nil, err
	}
	return &Session{ID: id, Created: now, Updated: now, store: s, started: seconds(now)}, nil
}

// checkID keeps an id from naming a path, a hidden file or a flag.
func checkID(id string) error {
	odd := func(r rune) bool { return r == '/' || r == '\\' || r == utf8.RuneError || !unicode.IsPrint(r) }
	if id == "" || len(id) > maxID || id[0] == '.' || id[0] == '-' || strings.ContainsFunc(id, odd) {
		return fmt.Errorf("%.80q cannot be a session's id: it must be a plain name of at most %d bytes, with no slash and no dot or dash first", id, maxID)
	}
	return nil
}

func (s Store) contextFile(id string) string { return filepath.Join(s.Dir, id+".json") }
func (s Store) eventFile(id string) string   { return filepath.Join(s.Dir, id+".jsonl") }

// Open locks a stored session and returns it, ready to go on: a call that a
// crash left without a result has been given one.
func (s Store) Open(id string) (*Session, error) {
	log, err := s.lockStored(id)
	if err != nil {
		return nil, err
	}
	sess, err := s.Read(id)
	if err == nil && log.empty {
		err = log.seed(eventsOf(sess))
	}
	if err != nil {
		return nil, errors.Join(err, log.close())
	}
	sess.Messages = answerCalls(sess.Messages)
	sess.log, sess.closed = log, false
	sess.metrics.last = sess.Usage
	return sess, nil
}

// lockStored locks a session that exists.
func (s Store) lockStored(id string) (*eventLog, error) {
	if err := checkID(id); err != nil {
		return nil, err
	}
	if _, err := os.Lstat(s.contextFile(id)); errors.Is(err, fs.ErrNotExist) {
		return nil, notFound(id)
	}
	return s.lock(id)
}

func notFound(target string) error { return fmt.Errorf("%w matches %.80q", ErrNotFound, target) }

// Delete removes a session's files, even damaged ones, unless it is open.
func (s Store) Delete(id string) error {
	log, err := s.lockStored(id)
	if err != nil {
		return err
	}
	os.Remove(s.contextFile(id) + ".tmp") // there is one only after a crash
	if err = os.Remove(s.contextFile(id)); err == nil {
		err = os.Remove(s.eventFile(id))
	}
	log.empty = false // its name may be another session's by now
	return errors.Join(err, log.close())
}

// answerCalls gives a result to each call that has none.
func answerCalls(messages []chat.Message) []chat.Message {
	answered := make([]chat.Message, 0, len(messages))
	var open []chat.Call
	flush := func() {
		for _, call := range open {
			answered = append(answered, chat.Message{Role: chat.RoleTool, CallID: call.ID, Note: true,
				Text: "error: minion stopped before this call returned. It may or may not have taken effect: check before you repeat it."})
		}
	}
	for _, m := range messages {
		if m.Role != chat.RoleTool {
			flush()
			open = slices.Clone(m.Calls)
		} else if i := slices.IndexFunc(open, func(c chat.Call) bool { return c.ID == m.CallID }); i >= 0 {
			open = slices.Delete(open, i, i+1)
		}
		answered = append(answered, m)
	}
	flush()
	return answered
}

// Saved reports whether the session has a file to resume from.
func (s *Session) Saved() bool { return s.onDisk }

// Save replaces the session's file in one step. If it fails, the last saved
// state is still there, and it may be called again.
func (s *Session) Save() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.claim(); err != nil {
		return err
	}
	if s.Title == "" {
		s.Title = Title(firstPrompt(s.Messages))
	}
	s.Updated = time.Now()
	data, err := s.encode()
	if err == nil {
		err = replace(s.store.contextFile(s.ID), data, s.Updated, s.onDisk)
	}
	if err == nil {
		s.onDisk = true
		s.push()
		err = s.log.append(s.pending)
		s.pending = nil
	}
	if err != nil {
		return fmt.Errorf("cannot save the session: %w", err)
	}
	return nil
}

// claim takes the lock for a new session, whose id another may have taken since New.
func (s *Session) claim() error {
	if s.closed {
		return fmt.Errorf("session %s is not open", s.ID)
	}
	if s.log != nil {
		return nil
	}
	if err := os.MkdirAll(s.store.Dir, 0o700); err != nil {
		return fmt.Errorf("cannot save the session: %w", err)
	}
	log, err := s.store.lock(s.ID)
	if err != nil {
		return err
	}
	if _, err := os.Lstat(s.store.contextFile(s.ID)); err == nil {
		return errors.Join(busy(s.ID), log.close())
	}
	s.log = log
	return nil
}

// replace differs from workspace.WriteFile in what the lock allows: the
// temporary file has one name, so that crashes leave no pile of them, and the
// mode is always private. Waiting for the disk guards the file that is
// replaced, so the first save, which stands before the first request, does not.
func replace(name string, data []byte, modified time.Time, durable bool) error {
	temp := name + ".tmp"
	f, err := os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	if _, err = f.Write(data); err == nil && durable {
		err = f.Sync()
	}
	if err = errors.Join(err, f.Close()); err == nil {
		// Listings go by this time, and the kernel's own is too coarse to order quick saves.
		_ = os.Chtimes(temp, modified, modified)
		err = os.Rename(temp, name)
	}
	if err != nil {
		os.Remove(temp)
	}
	return err
}

// Record appends e to the session's events, unless it is transient. Events
// that come before the first Save are written by it.
func (s *Session) Record(e chat.Event) error {
	if chat.Transient(e) {
		return nil
	}
	line, err := chat.MarshalEvent(e)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.closed:
		return fmt.Errorf("session %s is not open", s.ID)
	case !s.onDisk:
		s.pending = append(s.pending, line...)
		return nil
	}
	return s.log.append(line)
}

// Close releases the lock, and waits briefly for the last metrics. It does not save.
func (s *Session) Close() error {
	s.metrics.wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	log := s.log
	if s.log, s.closed = nil, true; log == nil {
		return nil
	}
	return log.close()
}
