package console

import (
	"context"
	"errors"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// forever is a wait with no end.
const forever time.Duration = -1

// A tty reads a terminal in a way that can be called off. It uses select,
// since on macOS nothing else works on /dev/tty.
type tty struct {
	fd          int
	wake, waker *os.File // a pipe that ends a wait
	buf         [32 << 10]byte
}

func openTTY(in *os.File) (*tty, error) {
	wake, waker, err := os.Pipe()
	return &tty{fd: int(in.Fd()), wake: wake, waker: waker}, err
}

func (t *tty) close() {
	t.wake.Close()
	t.waker.Close()
}

// read returns the bytes that arrive within wait, which are valid until the
// next call. It returns io.EOF once the terminal is gone.
func (t *tty) read(ctx context.Context, wait time.Duration) ([]byte, error) {
	defer context.AfterFunc(ctx, func() { _, _ = t.waker.Write([]byte{0}) })()
	deadline, wake := time.Now().Add(wait), int(t.wake.Fd())
	for ctx.Err() == nil {
		var timeout *unix.Timeval
		if wait != forever {
			timeout = new(unix.NsecToTimeval(max(time.Until(deadline), 0).Nanoseconds()))
		}
		var ready unix.FdSet
		ready.Set(t.fd)
		ready.Set(wake)
		n, err := unix.Select(max(t.fd, wake)+1, &ready, nil, nil, timeout)
		switch {
		case errors.Is(err, unix.EINTR):
		case err != nil || n == 0:
			return nil, err
		case ready.IsSet(wake):
			_, _ = t.wake.Read(t.buf[:])
		default:
			if n, err = unix.Read(t.fd, t.buf[:]); n > 0 {
				return t.buf[:n], nil
			} else if !errors.Is(err, unix.EINTR) && !errors.Is(err, unix.EAGAIN) {
				return nil, io.EOF
			}
		}
	}
	return nil, ctx.Err()
}
