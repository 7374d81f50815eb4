package shell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A session is a command's shell and all that it started, known by the
// shell's process id. Its process group would miss those, such as timeout,
// that make a group of their own.
type session int

// members returns the session's living processes.
func (s session) members() []int {
	return slices.DeleteFunc(processes(), func(pid int) bool {
		sid, err := unix.Getsid(pid)
		return err != nil || sid != int(s) || isZombie(pid)
	})
}

// signal sends sig to the session, and reports whether anything in it lives.
func (s session) signal(sig syscall.Signal) bool {
	members := s.members()
	// A process may end at any moment, so errors mean nothing here.
	_ = unix.Kill(-int(s), sig)
	for _, pid := range members {
		if group, err := unix.Getpgid(pid); err == nil && group != int(s) {
			_ = unix.Kill(-group, sig)
		}
	}
	return len(members) > 0
}

const (
	endPoll  = 3 * time.Millisecond
	killWait = 20 * time.Millisecond // a process stuck in the kernel is not waited for
)

// outlasts reports whether the session still lives after d, or when ctx is done.
func (s session) outlasts(ctx context.Context, d time.Duration) bool {
	for deadline := time.Now().Add(d); len(s.members()) > 0; time.Sleep(endPoll) {
		if ctx.Err() != nil || time.Now().After(deadline) {
			return true
		}
	}
	return false
}

// end asks the sessions to end, and kills what is left after grace or when ctx is done.
func end(ctx context.Context, grace time.Duration, sessions ...session) {
	signal := func(sig syscall.Signal) (alive bool) {
		for _, s := range sessions {
			alive = s.signal(sig) || alive
		}
		return alive
	}
	deadline := time.Now().Add(grace)
	alive := signal(unix.SIGTERM)
	for ; alive && ctx.Err() == nil && time.Now().Before(deadline); alive = signal(0) {
		time.Sleep(endPoll)
	}
	deadline = time.Now().Add(killWait)
	for signal(unix.SIGKILL) && time.Now().Before(deadline) {
		time.Sleep(endPoll)
	}
}

// watchdog reads lists of sessions, and kills the last when its input ends,
// as it does however this program dies.
const watchdog = `while read -r line; do ids=$line; done
for id in $ids; do kill -s KILL -- "-$id"; pkill -KILL -s "$id"; done`

// gate holds a script until the watchdog has been told of its shell, and ends
// the shell if this program dies first. It adds no line, so that bash's
// messages keep their numbers.
const gate = `read -u 3 _ || exit; exec 3<&-; `

const (
	closeGrace = 200 * time.Millisecond
	// sweepInterval is how soon a finished job is forgotten, which must be
	// before its id can go to a stranger.
	sweepInterval = 500 * time.Millisecond
)

// jobs holds the sessions of the commands and jobs that are running.
type jobs struct {
	mu       sync.Mutex
	sessions []session
	closed   bool
	sweeping bool
	watchdog *exec.Cmd
	report   io.WriteCloser // the watchdog's input
}

// IsJob reports whether one of r's commands started the process or process group.
func (r *Runner) IsJob(pid int) bool {
	r.jobs.mu.Lock()
	defer r.jobs.mu.Unlock()
	sid, err := unix.Getsid(pid)
	return slices.Contains(r.jobs.sessions, session(pid)) || err == nil && slices.Contains(r.jobs.sessions, session(sid))
}

// add runs cmd by calling start, and follows its session. The script of cmd
// must begin with gate, which add opens once the watchdog has been told.
func (j *jobs) add(cmd *exec.Cmd, start func() error) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.closed {
		return errors.New("minion is shutting down")
	}
	if err := j.startWatchdog(); err != nil {
		return err
	}
	held, release, err := os.Pipe()
	if err != nil {
		return err
	}
	defer held.Close()
	defer release.Close()
	cmd.ExtraFiles = []*os.File{held}
	if err := start(); err != nil {
		return err
	}
	j.set(append(j.sessions, session(cmd.Process.Pid)))
	fmt.Fprintln(release)
	return nil
}

func (j *jobs) startWatchdog() error {
	if j.watchdog != nil {
		return nil
	}
	cmd := exec.Command("/bin/sh", "-c", watchdog)
	cmd.Dir, cmd.Env = "/", []string{"PATH=/usr/bin:/bin:/run/current-system/sw/bin"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	report, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	j.watchdog, j.report = cmd, report
	return nil
}

func (j *jobs) remove(s session) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.set(slices.DeleteFunc(j.sessions, func(t session) bool { return t == s }))
}

func (j *jobs) sweep() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.sweeping = false
	j.set(slices.DeleteFunc(j.sessions, func(s session) bool { return len(s.members()) == 0 }))
}

func (j *jobs) set(sessions []session) {
	j.sessions = sessions
	fmt.Fprintln(j.report, strings.Trim(fmt.Sprint(sessions), "[]"))
	if len(sessions) > 0 && !j.sweeping {
		j.sweeping = true
		time.AfterFunc(sweepInterval, j.sweep)
	}
}

func (j *jobs) close() {
	j.mu.Lock()
	defer j.mu.Unlock()
	if !j.closed && j.watchdog != nil {
		end(context.Background(), closeGrace, j.sessions...)
		j.set(nil)
		j.report.Close()
		_ = j.watchdog.Wait() // it has nothing to report
	}
	j.closed = true
}
