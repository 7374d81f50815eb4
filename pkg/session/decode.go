package session

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"time"

	"minion/pkg/chat"
	"minion/pkg/workspace"
)

// Read returns a stored session to look at. It takes no lock, so the session
// may be open elsewhere, and what it returns cannot be saved.
func (s Store) Read(id string) (*Session, error) {
	if err := checkID(id); err != nil {
		return nil, err
	}
	name := s.contextFile(id)
	info, err := os.Stat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, notFound(id)
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular() || info.Size() > maxFileSize:
		return nil, damaged(name, fmt.Errorf("it is not a file of at most %d MiB", maxFileSize>>20))
	}
	text, err := workspace.ReadTextFile(name, maxFileSize)
	if err != nil {
		return nil, err
	}
	f, extra, err := decode(text)
	if f.Version > version {
		return nil, fmt.Errorf("%s was written by a newer minion; upgrade to open it", name)
	}
	if err != nil {
		return nil, damaged(name, err)
	}
	sess := f.session(info.ModTime())
	sess.ID, sess.store, sess.extra = id, s, extra
	return sess, nil
}

func damaged(name string, cause error) error {
	return fmt.Errorf("%s %w (%w); it has been left as it is, to mend or delete", name, ErrDamaged, cause)
}

func (f *file) session(modified time.Time) *Session {
	s := &Session{
		Title: f.Title, Description: f.Description, DescTurns: f.DescTurns,
		Source: f.Source, URL: f.URL, Model: f.Model, Dir: f.Dir,
		Created: instant(f.Created, modified), Updated: instant(f.Updated, modified),
		Tools: f.Tools, Usage: f.Usage, Changed: f.Changed, Notes: f.Notes, Quirks: f.Quirks,
		onDisk: true, closed: true,
	}
	s.started, s.Usage.Requests = cmp.Or(f.Started, seconds(s.Created)), f.Requests
	s.Messages = make([]chat.Message, len(f.Messages))
	for i, m := range f.Messages {
		s.Messages[i] = m.message()
	}
	return s
}

// decode reads ID.json, and returns its unknown keys too. Looking for those
// takes as long again, so it is done only if a strict reading fails.
func decode(text string) (f file, extra object, err error) {
	dec := json.NewDecoder(strings.NewReader(text))
	dec.DisallowUnknownFields()
	dec.UseNumber()
	err = dec.Decode(&f)
	clash := f.Version < 1 && !reflect.ValueOf(f.state).IsZero()
	if _, end := dec.Token(); err != nil || end != io.EOF || clash || slices.ContainsFunc(f.Messages, storedMessage.hasParts) {
		f = file{}
		extra, err = f.decodeLoosely([]byte(text))
	}
	if se, ok := errors.AsType[*json.SyntaxError](err); ok {
		err = fmt.Errorf("line %d: %w", 1+strings.Count(text[:min(int(se.Offset), len(text))], "\n"), err)
	}
	if err == nil && f.Messages == nil {
		err = errors.New("it has no list of messages")
	}
	if i := slices.IndexFunc(f.Messages, storedMessage.hasNoRole); err == nil && i >= 0 {
		err = fmt.Errorf("message %d has the role %.20q, not system, user, assistant or tool", i+1, f.Messages[i].Role)
	}
	return f, extra, err
}

func (s storedMessage) hasNoRole() bool {
	return !slices.Contains([]chat.Role{chat.RoleSystem, chat.RoleUser, chat.RoleAssistant, chat.RoleTool}, s.Role)
}

func (s storedMessage) hasParts() bool {
	_, isText := s.Content.(string)
	return !isText && s.Content != nil
}

func (f *file) decodeLoosely(data []byte) (extra object, err error) {
	if err = json.Unmarshal(data, &extra); err == nil && renameClashes(extra) {
		data, err = chat.Marshal(extra)
	}
	if err == nil {
		err = json.Unmarshal(data, f)
	}
	if te, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = fmt.Errorf("%s cannot be a JSON %s", cmp.Or(te.Field[strings.LastIndexByte(te.Field, '.')+1:], "a session"), te.Value)
	}
	if err != nil {
		return nil, err
	}
	var messages []object
	if err := json.Unmarshal(extra["messages"], &messages); err != nil || len(messages) != len(f.Messages) {
		return nil, errors.New("it has no list of messages")
	}
	known := keysOf[chat.Message]()
	for i, fields := range messages {
		m := &f.Messages[i]
		maps.DeleteFunc(fields, func(key string, _ json.RawMessage) bool {
			richer := key == "content" && m.hasParts() || key == "tool_calls" && len(m.Calls) > 0
			return known[strings.ToLower(key)] && !richer
		})
		if len(fields) > 0 {
			m.Extra = fields
		}
	}
	known = keysOf[file]()
	maps.DeleteFunc(extra, func(key string, _ json.RawMessage) bool { return known[strings.ToLower(key)] })
	return extra, nil
}

// renameClashes makes room, in a file that this program did not write, for the
// keys that it adds to the Python minion's. It reports whether any was taken.
func renameClashes(fields object) (renamed bool) {
	var v int
	if json.Unmarshal(fields["version"], &v) == nil && v >= 1 {
		return false
	}
	added := keysOf[state]()
	added["version"] = true
	for key, value := range maps.Clone(fields) {
		if added[strings.ToLower(key)] {
			delete(fields, key)
			fields["original_"+key], renamed = value, true
		}
	}
	return renamed
}

// keysOf returns the JSON keys of a struct. The decoder matches them in any case.
func keysOf[T any]() map[string]bool {
	keys := map[string]bool{}
	for _, field := range reflect.VisibleFields(reflect.TypeFor[T]()) {
		if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "" && key != "-" {
			keys[key] = true
		}
	}
	return keys
}
