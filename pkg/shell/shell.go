// Package shell runs a bash command so that it cannot hang or flood its
// caller, and holds it to its risk with the sandbox.
//
// A command has no terminal and no input. The call returns when the shell
// exits; what the command left running is a job, which ends with the Runner.
// A process that starts a session of its own, as a daemon does, is not followed.
package shell

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"minion/pkg/chat"
	"minion/pkg/sandbox"
	"minion/pkg/secret"
	"minion/pkg/workspace"
)

// MaxScript is the size of the longest command, a little under Linux's limit on one argument.
const MaxScript = 128_000

// Options configure a Runner.
type Options struct {
	Workspace *workspace.Workspace
	Scratch   string   // a folder for saved output and TMPDIR, made on demand; the caller removes it
	Inputs    string   // a folder that commands can read even if it lies in a private one
	HideEnv   []string // names of variables that commands do not get
	Secrets   []string // values that commands do not get, and that are masked in their output
	Private   []string // paths that sandboxed commands cannot read, beside the usual credentials
	Writable  []string // further paths that medium commands can write
	Network   bool     // medium commands can use the network
}

// A Runner runs commands in one workspace. It is safe for concurrent use.
type Runner struct {
	o       Options
	mask    func(string) string
	gitDirs func() []string
	caches  func() []cache
	logs    logs
	jobs    jobs
}

// New returns a Runner. It does nothing until it is used.
func New(o Options) *Runner {
	r := &Runner{o: o, logs: logs{dir: o.Scratch}, mask: func(s string) string { return s }}
	if len(o.Secrets) > 0 {
		r.mask = secret.Masker(o.Secrets)
	}
	// These are found once, so that no command can widen the next one's sandbox.
	r.gitDirs = sync.OnceValue(func() []string { return linkedGitDirs(o.Workspace.Root) })
	r.caches = sync.OnceValue(func() []cache { return findCaches(o.Workspace.Home) })
	return r
}

// A Command is a script and the terms on which it runs.
type Command struct {
	Script  string
	Env     []string          // further NAME=value pairs
	Timeout time.Duration     // 0 for none
	Risk    chat.Risk         // High runs outside the sandbox, as does everything on a system without one
	Plain   bool              // see chat.Grant
	Output  func(line string) // is given the latest line now and then, on Run's goroutine; may be nil
}

// A Result says how a command ended.
type Result struct {
	Code        int // the exit status; 128 plus the number of a signal
	TimedOut    bool
	Interrupted bool
	Job         int    // the process group of what is still running, or 0
	Blocked     string // the sandbox's rule, if it seems to have stopped the command
	Output      *Output
}

// Close ends all commands and jobs.
func (r *Runner) Close() { r.jobs.close() }

// Run runs c. A command that fails, times out or is interrupted by ctx has a
// Result; an error means that it did not start.
func (r *Runner) Run(ctx context.Context, c Command) (*Result, error) {
	if err := errors.Join(ctx.Err(), Check(c.Script)); err != nil {
		return nil, err
	}
	if available, _ := sandbox.Status(); !available {
		c.Risk = chat.High
	}
	if err := os.MkdirAll(r.tempDir(), 0o700); err != nil {
		return nil, err
	}
	out, err := newCapture(&r.logs, r.mask)
	if err != nil {
		return nil, err
	}
	cmd, err := r.start(c, out.input)
	out.begin()
	if err != nil {
		out.finish(false)
		return nil, err
	}
	id := session(cmd.Process.Pid)
	res := wait(ctx, cmd, c, out)
	if !res.TimedOut && !res.Interrupted && id.outlasts(ctx, jobAfter) {
		res.Job = int(id)
	} else {
		r.jobs.remove(id)
	}
	res.Output = out.finish(res.Job != 0)
	if blocked(c.Risk, r.o.Network, res) {
		res.Blocked = r.rule(c.Risk)
	}
	return res, nil
}

// Check reports why script cannot be run, if it cannot.
func Check(script string) error {
	switch {
	case strings.TrimSpace(script) == "":
		return errors.New("the command is empty")
	case len(script) > MaxScript:
		return fmt.Errorf("the command is over %d bytes; write it to a file and run that", MaxScript)
	case strings.ContainsRune(script, 0):
		return errors.New(`the command holds a NUL byte; use printf '\0' to make one`)
	}
	return nil
}

func (r *Runner) tempDir() string { return r.o.Scratch + "/tmp" }

// start starts the shell in a session of its own, which has no terminal.
func (r *Runner) start(c Command, output *os.File) (*exec.Cmd, error) {
	cmd := exec.Command("bash", "-c", "--", gate+c.Script)
	if cmd.Err != nil {
		return nil, fmt.Errorf("commands need bash; install it: %w", cmd.Err)
	}
	if _, err := os.Stat(r.o.Workspace.Dir); err != nil {
		return nil, fmt.Errorf("the working folder is gone: %w", err)
	}
	cmd.Dir, cmd.Env = r.o.Workspace.Dir, r.environ(c)
	cmd.Stdout, cmd.Stderr = output, output
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	start := cmd.Start
	if c.Risk != chat.High {
		policy := r.policy(c.Risk)
		policy.Loose = c.Plain
		start = func() error { return policy.Start(cmd) }
	}
	return cmd, r.jobs.add(cmd, start)
}

const (
	progressInterval = 100 * time.Millisecond
	jobAfter         = 100 * time.Millisecond // what ends sooner, as the tee in "> >(tee log)" does, is no job
	timeoutGrace     = time.Second            // from TERM to KILL
	interruptGrace   = 25 * time.Millisecond  // likewise; a person is waiting
)

// wait returns when the shell has exited, or has been ended with all that it started.
func wait(ctx context.Context, cmd *exec.Cmd, c Command, out *capture) *Result {
	exited := make(chan int, 1)
	go func() {
		_ = cmd.Wait() // the status says it all
		exited <- exitCode(cmd.ProcessState)
	}()
	var timeout <-chan time.Time
	if c.Timeout > 0 {
		timeout = time.After(c.Timeout)
	}
	tick := time.Tick(progressInterval)
	id, shown := session(cmd.Process.Pid), ""
	for {
		select {
		case code := <-exited:
			return &Result{Code: code}
		case <-timeout:
			end(ctx, timeoutGrace, id)
			return &Result{Code: 124, TimedOut: true}
		case <-ctx.Done():
			end(context.Background(), interruptGrace, id)
			return &Result{Code: 130, Interrupted: true}
		case <-tick:
			if line := out.latest(); c.Output != nil && line != shown {
				shown = line
				c.Output(line)
			}
		}
	}
}

func exitCode(state *os.ProcessState) int {
	if state == nil {
		return -1
	}
	if status := state.Sys().(syscall.WaitStatus); status.Signaled() {
		return 128 + int(status.Signal())
	}
	return state.ExitCode()
}
