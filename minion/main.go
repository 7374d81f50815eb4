// Minion is a terminal coding agent for people who host their own models.
//
// With no arguments it is a REPL. Given a task, as an argument, in a file or
// on a pipe, it works on that and prints the answer. See minion --help.
package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"
	"time"

	"golang.org/x/term"

	"minion/pkg/app"
)

// version is set by the linker.
var version string

func main() {
	ctx, stop := context.WithCancelCause(context.Background())
	watchSignals(stop)
	r := &run{stdout: &output{file: os.Stdout, stop: stop}, stderr: &output{file: os.Stderr, stop: stop}}
	os.Exit(r.main(ctx, os.Args[1:]))
}

// shutdownLimit is how long minion may take to leave after a signal.
const shutdownLimit = 5 * time.Second

// watchSignals calls stop when minion is told to end, so that it can end its
// commands and report first.
func watchSignals(stop context.CancelCauseFunc) {
	// Caught, SIGPIPE becomes a write error. Ignored, commands would inherit that.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	mode, _ := term.GetState(syscall.Stdin) // nil if it is no terminal
	go func() {
		cause := app.Signal((<-signals).(syscall.Signal))
		stop(cause)
		time.Sleep(shutdownLimit)
		if mode != nil {
			_ = term.Restore(syscall.Stdin, mode) // it may be gone
		}
		os.Exit(app.Outcome(cause).ExitCode)
	}()
}

// An output is stdout or stderr. When nobody reads it any more, the run stops.
type output struct {
	file *os.File
	stop context.CancelCauseFunc
	err  error // of the first write that failed
}

func (o *output) Write(p []byte) (int, error) {
	n, err := o.file.Write(p)
	if err != nil && o.err == nil {
		if o.err = err; errors.Is(err, syscall.EPIPE) {
			o.err = app.Signal(syscall.SIGPIPE)
		}
		o.stop(o.err)
	}
	return n, err
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// buildVersion returns the linker's version, or else the one that go recorded.
func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}
