package undo

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/gob"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"minion/pkg/workspace"
)

// version names the folder of the store, so that each format has its own.
const version = "v1"

// A store is a folder that holds:
//
//	objects/ab/cdef…  contents, by SHA-256
//	sessions/…        a journal for each session
//	projects/…        a cache for each project
//	lock              shared by checkpoints, held alone by pruning, which rewrites it
//	growth            a byte for each growthUnit stored since the last pruning
type store string

func (s store) path(name string) string  { return string(s) + "/" + name }
func (s store) object(sum string) string { return s.path("objects/" + sum[:2] + "/" + sum[2:]) }

func sumOf(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// put stores data, and returns its sum and the disk that it newly took.
// It does not sync: get notices what a crash has damaged.
func (s store) put(data []byte) (sum string, added int64, err error) {
	sum = sumOf(data)
	path := s.object(sum)
	if info, err := os.Lstat(path); err == nil && info.Size() == int64(len(data)) {
		return sum, 0, nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", 0, err
	}
	f, err := os.CreateTemp(filepath.Dir(path), "new")
	if err != nil {
		return "", 0, err
	}
	_, err = f.Write(data)
	if err = errors.Join(err, f.Close()); err == nil {
		err = os.Rename(f.Name(), path)
	}
	if err != nil {
		os.Remove(f.Name())
		return "", 0, err
	}
	return sum, onDisk(int64(len(data))), nil
}

// onDisk rounds size up to whole blocks.
func onDisk(size int64) int64 { return (size + 4095) &^ 4095 }

var errLost = errors.New("its saved content has been pruned or damaged")

func (s store) get(sum string) ([]byte, error) {
	data, err := os.ReadFile(s.object(sum))
	if errors.Is(err, os.ErrNotExist) || err == nil && sumOf(data) != sum {
		os.Remove(s.object(sum)) // so that put does not take it for a good copy
		return nil, errLost
	}
	return data, err
}

// distrustCache has the project read again, since the store has lost something.
func (l *Log) distrustCache() {
	os.Remove(l.store.cachePath(l.w.Root))
	l.cache = cache{}
}

// readFile reads the regular file at path into buf. It reports false if that
// cannot be done, or the file is larger than limit.
func readFile(buf *bytes.Buffer, path string, limit int64) bool {
	f, err := os.OpenFile(path, os.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer f.Close()
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		return false
	}
	buf.Reset()
	n, err := buf.ReadFrom(io.LimitReader(f, limit+1))
	return err == nil && n <= limit
}

// save stores the files of s that are not stored yet, and fills in their
// sums. A file that is too large or cannot be read goes without.
func (l *Log) save(ctx context.Context, s snapshot, project bool) error {
	limit := s.sizeLimit(l.limits)
	var paths []string
	var size int64
	for path, e := range s {
		if e.Kind == regular && e.Sum == "" && e.Stamp.Size <= limit {
			paths, size = append(paths, path), size+onDisk(e.Stamp.Size)
		}
	}
	if err := l.store.checkRoom(size); err != nil {
		return err
	}
	sums, err := l.store.putFiles(ctx, paths, limit)
	for i, path := range paths {
		e := s[path]
		e.Sum = sums[i]
		s[path] = e
	}
	if project {
		l.cache.update(l.store, l.w.Root, s, len(paths))
	}
	return err
}

// putFiles stores files side by side, and returns the sum of each, or "".
func (s store) putFiles(ctx context.Context, paths []string, limit int64) ([]string, error) {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	sums := make([]string, len(paths))
	var next, added atomic.Int64
	sideBySide(func() {
		var buf bytes.Buffer
		for i := next.Add(1) - 1; i < int64(len(paths)) && ctx.Err() == nil; i = next.Add(1) - 1 {
			if !readFile(&buf, paths[i], limit) {
				continue
			}
			sum, n, err := s.put(buf.Bytes())
			if err != nil {
				fail(err)
			}
			sums[i] = sum
			added.Add(n)
		}
	})
	return sums, errors.Join(context.Cause(ctx), s.grow(added.Load()))
}

// Records are in gob because, unlike JSON, it keeps names that are not UTF-8.

func readRecord(path string, v any) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	if err := gob.NewDecoder(bufio.NewReader(f)).Decode(v); err != nil {
		return fmt.Errorf("%s is damaged (%w); remove it to start afresh", path, err)
	}
	return nil
}

func writeRecord(path string, v any) error {
	var buf bytes.Buffer
	if err := gob.NewEncoder(&buf).Encode(v); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return workspace.Write(path, &buf, 0o600)
}

// A cache remembers the sums of a project's files, so that only those whose
// stamp has changed are read again. Losing it costs only time.
type cache struct {
	files   snapshot
	epoch   string // of the store when files was loaded
	unsaved int    // the files read since it was last written
}

// maxUnsaved is the number of files that are quicker to read again than the cache is to write.
const maxUnsaved = 200

func (s store) cachePath(root string) string { return s.path("projects/" + sumOf([]byte(root))) }

// refresh loads the cache at first use, and again after a pruning, which may
// have removed contents that only this process knew of.
func (c *cache) refresh(s store, root string) {
	epoch := s.epoch()
	if c.files != nil && c.epoch == epoch {
		return
	}
	*c = cache{epoch: epoch}
	if readRecord(s.cachePath(root), &c.files) != nil {
		c.files = snapshot{}
	}
	for path, e := range c.files {
		e.settled = true
		c.files[path] = e
	}
}

func (c *cache) update(s store, root string, files snapshot, read int) {
	c.files = files
	if c.unsaved += read; c.unsaved < maxUnsaved {
		return
	}
	settled := make(snapshot, len(files))
	for path, e := range files {
		if e.settled && e.Sum != "" {
			settled[path] = e
		}
	}
	if writeRecord(s.cachePath(root), settled) == nil {
		c.unsaved = 0
	}
}
