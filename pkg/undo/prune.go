package undo

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

const (
	growthUnit    = 4096
	pruneInterval = 24 * time.Hour
	lockPoll      = 10 * time.Millisecond
)

// acquire prunes the store if that is due, and returns its lock, shared.
func (l *Log) acquire(ctx context.Context) (*os.File, error) {
	s := l.store
	info, err := os.Stat(s.path("lock"))
	if err == nil && (time.Since(info.ModTime()) > pruneInterval || s.growth() > l.limits.store/4) {
		if err := s.prune(ctx, l.limits); err != nil {
			return nil, err
		}
	}
	if s.growth() > l.limits.store {
		return nil, fmt.Errorf("%s is full, and cannot be pruned while other minions are running commands", s)
	}
	return s.share(ctx)
}

// share waits for any pruning to end, and returns the lock that keeps off the next.
func (s store) share(ctx context.Context) (*os.File, error) {
	for {
		if f, err := s.lock(unix.LOCK_SH); !errors.Is(err, unix.EWOULDBLOCK) {
			return f, err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(lockPoll):
		}
	}
}

// lock locks the store without waiting. Closing the file unlocks it.
func (s store) lock(how int) (*os.File, error) {
	if err := os.MkdirAll(string(s), 0o700); err != nil {
		return nil, err
	}
	f, err := os.OpenFile(s.path("lock"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(f.Fd()), how|unix.LOCK_NB); err != nil {
		f.Close()
		return nil, fmt.Errorf("cannot lock %s: %w", s, err)
	}
	return f, nil
}

// epoch returns a text that changes with each pruning, and when the store is made anew.
func (s store) epoch() string {
	info, err := os.Stat(s.path("lock"))
	if err != nil {
		return ""
	}
	data, _ := os.ReadFile(s.path("lock")) // the time alone is nearly as good
	return fmt.Sprintf("%d %s", info.ModTime().UnixNano(), data)
}

// checkRoom refuses to take more than half of the disk that is free.
func (s store) checkRoom(bytes int64) error {
	var st unix.Statfs_t
	if bytes > 0 && unix.Statfs(string(s), &st) == nil && st.Blocks > 0 && uint64(bytes) > st.Bavail*uint64(st.Bsize)/2 {
		return fmt.Errorf("the disk that holds %s is too full to save %d MiB", s, bytes>>20+1)
	}
	return nil
}

// grow counts bytes added to the store. Appending needs no lock of its own.
func (s store) grow(bytes int64) error {
	if bytes == 0 {
		return nil
	}
	f, err := os.OpenFile(s.path("growth"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = f.Write(make([]byte, bytes/growthUnit))
	return errors.Join(err, f.Close())
}

func (s store) growth() int64 {
	info, err := os.Stat(s.path("growth"))
	if err != nil {
		return 0
	}
	return info.Size() * growthUnit
}

// A holder is something that needs contents: a turn or a project's cache.
type holder struct {
	record string // the file that it is in
	time   time.Time
	sizes  map[string]int64 // by sum
}

func newHolder(record string, t time.Time, entries iter.Seq[entry]) holder {
	h := holder{record, t, map[string]int64{}}
	for e := range entries {
		if e.Sum != "" {
			h.sizes[e.Sum] = onDisk(e.Stamp.Size)
		}
	}
	return h
}

// holders returns what needs contents, newest first, and the files of all
// records, with any that are damaged or half written.
func (s store) holders(ctx context.Context) (holders []holder, records []string) {
	for _, path := range s.list("sessions") {
		records = append(records, path)
		var j journal
		if ctx.Err() == nil && readRecord(path, &j) == nil {
			for _, t := range j.Turns {
				holders = append(holders, newHolder(path, t.Time, t.entries))
			}
		}
	}
	for _, path := range s.list("projects") {
		records = append(records, path)
		var files snapshot
		if info, err := os.Stat(path); err == nil && ctx.Err() == nil && readRecord(path, &files) == nil {
			holders = append(holders, newHolder(path, info.ModTime(), maps.Values(files)))
		}
	}
	slices.SortFunc(holders, func(a, b holder) int { return b.time.Compare(a.time) })
	return holders, records
}

// list returns the paths of what is in one of the store's folders.
func (s store) list(dir string) []string {
	entries, _ := os.ReadDir(s.path(dir)) // it is made on first use
	paths := make([]string, len(entries))
	for i, e := range entries {
		paths[i] = s.path(dir + "/" + e.Name())
	}
	return paths
}

// keep returns the records and objects of the newest holders that fit the limits.
func (s store) keep(holders []holder, l limits) map[string]bool {
	kept := map[string]bool{}
	var total int64
	for _, h := range holders {
		for sum, size := range h.sizes {
			if !kept[s.object(sum)] {
				total += size
			}
		}
		if total > l.store || time.Since(h.time) > l.age {
			break
		}
		kept[h.record] = true
		for sum := range h.sizes {
			kept[s.object(sum)] = true
		}
	}
	return kept
}

// prune removes all but what the newest turns and caches need. It does
// nothing while a checkpoint is open, in any process.
func (s store) prune(ctx context.Context, l limits) error {
	lock, err := s.lock(unix.LOCK_EX)
	if errors.Is(err, unix.EWOULDBLOCK) {
		return nil
	}
	if err != nil {
		return err
	}
	defer lock.Close()
	if _, err := lock.WriteString(rand.Text()); err != nil {
		return err
	}
	// Records go first, so that no cache ever names a missing object.
	holders, paths := s.holders(ctx)
	kept := s.keep(holders, l)
	for _, dir := range s.list("objects") {
		paths = append(paths, s.list("objects/"+filepath.Base(dir))...)
	}
	for _, path := range append(paths, s.path("growth")) {
		if err := ctx.Err(); err != nil {
			return err
		}
		if !kept[path] {
			if err := os.RemoveAll(path); err != nil {
				return err
			}
		}
	}
	return nil
}
