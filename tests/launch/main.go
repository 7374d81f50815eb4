//go:build bench || eval

// Launch runs a command for the benchmarks and reports what it cost.
//
//	launch ADDRESS WRITABLE COMMAND [ARG...]
//
// It listens on ADDRESS and sends the listener over the Unix socket at
// descriptor 3, so that its parent can serve a command whose network namespace
// has no way out. On a byte in return it runs the command, which may write
// only in the folders of the list WRITABLE, and sends the cost as JSON.
//
// It is a program of its own because a child's peak memory counts that of the
// process that started it, and this one is small.
package main

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	"github.com/landlock-lsm/go-landlock/landlock"
)

const parentFD = 3

func main() {
	if err := launch(os.Args[1], filepath.SplitList(os.Args[2]), os.Args[3:]); err != nil {
		fmt.Fprintln(os.Stderr, "launch:", err)
		os.Exit(1)
	}
}

func launch(address string, writable, command []string) error {
	syscall.CloseOnExec(parentFD)
	parent := os.NewFile(parentFD, "parent")
	if err := sendListener(address); err != nil {
		return err
	}
	err := landlock.V3.BestEffort().RestrictPaths(
		landlock.RODirs("/"), landlock.RWDirs("/dev"), landlock.RWDirs(writable...).WithRefer())
	if err != nil {
		return err
	}
	if _, err := parent.Read(make([]byte, 1)); err != nil {
		return err
	}

	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	start := time.Now()
	if err := cmd.Run(); cmd.ProcessState == nil {
		return err
	}
	state := cmd.ProcessState
	peak := state.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS != "darwin" {
		peak <<= 10 // from KiB
	}
	return json.NewEncoder(parent).Encode(map[string]any{
		"Start": start, "CPU": state.UserTime() + state.SystemTime(), "Peak": peak, "Code": state.ExitCode(),
	})
}

func sendListener(address string) error {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	defer listener.Close()
	file, err := listener.(*net.TCPListener).File()
	if err != nil {
		return err
	}
	defer file.Close()
	return syscall.Sendmsg(parentFD, []byte{0}, syscall.UnixRights(int(file.Fd())), nil, 0)
}
