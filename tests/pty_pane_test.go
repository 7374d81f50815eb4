package tests

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"minion/tests/mock"
	"minion/tests/vt"
)

// Keys, as terminals send them.
const (
	keyEsc, keyUp, keyLeft, keyDelete = "\x1b", "\x1b[A", "\x1b[D", "\x1b[3~"
	ctrlC, ctrlD, ctrlR, ctrlZ        = "\x03", "\x04", "\x12", "\x1a"
)

func bracketed(text string) string { return "\x1b[200~" + text + "\x1b[201~" }

// A pane is a terminal in which a user runs a program.
type pane struct {
	t             testing.TB
	cmd           *exec.Cmd
	keyboard, tty *os.File
	mode          term.State // as it was before the program ran
	screen        *vt.Screen
	changed       chan struct{}

	mu  sync.Mutex
	raw strings.Builder
}

// repl starts minion in a terminal of 100 columns, and waits for its prompt.
func (u *user) repl(args ...string) *pane {
	u.t.Helper()
	return u.inPane(u.command(args...)).ready()
}

// inPane starts cmd with a terminal of its own for the streams that it lacks.
func (u *user) inPane(cmd *exec.Cmd) *pane {
	u.t.Helper()
	master, tty, err := pty.Open()
	if err != nil {
		u.t.Skip("no pty:", err)
	}
	// Close must be able to end a read, or the line would never hang up.
	fd, err := unix.FcntlInt(master.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	must(u.t, err)
	must(u.t, master.Close())
	must(u.t, unix.SetNonblock(fd, true))
	p := &pane{t: u.t, cmd: cmd, keyboard: os.NewFile(uintptr(fd), "pty"), tty: tty, screen: vt.New(100, 40), changed: make(chan struct{}, 1)}
	p.resize(100)
	p.mode = p.currentMode()

	if cmd.Stdin == nil {
		cmd.Stdin = tty
	}
	if cmd.Stdout == nil {
		cmd.Stdout = tty
	}
	cmd.Stderr, cmd.Env = tty, append([]string{"TERM=xterm"}, cmd.Env...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true, Ctty: 2}
	must(u.t, cmd.Start())
	go func() { _, _ = io.Copy(p, p.keyboard) }() // it ends with the terminal
	u.t.Cleanup(func() {
		p.keyboard.Close()
		tty.Close()
		_ = cmd.Wait() // the end of the test has killed it
	})
	return p
}

// Write takes what the program prints.
func (p *pane) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.raw.Write(data)
	n, err := p.screen.Write(data)
	select {
	case p.changed <- struct{}{}:
	default:
	}
	return n, err
}

// output returns all the bytes that the terminal has been sent.
func (p *pane) output() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.raw.String()
}

func (p *pane) resize(columns int) {
	p.screen.Resize(columns)
	must(p.t, pty.Setsize(p.tty, &pty.Winsize{Cols: uint16(columns), Rows: 40}))
}

func (p *pane) currentMode() term.State {
	mode, err := term.GetState(int(p.tty.Fd()))
	must(p.t, err)
	return *mode
}

func (p *pane) press(keys string) *pane {
	p.t.Helper()
	_, err := io.WriteString(p.keyboard, keys)
	must(p.t, err)
	return p
}

// until waits for the screen to satisfy ok.
func (p *pane) until(what string, ok func(screen string) bool) *pane {
	p.t.Helper()
	for timeout := time.After(mock.Patience); !ok(p.screen.String()); {
		select {
		case <-p.changed:
		case <-timeout:
			p.t.Fatalf("waited for %s, but the screen shows:\n%s", what, p.screen)
		}
	}
	return p
}

// see waits until the screen or the scrollback shows each text.
func (p *pane) see(texts ...string) *pane {
	p.t.Helper()
	for _, text := range texts {
		p.until(fmt.Sprintf("%q", text), func(screen string) bool { return strings.Contains(screen, text) })
	}
	return p
}

// endsIn waits until text is the last thing on the screen.
func (p *pane) endsIn(text string) *pane {
	p.t.Helper()
	return p.until(fmt.Sprintf("%q at the end", text), func(screen string) bool { return strings.HasSuffix(screen, text) })
}

// ready waits for an empty prompt.
func (p *pane) ready() *pane {
	p.t.Helper()
	return p.endsIn("\n>")
}

// enter types a line, and presses Enter once it shows.
func (p *pane) enter(line string) *pane {
	p.t.Helper()
	return p.press(line).endsIn(" " + line).press("\r")
}

// do enters a line, and waits for the next prompt.
func (p *pane) do(line string) *pane {
	p.t.Helper()
	return p.enter(line).ready()
}

// exits waits for the program to end with the given code.
func (p *pane) exits(code int) *pane {
	p.t.Helper()
	timer := time.AfterFunc(mock.Patience, func() { _ = p.cmd.Process.Kill() })
	defer timer.Stop()
	if err := p.cmd.Wait(); p.cmd.ProcessState.ExitCode() != code {
		p.t.Fatalf("want exit %d, got %v with:\n%s", code, err, p.screen)
	}
	return p
}

// restored checks that the terminal is as the program found it.
func (p *pane) restored() {
	p.t.Helper()
	p.until("paste marks to be turned off", func(string) bool {
		return strings.LastIndex(p.output(), "\x1b[?2004l") >= strings.LastIndex(p.output(), "\x1b[?2004h")
	})
	if mode := p.currentMode(); mode != p.mode {
		p.t.Errorf("the terminal's mode was %+v, and is left %+v", p.mode, mode)
	}
}

// echoServer answers every request with its number.
func echoServer(t *testing.T, replies ...mock.Reply) *mock.Server {
	t.Parallel()
	server := mock.New(t, replies...)
	server.Handle(func(r mock.Request) mock.Reply { return mock.Say(fmt.Sprintf("reply %d", r.Number)) })
	return server
}

// wantPrompt checks the newest message of the nth request.
func wantPrompt(t *testing.T, server *mock.Server, n int, want string) {
	t.Helper()
	if got := server.Wait(n).Last().Text; got != want {
		t.Errorf("request %d ends in %.200q, want %.200q", n, got, want)
	}
}

// wantInPrompt checks that the nth request holds each text.
func wantInPrompt(t *testing.T, server *mock.Server, n int, texts ...string) {
	t.Helper()
	var all string
	for _, m := range server.Wait(n).Messages {
		all += m.Text + "\n"
	}
	for _, text := range texts {
		if !strings.Contains(all, text) {
			t.Errorf("request %d lacks %q:\n%s", n, text, all)
		}
	}
}
