package tests

import (
	"io"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"minion/tests/mock"
)

// waits are the ways in which a turn can be stuck, with what shows meanwhile.
var waits = []struct {
	name  string
	reply mock.Reply
	shows string
}{
	{"a silent server", mock.Reply{Hold: make(chan struct{})}, "waiting · "},
	{"a stalled stream", mock.Reply{Text: "half an ans", Pause: make(chan struct{})}, "half an ans"},
	{"a command", mock.Call("run_bash", `{"command":"echo $((6*7)); sleep 600"}`), "s · 42"},
	{"a retry", mock.Reply{Status: 429, Body: "{}", Header: http.Header{"Retry-After": {"50"}}}, "retrying in"},
}

func TestEscAndCtrlCStopAnyTurn(t *testing.T) {
	for _, wait := range waits {
		for name, key := range map[string]string{"Esc": keyEsc, "Ctrl+C": ctrlC} {
			t.Run(name+" during "+wait.name, func(t *testing.T) {
				server := echoServer(t, wait.reply)
				p := newUser(t, server.URL).repl("--approval", "high").enter("go")
				server.Wait(1)
				p.see(wait.shows).press(key).see("interrupted").ready().do("debug").see("reply 2")
				wantInPrompt(t, server, 2, "go", "\ndebug")
			})
		}
	}
}

// BenchmarkStop measures from the key to the next prompt.
func BenchmarkStop(b *testing.B) {
	for _, wait := range waits {
		for name, key := range map[string]string{"Esc": keyEsc, "Ctrl+C": ctrlC} {
			b.Run(name+" during "+wait.name, func(b *testing.B) {
				var stopping time.Duration
				for b.Loop() {
					server := mock.New(b, wait.reply)
					p := newUser(b, server.URL).repl("--approval", "high").enter("go").see(wait.shows)
					start := time.Now()
					p.press(key).ready()
					stopping += time.Since(start)
					p.press(ctrlD).exits(0)
				}
				b.ReportMetric(float64(stopping)/float64(b.N), "ns/op")
			})
		}
	}
}

func TestALineTypedDuringATurnSteersIt(t *testing.T) {
	release := make(chan struct{})
	first := mock.Call("list_dir", `{"path":"."}`)
	first.Hold = release
	server := echoServer(t, first)
	p := newUser(t, server.URL).repl().enter("go")
	server.Wait(1)
	p.press(keyUp + "\x15").enter("use tabs").see("1 queued").enter("/usage").see("2 queued").press("half").endsIn("> half")
	close(release)
	p.see("> use tabs\n", "reply 2", "output tokens").endsIn("\n> half")
	wantPrompt(t, server, 2, "use tabs")
}

func TestALineThatComesTooLateToSteerIsTheNextPrompt(t *testing.T) {
	release := make(chan struct{})
	server := echoServer(t, mock.Reply{Text: "done", Hold: release}, mock.Reply{Hold: make(chan struct{})})
	p := newUser(t, server.URL).repl().enter("go")
	server.Wait(1)
	p.enter("next").see("1 queued: next")
	close(release)
	wantPrompt(t, server, 2, "next")
	p.enter("kept").see("1 queued: kept").press(keyEsc).see("interrupted").endsIn("\n> kept")
}

func TestOnlyATypedAnswerApproves(t *testing.T) {
	release := make(chan struct{})
	write := mock.Call("write_file", `{"path":"a.txt","content":"new line\n"}`)
	held := write
	held.Hold = release
	server := echoServer(t, held, write, write)
	u := newUser(t, server.URL)
	p := u.repl().enter("go")
	server.Wait(1)
	p.enter("y").see("1 queued")
	close(release)
	p.see("+new line", "medium risk").endsIn("[y/n/a]")
	p.press(bracketed("y") + "\r").see("a paste is no answer").enter("n not yet")
	wantInPrompt(t, server, 2, "denied by the user: not yet")

	p.see("\n> y\n").endsIn("[y/n/a]").press(keyEsc).see("interrupted").ready()
	if _, err := os.Stat(u.path("a.txt")); err == nil {
		t.Fatal("the file was written without a yes")
	}
	p.enter("again").endsIn("[y/n/a]").enter("y").see("changed a.txt").ready()
	p.do("/diff").see("+++ ").do("/undo").see("undid")
	if _, err := os.Stat(u.path("a.txt")); err == nil {
		t.Error("/undo left the file")
	}
	if p.do("/redo"); u.read("a.txt") != "new line\n" {
		t.Errorf("/redo gave %q", u.read("a.txt"))
	}
}

func TestAPipedTaskAsksOnTheTerminal(t *testing.T) {
	release := make(chan struct{})
	write := mock.Call("write_file", `{"path":"a.txt","content":"a"}`)
	write.Hold = release
	server := echoServer(t, write)
	u := newUser(t, server.URL)
	var stdout strings.Builder
	cmd := u.command()
	cmd.Stdin, cmd.Stdout = strings.NewReader("write it\ny\ny\n"), &stdout
	p := u.inPane(cmd)
	server.Wait(1)
	p.press("y\r").see("y") // typed before the question
	close(release)
	p.endsIn("[y/n/a]").enter("n why").exits(0).restored()
	if wantInPrompt(t, server, 2, "denied by the user: why"); stdout.String() != "reply 2\n" {
		t.Errorf("stdout has %q", &stdout)
	}
}

func TestREPLShowsControlSequencesInsteadOfSendingThem(t *testing.T) {
	call := mock.Call("run_bash", mock.Args("command", "touch a\x1b[2K\rls \u202e"))
	call.Text, call.Chunk = "see \x1b]0;title\a", 1
	server := echoServer(t, call)
	p := newUser(t, server.URL).repl("--verbose").enter("go").see("see ^[]0;title^G", "$ touch a^[[2K^Mls <U+202E>")
	if p.endsIn("]").enter("n").ready(); p.screen.Unknown() != nil {
		t.Errorf("the terminal was sent %q", p.screen.Unknown())
	}
}

func TestTheTerminalIsRestoredOnEveryWayOut(t *testing.T) {
	signal := func(sig syscall.Signal) func(*pane) {
		return func(p *pane) { must(p.t, p.cmd.Process.Signal(sig)) }
	}
	for name, tc := range map[string]struct {
		leave func(*pane)
		code  int
	}{
		"Ctrl+D":                {func(p *pane) { p.press(ctrlC).see("Ctrl+D or").ready().press(ctrlD) }, 0},
		"/exit":                 {func(p *pane) { p.enter("/exit") }, 0},
		"exit":                  {func(p *pane) { p.enter("exit") }, 0},
		"SIGTERM":               {signal(syscall.SIGTERM), 143},
		"SIGINT":                {signal(syscall.SIGINT), 130},
		"SIGTERM at a question": {func(p *pane) { signal(syscall.SIGTERM)(p.enter("go").endsIn("[y/n/a]")) }, 143},
	} {
		t.Run(name, func(t *testing.T) {
			server := echoServer(t, mock.Say("hello"), mock.Call("write_file", `{"path":"a","content":""}`))
			p := newUser(t, server.URL).repl().do("hi")
			tc.leave(p)
			p.exits(tc.code).see("minion --resume 2").restored()
		})
	}
}

func TestADroppedConnectionSavesAndEndsTheCommands(t *testing.T) {
	server := echoServer(t, mock.Call("run_bash", `{"command":"sleep 600 >alive"}`))
	u := newUser(t, server.URL)
	must(t, syscall.Mkfifo(u.path("alive"), 0o600))
	p := u.repl("--yolo").enter("start the job")
	alive, err := os.Open(u.path("alive"))
	must(t, err)
	defer alive.Close()

	must(t, p.keyboard.Close())
	_, err = io.ReadAll(alive) // ends with the command
	must(t, err)
	_ = p.cmd.Wait() // by the signal or by the end of input, whichever came first
	u.repl("-c").see("> start the job").do("go on")
	wantInPrompt(t, server, 2, "start the job", "go on")
}

func TestCtrlZSuspendsAndKeepsTheDraft(t *testing.T) {
	need(t, "bash")
	release := make(chan struct{})
	server := echoServer(t, mock.Reply{Text: "finished", Hold: release})
	u := newUser(t, server.URL)
	u.setenv("PS1=$ ", "MINION="+u.program)
	p := u.inPane(u.commandContext(t.Context(), "bash", "--norc", "--noediting", "-i")).endsIn("$").enter(`"$MINION"`).ready()
	p.press("draft").endsIn("> draft").press(ctrlZ).see("Stopped").endsIn("$").restored()
	p.enter("fg").endsIn("\n> draft").press("\r")
	wantPrompt(t, server, 1, "draft")

	p.press(ctrlZ).endsIn("\n$").restored()
	p.enter("fg").until("the spinner", func(screen string) bool {
		return strings.Contains(screen[strings.LastIndex(screen, "$ fg"):], "waiting")
	})
	close(release)
	p.see("finished").ready().do("more").see("reply 2").press(ctrlD).endsIn("\n$").restored()
}
