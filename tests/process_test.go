package tests

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"

	"minion/pkg/chat"
	"minion/tests/mock"
)

// A lifeline is a FIFO that a command holds open, so that a test can wait for
// the command to start and to end.
type lifeline struct {
	t    testing.TB
	path string
}

func (u *user) lifeline() lifeline {
	l := lifeline{u.t, u.path("../lifeline")}
	must(u.t, syscall.Mkfifo(l.path, 0o600))
	return l
}

// command returns a command that holds l for longer than any test runs.
func (l lifeline) command() string { return "sleep 900 >" + l.path }

// started waits for the command, and returns what waits for its end.
func (l lifeline) started() (ended func()) {
	f, err := os.Open(l.path)
	must(l.t, err)
	return func() {
		defer f.Close()
		_, err := io.ReadAll(f)
		must(l.t, err)
	}
}

// begin starts cmd, and returns what waits for its result.
func begin(t testing.TB, cmd *exec.Cmd) (wait func() result) {
	var stdout, stderr bytes.Buffer
	if cmd.Stdout == nil {
		cmd.Stdout = &stdout
	}
	if cmd.Stderr == nil {
		cmd.Stderr = &stderr
	}
	must(t, cmd.Start())
	return func() result {
		_ = cmd.Wait()
		return result{t, stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
	}
}

func TestSignalEndsTheCommandAndTheSessionResumes(t *testing.T) {
	t.Parallel()
	for _, sig := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGKILL} {
		t.Run(sig.String(), func(t *testing.T) {
			t.Parallel()
			server, u := serve(t)
			line := u.lifeline()
			server.Add(writeCall("first", "x").And("run_bash", mock.Args("command", line.command())).And("list_dir", "{}"), mock.Say("back"))
			cmd := u.command("--json", "--yolo", "go")
			wait := begin(t, cmd)
			ended := line.started()
			must(t, cmd.Process.Signal(sig))
			if r := wait(); sig != syscall.SIGKILL && r.exits(128+int(sig)).outcome().Status != chat.StatusInterrupted {
				t.Errorf("got %s", r)
			}
			ended()
			u.run("-c", "go on").exits(0)
			results := 0
			for _, m := range server.Wait(2).Messages {
				if m.Role == chat.RoleTool {
					results++
				}
			}
			if keepsCache(t, server.Requests()); results != 3 {
				t.Errorf("the resumed history has %d results for 3 calls", results)
			}
			u.run("undo").exits(0)
			if _, err := os.Stat(u.path("first")); err == nil {
				t.Error("the interrupted turn cannot be undone")
			}
		})
	}
}

func TestPromptSurvivesAKillDuringTheFirstRequest(t *testing.T) {
	t.Parallel()
	server, u := serve(t, mock.Reply{Hold: make(chan struct{})}, mock.Say("back"))
	cmd := u.command("remember this")
	wait := begin(t, cmd)
	server.Wait(1)
	must(t, cmd.Process.Kill())
	wait()
	u.run("-c", "go on").exits(0)
	keepsCache(t, server.Requests())
}

func TestJobsEndWithMinion(t *testing.T) {
	t.Parallel()
	server, u := serve(t)
	line, release := u.lifeline(), make(chan struct{})
	server.Add(bash(line.command()+" &"), mock.Reply{Text: "ok", Hold: release})
	wait := begin(t, u.command("--yolo", "go"))
	ended := line.started()
	mentions(t, server.Wait(2).Last().Text, "still running")
	close(release)
	wait().exits(0)
	ended()
}

func TestClosedStdoutEndsQuietly(t *testing.T) {
	t.Parallel()
	release := make(chan struct{})
	server, u := serve(t, mock.Reply{Text: "ok", Hold: release})
	read, write, err := os.Pipe()
	must(t, err)
	cmd := u.command("--json", "go")
	cmd.Stdout = write
	wait := begin(t, cmd)
	server.Wait(1)
	must(t, errors.Join(read.Close(), write.Close()))
	close(release)
	if r := wait().exits(128 + int(syscall.SIGPIPE)); r.stderr != "" {
		t.Errorf("got %s", r)
	}
}

func TestSilentStdinIsMentionedAndNotDropped(t *testing.T) {
	t.Parallel()
	server, u := serve(t, mock.Say("ok"))
	cmd := u.command("review")
	stdin, err := cmd.StdinPipe()
	must(t, err)
	stderr, err := cmd.StderrPipe()
	must(t, err)
	wait := begin(t, cmd)
	line, _ := bufio.NewReader(stderr).ReadString('\n')
	mentions(t, line, "--no-stdin")
	fmt.Fprint(stdin, "late material")
	stdin.Close()
	wait().exits(0)
	mentions(t, server.Wait(1).Last().Text, "late material")
}

// endless repeats one byte.
type endless byte

func (b endless) Read(p []byte) (int, error) {
	return copy(p, bytes.Repeat([]byte{byte(b)}, len(p))), nil
}

func TestBadStdinIsRefused(t *testing.T) {
	t.Parallel()
	_, u := serve(t)
	for want, stdin := range map[string]io.Reader{"empty": strings.NewReader(" \n"), "binary": endless(0), "too large": endless('a')} {
		cmd := u.command("--json")
		cmd.Stdin = stdin
		mentions(t, finish(t, cmd).exits(2).outcome().Error, "stdin is "+want)
	}
}

func TestManyMinionsShareAHome(t *testing.T) {
	t.Parallel()
	const minions = 32
	server, u := serve(t)
	server.Handle(func(req mock.Request) mock.Reply {
		if name := req.Messages[1].Text; len(req.Messages) == 2 {
			return bash("echo " + name + " > own.txt")
		}
		return mock.Say("done")
	})
	each := func(f func(name string)) {
		var wg sync.WaitGroup
		for i := range minions {
			wg.Go(func() { f(fmt.Sprintf("task%d", i)) })
		}
		wg.Wait()
	}
	each(func(name string) {
		u.write(name+"/own.txt", "old\n")
		if r := u.run("-C", name, "--approval", "medium", name); r.code != 0 || u.read(name+"/own.txt") != name+"\n" {
			t.Errorf("%s: %s", name, r)
		}
	})
	if list := u.run("sessions", "--json", "-n", "100").stdout; strings.Count(list, `"messages":4`) != minions {
		t.Errorf("the sessions are:\n%s", list)
	}
	each(func(name string) {
		if r := u.run("-C", name, "undo"); r.code != 0 || u.read(name+"/own.txt") != "old\n" {
			t.Errorf("undoing %s: %s", name, r)
		}
	})
}

func TestModelCanStopItsOwnJobUnattended(t *testing.T) {
	t.Parallel()
	server, u := serve(t, bash("sleep 900 &"))
	server.Handle(func(req mock.Request) mock.Reply {
		if _, advice, ok := strings.Cut(req.Last().Text, "stop it with: "); ok {
			return bash(strings.FieldsFunc(advice, func(r rune) bool { return r == '\n' || r == ']' })[0])
		}
		return mock.Say("done")
	})
	if results := only[chat.ToolResult](u.run("--json", "--approval", "medium", "go").exits(0).events()); len(results) != 2 || !results[1].OK {
		t.Errorf("got %+v", results)
	}
}

func TestSignalGivesACommandItsExitCode(t *testing.T) {
	t.Parallel()
	_, u := serve(t)
	line := u.lifeline()
	u.write("~/.minion/config.toml", fmt.Sprintf("[mcp.stuck]\ncommand = %q", "sleep 900 3>"+line.path))
	cmd := u.command("mcp", "list")
	wait := begin(t, cmd)
	ended := line.started()
	must(t, cmd.Process.Signal(syscall.SIGTERM))
	omits(t, wait().exits(143).stderr, "context canceled")
	ended()
}
