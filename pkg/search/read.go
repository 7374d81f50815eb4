package search

import (
	"bytes"
	"errors"
	"io"
	"syscall"

	"minion/pkg/workspace"
)

const (
	chunkSize = 64 << 10
	maxLine   = 4 << 20 // a longer line is searched in pieces
)

var errBinary = errors.New("binary file")

// A reader reads one file after another through the same buffer.
type reader struct{ buf []byte }

// chunks calls fn with the text of a file, some whole lines at a time, until
// fn returns false. It does not follow a symlink, and returns errBinary for a
// file with a NUL in its first chunk.
func (r *reader) chunks(path string, fn func(lines []byte) bool) error {
	fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_CLOEXEC|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer syscall.Close(fd)
	if r.buf == nil {
		r.buf = make([]byte, chunkSize)
	}
	var src io.Reader = descriptor(fd)
	n, err := io.ReadFull(src, r.buf[:chunkSize])
	if n > 0 && r.buf[0] >= 0xEF { // as every byte order mark starts; decoding is too slow for all files
		src = workspace.Decode(io.MultiReader(bytes.NewReader(bytes.Clone(r.buf[:n])), src))
		n, err = io.ReadFull(src, r.buf[:chunkSize])
	}
	if bytes.IndexByte(r.buf[:n], 0) >= 0 {
		return errBinary
	}
	for err == nil {
		end := bytes.LastIndexByte(r.buf[:n], '\n') + 1
		if end == 0 && n >= maxLine {
			end = n
		}
		if !fn(r.buf[:end]) {
			return nil
		}
		if n = copy(r.buf, r.buf[end:n]); n > len(r.buf)/2 && len(r.buf) < maxLine {
			r.buf = append(r.buf, r.buf...)
		}
		var more int
		more, err = io.ReadFull(src, r.buf[n:min(len(r.buf), n+max(n, chunkSize))])
		n += more
	}
	if !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
		return err
	}
	fn(r.buf[:n])
	return nil
}

// A descriptor is an open file. An os.File would double the system calls
// that a small file takes.
type descriptor int

func (d descriptor) Read(p []byte) (int, error) {
	for {
		switch n, err := syscall.Read(int(d), p); {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			return 0, err
		case n == 0:
			return 0, io.EOF
		default:
			return n, nil
		}
	}
}
