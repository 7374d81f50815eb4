// Package undo records what each turn of a conversation does to files, and
// puts it back.
//
// A checkpoint is taken just before an action and compared with the files
// just after it. Contents go into a content-addressed store that all sessions
// share. For a command it covers the project's files that are not ignored,
// within limits of size and number. It keeps content, mode and symlinks; it
// does not keep owners, times, extended attributes or hard links.
package undo

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"minion/pkg/spell"
	"minion/pkg/workspace"
)

// ErrNothing is returned by Undo, Redo and Diff when there is no turn to act on.
var ErrNothing = errors.New("no file changes are recorded")

// limits bound the time and disk that checkpoints take.
type limits struct {
	file  int64         // the size of one file
	tree  int64         // the contents of one checkpoint
	store int64         // the contents that pruning keeps
	files int           // the files in a project
	list  time.Duration // listing them
	turns int           // the turns of one session
	age   time.Duration // of a turn
}

var defaultLimits = limits{
	file: 16 << 20, tree: 256 << 20, store: 1 << 30,
	files: 100_000, list: 5 * time.Second,
	turns: 100, age: 30 * 24 * time.Hour,
}

// A Log is one session's record of file changes. It is safe for concurrent
// use, and several processes may use one store, each for its own session.
type Log struct {
	w       *workspace.Workspace
	session string
	limits  limits
	store   store

	mu       sync.Mutex
	turn     turn  // the one under way
	cache    cache // the project's files as last seen
	tooLarge error // why the project could not be listed in this turn
}

// Open returns the log of a session, kept under dir. It does nothing until it is used.
func Open(dir string, w *workspace.Workspace, session string) *Log {
	return &Log{w: w, session: session, limits: defaultLimits, store: store(dir + "/" + version)}
}

// Begin starts a turn. One that changes nothing leaves no record.
func (l *Log) Begin(label string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.turn, l.tooLarge = turn{Label: label}, nil
}

// Changed returns the absolute paths of the files that this turn has changed.
func (l *Log) Changed() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	var paths []string
	for _, path := range l.turn.paths() {
		if l.turn.Changes[path].isFile() {
			paths = append(paths, path)
		}
	}
	return paths
}

// A Checkpoint is the state of some files just before an action.
type Checkpoint struct {
	log    *Log
	scope  scope
	before snapshot
	start  time.Time
	lock   *os.File // keeps the store from being pruned
}

// Before saves the files at the given absolute paths or, if paths is nil, the
// project's files. The caller then runs its action and calls After.
func (l *Log) Before(ctx context.Context, paths []string) (*Checkpoint, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	lock, err := l.acquire(ctx)
	if err != nil {
		return nil, err
	}
	c := &Checkpoint{log: l, scope: l.scopeOf(paths), lock: lock}
	if c.before, err = l.scan(ctx, c.scope); err == nil {
		err = l.save(ctx, c.before, c.scope.project)
	}
	if err != nil {
		lock.Close()
		return nil, err
	}
	c.start = fileClock()
	return c, nil
}

// After records what has changed since the checkpoint as a part of the
// current turn. With an error it has still recorded what it could.
func (c *Checkpoint) After() error {
	l := c.log
	l.mu.Lock()
	defer l.mu.Unlock()
	defer c.lock.Close()
	ctx := context.Background() // an interrupted action has changed files too
	after, err := l.scan(ctx, c.scope)
	if err != nil {
		after, err = snapshot{}, fmt.Errorf("new files are not covered: %w", err)
	}
	// A path that is no longer listed may be gone, or only ignored now.
	after.look(maps.Keys(c.before), c.before)
	err = errors.Join(err, l.save(ctx, after, c.scope.project))
	return errors.Join(err, l.record(c.compare(after)))
}

// compare returns the changes from the checkpoint to after.
func (c *Checkpoint) compare(after snapshot) map[string]change {
	held := sync.OnceValue(c.before.heldInodes)
	changes := map[string]change{}
	for path, now := range after {
		old, seen := c.before[path]
		if old.same(now) {
			continue
		}
		// An old file that the checkpoint does not hold was moved in, or was
		// ignored until now. Taking it for a new one would have Undo delete it.
		foreign := now.Kind != absent && !held()[now.Stamp.Inode] && bornBefore(path, c.start)
		if foreign && !seen && (now.Kind == folder || earlier(now.Stamp.Changed, c.start)) {
			continue
		}
		changes[path] = change{Before: old, After: now, Foreign: foreign && now.Kind != folder}
	}
	return changes
}

// Covers returns a test of whether a checkpoint of the project, taken now,
// could bring back the file at an absolute path.
func (l *Log) Covers(ctx context.Context) func(path string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	s, _ := l.scan(ctx, l.scopeOf(nil)) // on an error, nothing is covered
	limit := s.sizeLimit(l.limits)
	return func(path string) bool { return s[path].Kind != absent && !s[path].over(limit) }
}

// Uncovered says in a few words what Before would not save, apart from
// ignored files. It returns "" if that is nothing.
func (l *Log) Uncovered(ctx context.Context, paths []string) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	s, err := l.scan(ctx, l.scopeOf(paths))
	if err != nil {
		return "anything (" + err.Error() + ")"
	}
	limit := s.sizeLimit(l.limits)
	var names []string
	for path, e := range s {
		if e.over(limit) {
			names = append(names, l.w.Name(path))
		}
	}
	if names == nil {
		return ""
	}
	const shown = 3
	slices.Sort(names)
	return spell.List(names, shown) + " (too large)"
}

// Delete forgets the session's turns, and frees their contents unless another
// process is using the store.
func (l *Log) Delete() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.turn = turn{}
	err := os.Remove(l.journalPath())
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return l.store.prune(context.Background(), l.limits)
}
