package undo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"minion/pkg/workspace"
)

// A Report says what Undo or Redo did. Its paths are in the short form of
// workspace.Name.
type Report struct {
	Label    string   // as given to Begin
	Restored []string // put back
	Skipped  []string // left alone: changed since, or not saved
}

// Undo puts back what the latest turn changed. With an error about single
// files, the Report still says what became of the others.
func (l *Log) Undo() (Report, error) { return l.step(true) }

// Redo applies again the turn that was undone last.
func (l *Log) Redo() (Report, error) { return l.step(false) }

func (l *Log) step(back bool) (Report, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	j, err := l.readJournal()
	if err != nil {
		return Report{}, err
	}
	index, done := j.Done, j.Done+1
	if back {
		index, done = j.Done-1, j.Done-1
	}
	if index < 0 || index >= len(j.Turns) {
		return Report{}, ErrNothing
	}
	lock, err := l.store.share(context.Background())
	if err != nil {
		return Report{}, err
	}
	defer lock.Close()
	t := j.Turns[index]
	for e := range t.entries {
		if e.Sum == "" {
			continue
		}
		if _, err := os.Lstat(l.store.object(e.Sum)); err != nil {
			l.distrustCache()
			return Report{}, fmt.Errorf("nothing was changed, for the turn is no longer whole: %w", errLost)
		}
	}
	r := restoration{log: l, moves: map[string]move{}, modes: map[string]uint32{}, skipped: map[string]bool{}}
	r.plan(t, back)
	r.apply()
	// The journal is written last: after a crash, the same step finishes the job.
	j.Done, l.turn = done, turn{Label: l.turn.Label}
	return r.report(t), errors.Join(r.err, writeRecord(l.journalPath(), j))
}

// A restoration takes the paths of a turn from one state to the other.
type restoration struct {
	log     *Log
	moves   map[string]move
	modes   map[string]uint32 // that folders get at the end
	skipped map[string]bool
	err     error // the first failure
}

type move struct{ from, to entry }

// plan picks the changes that can be reversed without loss.
func (r *restoration) plan(t turn, back bool) {
	current := snapshot{}
	current.look(maps.Keys(t.Changes), nil)
	var buf bytes.Buffer
	for path, c := range t.Changes {
		m, now := move{c.Before, c.After}, current[path]
		if back {
			m = move{c.After, c.Before}
		}
		if now.Kind == regular && now.Stamp.Size <= r.log.limits.file && readFile(&buf, path, r.log.limits.file) {
			now.Sum = sumOf(buf.Bytes())
		}
		switch {
		case now.same(m.to):
		case now.same(m.from) && m.to.held() && (!back || c.canDiscard()):
			r.moves[path] = m
		default:
			r.skipped[path] = true
		}
	}
}

// canDiscard reports whether Undo may do away with c.After. It may be the only
// copy of something: a file that was moved in, or the archive of a large file
// that is now gone. Only a saved file's return outweighs that.
func (c change) canDiscard() bool {
	if c.Before.Kind == absent {
		return c.After.held() && !c.Foreign
	}
	return c.After.held() || !c.Foreign
}

// apply clears the way from the leaves up, then builds from the top down.
func (r *restoration) apply() {
	paths := slices.Sorted(maps.Keys(r.moves))
	for _, path := range paths {
		r.open(filepath.Dir(path))
	}
	for _, path := range slices.Backward(paths) {
		if m := r.moves[path]; m.from.Kind != absent && (m.from.Kind != m.to.Kind || m.to.Kind == symlink) {
			r.check(path, r.remove(path))
		}
	}
	for _, path := range paths {
		if m := r.moves[path]; m.to.Kind != absent && !r.skipped[path] {
			r.check(path, r.create(path, m.to))
		}
	}
	for _, dir := range slices.Backward(slices.Sorted(maps.Keys(r.modes))) {
		r.check(dir, unix.Chmod(dir, r.modes[dir]))
	}
}

// open makes a read-only folder writable for the time being.
func (r *restoration) open(dir string) {
	e := lstat(dir, entry{}, fileClock())
	if e.Kind == folder && e.Mode&0o700 != 0o700 && unix.Chmod(dir, e.Mode|0o700) == nil {
		r.modes[dir] = e.Mode
	}
}

// errInTheWay reports that the place for a path has been put to another use.
var errInTheWay = errors.New("something else is in the way")

func (r *restoration) check(path string, err error) {
	if err == nil {
		return
	}
	r.skipped[path] = true
	if r.err == nil && !errors.Is(err, errInTheWay) && !errors.Is(err, fs.ErrExist) { // which includes "not empty"
		r.err = fmt.Errorf("cannot restore %s: %w", r.log.w.Name(path), err)
	}
}

func (r *restoration) remove(path string) error {
	err := os.Remove(path)
	if err == nil {
		delete(r.modes, path)
	}
	return err
}

func (r *restoration) create(path string, e entry) error {
	dir := filepath.Dir(path)
	if workspace.Resolve(dir) != dir || os.MkdirAll(dir, 0o777) != nil {
		return errInTheWay
	}
	switch e.Kind {
	case symlink:
		return os.Symlink(e.Target, path)
	case folder:
		if err := os.MkdirAll(path, 0o700); err != nil {
			return err
		}
		r.modes[path] = e.Mode
		return nil
	}
	if r.moves[path].from.Sum != e.Sum {
		data, err := r.log.store.get(e.Sum)
		if err != nil {
			r.log.distrustCache()
			return err
		}
		if err := workspace.WriteFile(path, data, 0o600); err != nil {
			return err
		}
	}
	return unix.Chmod(path, e.Mode)
}

// report names a folder only if nothing in it is named.
func (r *restoration) report(t turn) Report {
	report := Report{Label: t.Label}
	implied := map[string]bool{}
	for _, path := range slices.Backward(t.paths()) {
		c, name := t.Changes[path], r.log.w.Name(path)
		_, moved := r.moves[path]
		if r.skipped[path] || c.Shared {
			report.Skipped = append(report.Skipped, name)
		}
		if moved && !r.skipped[path] && (c.isFile() || !implied[path]) {
			report.Restored = append(report.Restored, name)
		}
		implied[filepath.Dir(path)] = true
	}
	slices.Reverse(report.Restored)
	slices.Reverse(report.Skipped)
	return report
}
