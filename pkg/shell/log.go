package shell

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
)

const (
	// When a file reaches maxLog, all but its start and its end is dropped.
	maxLog  = 16 << 20
	logHead = 8 << 20
	logTail = 1 << 20

	// maxLogs is the total size past which the oldest finished files are removed.
	maxLogs = 256 << 20
	// maxUnsaved is the output that stays in memory until a file is asked for.
	maxUnsaved = 256 << 10

	droppedMark = "\n[… output dropped here …]\n"
)

// logs holds the files of saved output.
type logs struct {
	dir string

	mu       sync.Mutex
	count    int
	finished []finishedLog // oldest first
}

type finishedLog struct {
	path string
	size int64
}

func (l *logs) create() *logFile { return &logFile{logs: l} }

// open makes the next file. A command may have taken its name.
func (l *logs) open() (*os.File, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for {
		l.count++
		f, err := os.OpenFile(fmt.Sprintf("%s/%d.log", l.dir, l.count), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
		if !errors.Is(err, os.ErrExist) {
			return f, err
		}
	}
}

func (l *logs) finish(path string, size int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.finished = append(l.finished, finishedLog{path, size})
	var total int64
	for i, old := range slices.Backward(l.finished) {
		if total += old.size; total > maxLogs {
			os.Remove(old.path)
			l.finished = slices.Delete(l.finished, i, i+1)
		}
	}
}

// A logFile is the whole output of one command. Most output is short and is
// shown whole, so the file is made only when it is needed.
type logFile struct {
	logs *logs

	mu      sync.Mutex
	pending []byte
	f       *os.File
	size    int64
	trimmed bool
	closed  bool
	err     error // once set, nothing more is saved
}

func (l *logFile) add(line string, ended bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.pending = append(l.pending, line...); ended {
		l.pending = append(l.pending, '\n')
	}
}

// flush writes what is pending, if there is a file or there is too much.
func (l *logFile) flush() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.f != nil || len(l.pending) > maxUnsaved {
		l.write()
	}
}

// save makes sure of the file, and returns its path, or "" if it cannot be written.
func (l *logFile) save() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.f == nil || !l.closed {
		l.write()
	}
	if l.err != nil {
		return ""
	}
	return l.f.Name()
}

func (l *logFile) isTrimmed() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.trimmed
}

func (l *logFile) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed = true; l.f != nil {
		l.write()
	}
}

func (l *logFile) write() {
	if l.f == nil && l.err == nil {
		l.f, l.err = l.logs.open()
	}
	if l.err == nil && l.size+int64(len(l.pending)) > maxLog {
		l.err = l.trim()
	}
	if l.err == nil {
		_, l.err = l.f.WriteAt(l.pending, l.size)
		l.size += int64(len(l.pending))
	}
	l.pending = l.pending[:0]
	if l.closed && l.f != nil {
		l.f.Close()
		l.logs.finish(l.f.Name(), l.size)
	}
}

// trim moves the end of the file up to its head.
func (l *logFile) trim() error {
	tail := make([]byte, logTail)
	if _, err := l.f.ReadAt(tail, l.size-logTail); err != nil {
		return err
	}
	tail = tail[bytes.IndexByte(tail[:maxLine], '\n')+1:]
	l.pending = slices.Concat([]byte(droppedMark), tail, l.pending)
	l.size, l.trimmed = logHead, true
	return l.f.Truncate(logHead)
}
