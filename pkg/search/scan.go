package search

import (
	"bytes"
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"syscall"
)

const (
	maxWorkers = 8
	batchSize  = 32 // files to a worker at a time
)

func workerCount() int { return min(runtime.GOMAXPROCS(0), maxWorkers) }

// A file is one in which something was found.
type file struct {
	path    string
	name    string // as it is shown
	count   int    // its matching lines
	guess   rank   // the best that one of them seems to have
	test    bool
	hits    []*hit // once it has been loaded
	size    int    // of its text, in bytes
	matched int    // the bytes that its matching lines would show
}

// A tally is the outcome of a pass over a scope. It holds no text, so its size
// does not depend on the number of matches.
type tally struct {
	files      []*file
	searched   int
	secret     []string // paths that were passed over, as were the next two
	unreadable []string
	binary     int
	stopped    error // why the pass is not complete
}

// scan counts the lines that match p in each file of the scope.
func scan(ctx context.Context, s *Scope, p *pattern) (*tally, error) {
	batches := make(chan []string, maxWorkers)
	parts := make([]tally, workerCount())
	var workers sync.WaitGroup
	for i := range parts {
		workers.Go(func() {
			var r reader
			for batch := range batches {
				for _, path := range batch {
					parts[i].add(ctx, s, p, &r, path)
				}
			}
		})
	}
	var batch []string
	stopped, err := walk(ctx, s, func(path string) {
		if batch = append(batch, path); len(batch) == batchSize {
			batches <- batch
			batch = make([]string, 0, batchSize)
		}
	})
	batches <- batch
	close(batches)
	workers.Wait()

	total := &tally{stopped: stopped}
	if ctx.Err() != nil {
		total.stopped = context.Cause(ctx)
	}
	for _, part := range parts {
		total.files = append(total.files, part.files...)
		total.secret = append(total.secret, part.secret...)
		total.unreadable = append(total.unreadable, part.unreadable...)
		total.searched += part.searched
		total.binary += part.binary
	}
	slices.Sort(total.secret)
	slices.Sort(total.unreadable)
	return total, err
}

// walk calls fn with each file of the scope, until a limit has stopped it.
func walk(ctx context.Context, s *Scope, fn func(path string)) (stopped, err error) {
	n := 0
	err = s.each(ctx, func(path string) error {
		if n++; n > maxFiles {
			return errTooMany
		}
		fn(path)
		return nil
	})
	switch {
	case errors.Is(err, errTooMany):
		return err, nil
	case ctx.Err() != nil:
		return context.Cause(ctx), nil
	}
	return nil, err
}

func (t *tally) add(ctx context.Context, s *Scope, p *pattern, r *reader, path string) {
	if ctx.Err() != nil {
		return
	}
	if s.isSecret(path) {
		t.secret = append(t.secret, path)
		return
	}
	f := file{path: path, guess: rankCode}
	err := r.chunks(path, func(lines []byte) bool {
		for m := range p.matches(lines) {
			f.count++
			f.matched += min(len(bytes.TrimSpace(m.line)), maxWidth)
			f.guess = min(f.guess, guess(m))
		}
		f.size += len(lines)
		return ctx.Err() == nil
	})
	switch {
	case err == nil:
		t.searched++
	case errors.Is(err, errBinary):
		t.binary++
	case !errors.Is(err, syscall.ELOOP) && !errors.Is(err, syscall.ENOENT): // a symlink, or gone
		t.unreadable = append(t.unreadable, path)
	}
	if f.count > 0 {
		t.files = append(t.files, new(f))
	}
}
