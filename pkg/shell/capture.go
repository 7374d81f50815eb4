package shell

import (
	"errors"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// maxPipe is the most that a pipe can hold.
const maxPipe = 1 << 20

// A capture reads a command's output into a file and an Output.
type capture struct {
	input *os.File // the end of the pipe that the command writes
	pipe  *os.File
	mask  func(string) string
	read  chan struct{} // closed when the first reader has stopped
	buf   []byte

	mu    sync.Mutex
	lines lineSplitter
	log   *logFile
	out   *Output // nil once the shell has exited
	last  string
}

func newCapture(logs *logs, mask func(string) string) (*capture, error) {
	pipe, input, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	c := &capture{input: input, pipe: pipe, mask: mask, read: make(chan struct{}), buf: make([]byte, 32<<10), log: logs.create()}
	c.out = &Output{log: c.log}
	c.lines.emit = c.add
	return c, nil
}

// begin starts reading, once the command has its own copy of c.input.
func (c *capture) begin() {
	c.input.Close()
	go func() {
		defer close(c.read)
		c.copy()
	}()
}

// copy reads until the pipe ends or its deadline passes.
func (c *capture) copy() {
	for {
		n, err := c.pipe.Read(c.buf)
		if err != nil {
			return
		}
		c.write(c.buf[:n])
	}
}

func (c *capture) write(p []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lines.write(p)
	c.log.flush()
}

func (c *capture) add(line string, ended bool) {
	line = c.mask(strings.Replace(line, gate, "", 1)) // bash quotes a line that it cannot parse
	c.log.add(line, ended)
	if c.out != nil {
		c.out.add(line, ended)
	}
	if line != "" {
		c.last = line
	}
}

// latest returns the start of the line being written, or else of the last one.
func (c *capture) latest() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	line := c.last
	if len(c.lines.line) > 0 {
		line = c.mask(c.lines.text())
	}
	return clip(line, 200)
}

// finish returns the output so far. It does not wait for the pipe to end,
// since a job may hold it open; what comes later goes only to the file.
func (c *capture) finish(job bool) *Output {
	_ = c.pipe.SetReadDeadline(time.Now()) // pipes support deadlines
	<-c.read
	_ = c.pipe.SetReadDeadline(time.Time{})
	open := c.drain()
	c.lines.flush()
	out := c.out
	out.endRun()
	c.out = nil
	if job && open {
		out.JobLog = c.log.save()
	}
	if !open {
		c.close()
		return out
	}
	go func() {
		c.copy()
		c.close()
	}()
	return out
}

// drain reads what is in the pipe now, and reports whether it still has a writer.
func (c *capture) drain() (open bool) {
	raw, err := c.pipe.SyscallConn()
	if err != nil {
		return false
	}
	_ = raw.Read(func(fd uintptr) bool { // fails only once the pipe is closed
		open = true
		for left := maxPipe; left > 0; {
			n, err := unix.Read(int(fd), c.buf)
			if n <= 0 && !errors.Is(err, unix.EINTR) {
				open = err != nil
				break
			}
			c.write(c.buf[:max(n, 0)])
			left -= n
		}
		return true
	})
	return open
}

func (c *capture) close() {
	c.pipe.Close()
	c.lines.flush()
	c.log.close()
}
