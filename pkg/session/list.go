package session

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"

	"golang.org/x/sys/unix"

	"minion/pkg/chat"
)

// The lengths of what is made from the first prompt, in characters.
const (
	maxTitle   = 60
	maxPreview = 120
)

// DefaultLimit is the size of a page when none is given.
const DefaultLimit = 10

// An Entry describes a session in a listing.
type Entry struct {
	Number      int       `json:"number"` // 1 for the newest of all, whatever the query; Find takes it
	ID          string    `json:"id"`
	Title       string    `json:"title"`
	Description string    `json:"description"`
	Preview     string    `json:"preview"`  // the start of the first prompt
	Messages    int       `json:"messages"` // without the system message
	Source      string    `json:"source"`
	Model       string    `json:"model"`
	Dir         string    `json:"cwd"`
	Updated     time.Time `json:"updated_at"`
	Error       string    `json:"error,omitempty"` // why the file cannot be read; it names the file
}

// List returns one page, counted from 1, of the sessions that hold query in
// any case: in the id, the title, the description or the transcript. The newest
// comes first. It reads no more files than it needs.
func (s Store) List(query string, page, limit int) (entries []Entry, more bool, err error) {
	stored, err := s.scan()
	if limit < 1 {
		limit = DefaultLimit
	}
	query = strings.ToLower(strings.TrimSpace(query))
	found := 0
	for i, f := range stored {
		if query != "" && !s.holds(f, query) {
			continue
		}
		switch at := 1 + found/limit; {
		case at > max(page, 1):
			return entries, true, nil
		case at == max(page, 1):
			e := s.entry(f)
			e.Number = i + 1
			entries = append(entries, e)
		}
		found++
	}
	return entries, false, err
}

// A stamp is what the folder alone tells of a session.
type stamp struct {
	id       string
	modified int64 // in nanoseconds
}

// scan returns every session, the newest first.
func (s Store) scan() ([]stamp, error) {
	dir, err := os.Open(s.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer dir.Close()
	// The kernel's work is most of the cost, so each batch of names is looked up
	// while the next is read.
	var (
		stamps []stamp
		mu     sync.Mutex
		wg     sync.WaitGroup
	)
	for fd := int(dir.Fd()); err == nil; {
		var names []string
		names, err = dir.Readdirnames(2048)
		wg.Go(func() {
			batch := stampsOf(fd, names)
			mu.Lock()
			defer mu.Unlock()
			stamps = append(stamps, batch...)
		})
	}
	if wg.Wait(); !errors.Is(err, io.EOF) {
		return nil, err
	}
	slices.SortFunc(stamps, func(a, b stamp) int {
		if a.modified == b.modified {
			return cmp.Compare(b.id, a.id)
		}
		return cmp.Compare(b.modified, a.modified)
	})
	return stamps, nil
}

// stampsOf picks the sessions from the names in an open folder.
func stampsOf(dir int, names []string) []stamp {
	var stamps []stamp
	for _, name := range names {
		var st unix.Stat_t
		id, ok := strings.CutSuffix(name, ".json")
		if ok && checkID(id) == nil && unix.Fstatat(dir, name, &st, 0) == nil && st.Mode&unix.S_IFMT == unix.S_IFREG {
			stamps = append(stamps, stamp{id, st.Mtim.Nano()})
		}
	}
	return stamps
}

func (s Store) entry(f stamp) Entry {
	e := Entry{ID: f.id, Updated: time.Unix(0, f.modified)}
	sum, ok := readSummary(s.contextFile(f.id))
	if !ok {
		sess, err := s.Read(f.id)
		if err != nil {
			e.Error = err.Error()
			return e
		}
		sum = sess.summary()
	}
	e.Title, e.Description, e.Preview = cmp.Or(sum.Title, Title(sum.Preview)), sum.Description, sum.Preview
	e.Messages, e.Source, e.Model, e.Dir = sum.Count, sum.Source, sum.Model, sum.Dir
	e.Updated = instant(sum.Updated, e.Updated)
	return e
}

// readSummary reads the first line alone, of a file that begins and ends as
// Save writes it.
func readSummary(name string) (sum summary, ok bool) {
	f, err := os.Open(name)
	if err != nil {
		return sum, false
	}
	defer f.Close()
	first, err := bufio.NewReader(f).ReadSlice('\n')
	first, ok = bytes.CutSuffix(first, []byte(lineBreak))
	if err != nil || !ok || json.Unmarshal(append(first, '}'), &sum) != nil || sum.Version != version {
		return sum, false
	}
	end := make([]byte, len(ending))
	if _, err = f.Seek(-int64(len(end)), io.SeekEnd); err == nil {
		_, err = f.Read(end)
	}
	return sum, err == nil && string(end) == ending
}

// holds reports whether a session holds query, which is in lower case.
func (s Store) holds(f stamp, query string) (found bool) {
	has := func(text string) bool { return strings.Contains(strings.ToLower(text), query) }
	if e := s.entry(f); has(e.ID) || has(e.Title) || has(e.Description) || has(e.Preview) {
		return true
	}
	quoted := chat.Quote(query)
	stored := []byte(quoted[1 : len(quoted)-1])
	inLine := func(line []byte) bool { return bytes.Contains(bytes.ToLower(line), stored) }
	// A transcript that cannot be read does not match.
	_ = s.eachEvent(f.id, inLine, func(e chat.Event) bool {
		found = slices.ContainsFunc(textsOf(e), has)
		return !found
	})
	return found
}

// textsOf returns what was said in an event, without the names of its fields.
func textsOf(e chat.Event) []string {
	switch e := e.(type) {
	case chat.User:
		return []string{e.Text}
	case chat.Assistant:
		return []string{e.Text}
	case chat.Reasoning:
		return []string{e.Text}
	case chat.ToolResult:
		return []string{e.Output}
	case chat.ToolCall:
		var args map[string]any
		_ = json.Unmarshal(e.Args, &args) // what is not an object has no values to search
		var texts []string
		for _, value := range args {
			texts = append(texts, fmt.Sprint(value))
		}
		return texts
	}
	return nil
}

func firstPrompt(messages []chat.Message) string {
	for _, m := range messages {
		if m.IsRequest() {
			return m.Text
		}
	}
	return ""
}

// clip returns text as one printable line of at most limit characters.
func clip(text string, limit int) string {
	var line []rune
	for word := range strings.FieldsSeq(text) {
		for _, r := range word {
			if len(line) > limit {
				return string(line[:limit-1]) + "…"
			}
			if unicode.IsPrint(r) {
				line = append(line, r)
			}
		}
		line = append(line, ' ')
	}
	if len(line) > limit+1 {
		return string(line[:limit-1]) + "…"
	}
	return strings.TrimSpace(string(line))
}

// Title returns the title of a session that begins with prompt.
func Title(prompt string) string { return clip(prompt, maxTitle) }
