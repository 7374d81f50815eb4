// Package console is the only reader of the terminal: keys, pastes, line
// editing and questions.
//
// The terminal's mode is set once, and bytes are read only by the call that is
// waiting for them, so no key is ever lost to a reader left behind. A Console
// is for one goroutine at a time.
package console

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// ErrInterrupt reports that the user pressed Esc or Ctrl+C. It counts as
// context.Canceled.
var ErrInterrupt error = interrupt{}

type interrupt struct{}

func (interrupt) Error() string { return "interrupted" }
func (interrupt) Unwrap() error { return context.Canceled }

const (
	pasteModeOn  = "\x1b[?2004h"
	pasteModeOff = "\x1b[?2004l"
	boldOn       = "\x1b[1m"
	boldOff      = "\x1b[22m"
)

// A Console is a terminal that minion has taken over until Close.
type Console struct {
	in, out *os.File
	dumb    bool // it obeys no escape sequences
	tty     *tty
	keys    decoder
	resumed chan os.Signal

	mu    sync.Mutex
	saved *unix.Termios // the mode to restore; nil while the terminal is not taken

	draft     *editor // the next prompt, which is typed during turns too
	typed     time.Time
	watcher   *Watcher
	stopWatch func()
}

// Open takes over the terminal that in reads and out writes.
func Open(in, out *os.File) (*Console, error) {
	t, err := openTTY(in)
	if err != nil {
		return nil, err
	}
	c := &Console{in: in, out: out, tty: t, dumb: os.Getenv("TERM") == "dumb", resumed: make(chan os.Signal, 1)}
	c.keys = decoder{read: t.read, lineMode: c.dumb}
	if err := c.take(); err != nil {
		t.close()
		return nil, fmt.Errorf("cannot set up the terminal: %w", err)
	}
	c.keys.takeTypedAhead()
	c.draft = newEditor()

	// A shell resets the mode of a job that something else has stopped.
	signal.Notify(c.resumed, syscall.SIGCONT)
	go func() {
		for range c.resumed {
			c.mu.Lock()
			if c.saved != nil {
				_ = c.setRaw() // a terminal that is gone fails the next read
			}
			c.mu.Unlock()
		}
	}()
	return c, nil
}

// Close gives the terminal back as it was found.
func (c *Console) Close() {
	c.Unwatch()
	signal.Stop(c.resumed)
	close(c.resumed)
	c.release()
	c.draft.close()
	c.tty.close()
}

func (c *Console) take() (err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	// A job in the background stops here, before it can mistake its shell's
	// mode for the one to restore.
	_ = unix.IoctlSetInt(c.tty.fd, drainOutput, 1)
	saved, err := unix.IoctlGetTermios(c.tty.fd, getTermios)
	if err != nil {
		return err
	}
	c.saved = saved
	return c.setRaw()
}

// setRaw turns off echo, line editing and the signal keys. Output is still
// processed, so that a newline is all that a writer needs.
func (c *Console) setRaw() error {
	raw := *c.saved
	raw.Lflag &^= unix.ECHO | unix.ICANON | unix.ISIG | unix.IEXTEN
	raw.Iflag &^= unix.ICRNL | unix.INLCR | unix.IGNCR | unix.ISTRIP | unix.IXON
	raw.Cc[unix.VMIN], raw.Cc[unix.VTIME] = 1, 0
	if err := unix.IoctlSetTermios(c.tty.fd, setTermios, &raw); err != nil {
		return err
	}
	c.control(pasteModeOn)
	return nil
}

func (c *Console) release() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.saved != nil {
		c.control(pasteModeOff)
		_ = unix.IoctlSetTermios(c.tty.fd, setTermios, c.saved) // fails only once the terminal is gone
		c.saved = nil
	}
}

// Run runs a program, such as an editor, that needs the terminal for itself.
func (c *Console) Run(cmd *exec.Cmd) error {
	cmd.Stdin, cmd.Stdout, cmd.Stderr = c.in, c.out, c.out
	return c.lend(cmd.Run)
}

// lend gives the terminal back while run runs.
func (c *Console) lend(run func() error) error {
	c.release()
	err := run()
	if takeErr := c.take(); err == nil {
		err = takeErr
	}
	return err
}

// suspend stops the job, as Ctrl+Z does in a terminal's usual mode.
func (c *Console) suspend() error {
	return c.lend(func() error {
		resumed := make(chan os.Signal, 1)
		signal.Notify(resumed, syscall.SIGCONT)
		defer signal.Stop(resumed)
		if err := syscall.Kill(0, syscall.SIGTSTP); err != nil {
			return err
		}
		select {
		case <-resumed:
		case <-time.After(500 * time.Millisecond): // with no shell above it, a job is not stopped
		}
		return nil
	})
}

func (c *Console) write(s string) {
	_, _ = io.WriteString(c.out, s) // a terminal that is gone fails the next read
}

// control writes an escape sequence, if the terminal knows any.
func (c *Console) control(s string) {
	if !c.dumb {
		c.write(s)
	}
}

// Size returns the columns and rows of the terminal f, or 80 by 24 if it does not say.
func Size(f *os.File) (columns, rows int) {
	size, err := unix.IoctlGetWinsize(int(f.Fd()), unix.TIOCGWINSZ)
	if err != nil || size.Col == 0 || size.Row == 0 {
		return 80, 24
	}
	return int(size.Col), int(size.Row)
}
