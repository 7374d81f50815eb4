package app

import (
	"context"
	"errors"
	"syscall"

	"minion/pkg/agent"
	"minion/pkg/backend"
	"minion/pkg/chat"
)

// A UsageError is a fault in the flags, the settings or the input.
type UsageError struct{ Err error }

func (e UsageError) Error() string { return e.Err.Error() }
func (e UsageError) Unwrap() error { return e.Err }

// A Signal is the cause with which to cancel a turn when minion gets one.
// A turn that is cancelled in any other way counts as SIGINT.
type Signal syscall.Signal

func (s Signal) Error() string { return "stopped by a signal: " + syscall.Signal(s).String() }

var (
	errStopped     = errors.New("interrupted")
	errDenied      = errors.New("an action needed approval and nobody could be asked")
	errCheckFailed = errors.New("the check still fails")
)

// Outcome returns the status and the exit code that err stands for.
func Outcome(err error) chat.Outcome {
	if err == nil {
		return chat.Outcome{Status: chat.StatusOK, Files: []string{}}
	}
	o := chat.Outcome{Status: chat.StatusError, ExitCode: 1, Error: err.Error(), Files: []string{}}
	if sig, ok := errors.AsType[Signal](err); ok {
		o.Status, o.ExitCode = chat.StatusInterrupted, 128+int(sig)
		return o
	}
	switch {
	case errors.Is(err, errStopped), errors.Is(err, context.Canceled):
		o.Status, o.ExitCode, o.Error = chat.StatusInterrupted, 128+int(syscall.SIGINT), errStopped.Error()
	case errors.As(err, new(UsageError)), errors.As(err, new(*backend.ModelChoiceError)), errors.Is(err, backend.ErrBadURL):
		o.Status, o.ExitCode = chat.StatusUsage, 2
	case errors.Is(err, errDenied):
		o.Status, o.ExitCode = chat.StatusDenied, 3
	case errors.Is(err, agent.ErrLimit):
		o.Status, o.ExitCode = chat.StatusLimit, 4
	case errors.Is(err, errCheckFailed):
		o.Status, o.ExitCode = chat.StatusCheckFailed, 5
	}
	return o
}
