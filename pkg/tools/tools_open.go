package tools

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"
	"time"

	"minion/pkg/workspace"
)

// maxLoad is the size of the largest file that is held in memory whole.
const maxLoad = 16 << 20

// open opens t for reading if it is a regular file. Opening anything else
// could block, or act on a device.
func (t target) open() (*os.File, fs.FileInfo, error) {
	info, err := os.Stat(t.path)
	if err != nil {
		return nil, nil, t.failed(err)
	}
	if info.IsDir() {
		return nil, nil, fmt.Errorf("%s is a folder%s. Name a file", t.name, glimpse(t.path))
	}
	if !info.Mode().IsRegular() {
		return nil, nil, fmt.Errorf("%s is a %s, not a regular file", t.name, fileKind(info.Mode()))
	}
	f, err := os.OpenFile(t.path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, t.failed(err)
	}
	// Some files of the kernel wait for events. Only those take a deadline.
	_ = f.SetReadDeadline(time.Now().Add(time.Second))
	return f, info, nil
}

// load returns the whole of t. The content of a file that exists is never nil.
func (t target) load() ([]byte, fs.FileInfo, error) {
	f, info, err := t.open()
	if err != nil {
		return nil, nil, err
	}
	defer f.Close()
	var content []byte
	if info.Size() <= maxLoad {
		content, err = io.ReadAll(io.LimitReader(f, maxLoad+1)) // it may be growing
	}
	if info.Size() > maxLoad || len(content) > maxLoad {
		return nil, info, fmt.Errorf("%s is %w (%s; the limit is %s). Use run_bash",
			t.name, workspace.ErrTooLarge, byteSize(info.Size()), byteSize(maxLoad))
	}
	return content, info, t.failed(err)
}

// failed restates an error of the system under t's short name.
func (t target) failed(err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("%s: %w", t.name, e.Err)
	}
	return err
}

func fileKind(mode fs.FileMode) string {
	switch {
	case mode&fs.ModeNamedPipe != 0:
		return "FIFO"
	case mode&fs.ModeSocket != 0:
		return "socket"
	}
	return "device"
}
