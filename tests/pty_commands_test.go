package tests

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"testing"

	"minion/pkg/chat"
	"minion/tests/mock"
)

func TestREPLShowsABannerAndAFooter(t *testing.T) {
	server := echoServer(t)
	newUser(t, server.URL).repl().see("minion · mock · local · 32K window · approval low · ").do("hi").see("first token ", "% · context ", "/32K")
}

func TestUnknownCommandsStayHereAndPathsGoToTheModel(t *testing.T) {
	server := echoServer(t)
	u := newUser(t, server.URL)
	u.write("~/.minion/commands/review.md", "Review $ARGUMENTS closely.")
	p := u.repl().do("/hlep").see("did you mean /help?").do("/undo 3").see("usage: /undo").do("/help").see("/review", "Alt+Enter")
	for i, line := range []string{"/etc/hosts is wrong", "/tmp is full"} {
		p.do(line)
		wantPrompt(t, server, i+1, line)
	}
	p.do("/review a.go")
	wantPrompt(t, server, 3, "Review a.go closely.")
}

func TestSettingsChangeFromTheREPL(t *testing.T) {
	server, other := echoServer(t), mock.New(t, mock.Say("from afar"))
	other.SetModel("large")
	u := newUser(t, server.URL)
	u.write("~/.minion/config.toml", fmt.Sprintf(
		"autocompress_percent = 70\nsource = 'near'\n[sources.near]\nbase_url = %q\n[sources.far]\nbase_url = %q\n", server.URL, other.URL))
	p := u.repl()
	for _, step := range [][2]string{
		{"/approval all", "approval all · "},
		{"/yolo", "approval yolo · no sandbox"},
		{"/yolo", "approval all · "},
		{"/approval sometimes", "error: "},
		{"/autocompress off", "autocompress off"},
		{"/autocompress on", "at 70%"},
		{"/autocompress 101", "error: "},
		{"/think off", "think off"},
		{"hello", "reply 1"},
		{"/context", "% of the 32K window"},
		{"/usage", "requests          1"},
		{"/source", other.URL},
		{"/source fra", "did you mean far?"},
		{"/source far", "minion · large · far"},
		{"/model", "large  (in use)"},
		{"again", "from afar"},
	} {
		before := len(p.screen.String())
		if shown := p.do(step[0]).screen.String()[before:]; !strings.Contains(shown, step[1]) {
			t.Errorf("%s shows no %q:\n%s", step[0], step[1], shown)
		}
	}
	wantInPrompt(t, other, 1, "hello", "reply 1", "again")
	if body := string(server.Wait(1).Body); !strings.Contains(body, `"enable_thinking":false`) {
		t.Errorf("/think off sent %s", body)
	}
}

func TestCompressAndRecoverFromTheREPL(t *testing.T) {
	long := mock.Say(strings.Repeat("A long answer. ", 200))
	server := echoServer(t, long, long, long, mock.Say("The user asked one, two and three, and each of them was answered at length."))
	p := newUser(t, server.URL).repl().do("/compact").see("nothing to compact")
	p.do("one").do("two").do("three").do("/compress").do("/recover look at a.go")
	wantInPrompt(t, server, 5, "each of them was answered", "look at a.go")
}

func TestSessionsFromTheREPL(t *testing.T) {
	server := echoServer(t)
	u := newUser(t, server.URL)
	p := u.repl().do("about zebras").do("/save Stripes").do("more").do("/new").do("about owls")
	if n := len(server.Wait(3).Messages); n != 2 {
		t.Errorf("a new session began with %d messages", n)
	}
	p.do("/sessions -n 1").see("1  about owls", "/sessions -p 2 -n 1").do("/sessions zebra").see("2  Stripes")
	p.do("/delete 1").see("is the current session").do("/resume [Stripes]").see("> more\n  reply 2")
	p.do("/delete about owls").see("deleted 2").do("/sessions owls").see("no sessions found")
	p.do("/transcript out.jsonl").do("/transcript out.jsonl").see("exists").do("last")
	wantInPrompt(t, server, 4, "about zebras", "reply 2", "last")

	prompts := only[chat.User](result{t: t, stdout: u.read("out.jsonl")}.events())
	if want := []chat.User{{Text: "about zebras"}, {Text: "more"}, {Text: "last"}}; !slices.Equal(prompts, want) {
		t.Errorf("the transcript has %v", prompts)
	}
	p.do("/show").until("the transcript", func(screen string) bool {
		return strings.Contains(screen[strings.LastIndex(screen, "/show"):], "> about zebras\n\nreply 1")
	})
}

func TestASessionKeepsTheNumberThatWasShown(t *testing.T) {
	u := newUser(t, echoServer(t).URL)
	for _, id := range []string{"keep", "two-more", "two", "one"} {
		u.run("--session", id, "hi").exits(0)
	}
	p := u.repl().do("/sessions").see("4  hi").do("/delete 1").see("deleted one").do("/delete [2]").see("deleted two\n")
	p.do("/delete 2").see("session two has been deleted").do("hello").do("/resume 4").see("hi · keep")
}

func TestREPLAsksWhichModel(t *testing.T) {
	server := echoServer(t)
	target, err := url.Parse(strings.TrimSuffix(server.URL, "/v1"))
	must(t, err)
	mux := http.NewServeMux()
	mux.Handle("/v1/chat/completions", httputil.NewSingleHostReverseProxy(target))
	mux.HandleFunc("/v1/models", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"data":[{"id":"large"},{"id":"small"}]}`)
	})
	front := httptest.NewServer(mux)
	defer front.Close()

	u := newUser(t, front.URL)
	p := u.inPane(u.command()).until("a question or a prompt", func(screen string) bool {
		return strings.HasSuffix(screen, "[1-2]") || strings.HasSuffix(screen, "\n>")
	})
	if strings.HasSuffix(p.screen.String(), "]") { // on a loaded machine, the server's list comes after the prompt
		p.press(keyEsc).ready()
	}
	p.do("/model").see("2  small").enter("hi").endsIn("[1-2]").enter("7").endsIn("[1-2]").enter("2").see("minion · small", "reply 1")
	if got := server.Wait(1).Field("model"); got != `"small"` {
		t.Errorf("the request names %s", got)
	}
}

func TestLinesAnswersEachLineAsItArrives(t *testing.T) {
	server := echoServer(t)
	cmd := newUser(t, server.URL).command("--lines", "--json")
	in, err := cmd.StdinPipe()
	must(t, err)
	out, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	stdout := bufio.NewReader(out)
	for _, step := range [][2]string{
		{"\ufefffirst\r\n", `"text":"reply 1"`},
		{"\n/usage\n", `{"type":"notice","text":"requests`},
		{"/usgae\n", `"status":"usage"`},
		{"!rm a\n", `"text":"reply 2"`},
	} {
		_, err := io.WriteString(in, step[0])
		must(t, err)
		var events string
		for !strings.Contains(events, `{"type":"result"`) {
			line, err := stdout.ReadString('\n')
			must(t, err)
			events += line
		}
		if !strings.Contains(events, step[1]) {
			t.Errorf("%q gave no %s:\n%s", step[0], step[1], events)
		}
	}
	wantPrompt(t, server, 1, "first")
	wantInPrompt(t, server, 2, "first", "reply 1", "!rm a")
	must(t, in.Close())
	if rest, _ := io.ReadAll(stdout); cmd.Wait() == nil || cmd.ProcessState.ExitCode() != 2 || !strings.Contains(string(rest), `"exit_code":2`) {
		t.Errorf("it ended with %v and %s", cmd.ProcessState, rest)
	}
}

func TestLinesReportsTheSessionAndTokensOfCommands(t *testing.T) {
	_, u := serve(t, mock.Say("first"), mock.Say("second"), mock.Say("The user counted to two, and nothing is left."))
	events := u.pipe("one\ntwo\n/compact\n/new\n", "--lines", "--json").exits(0).events()
	starts, results := only[chat.Start](events), only[chat.Outcome](events)
	if len(starts) != 2 || starts[1].Session == starts[0].Session || starts[1].Session != results[3].Session {
		t.Errorf("/new gave the starts %+v and the result %+v", starts, results[3])
	}
	if summary := only[chat.Usage](events)[2]; results[2].Usage != summary || results[3].Usage != (chat.Usage{}) {
		t.Errorf("the summary took %+v, but /compact reports %+v and /new %+v", summary, results[2].Usage, results[3].Usage)
	}
}

func TestTranscriptCannotCommandATerminal(t *testing.T) {
	_, u := serve(t, mock.Say("a\u009b2Jb\u202e"))
	u.pipe("hi\n/transcript out.jsonl\n", "--lines").exits(0)
	if text := u.read("out.jsonl"); !strings.Contains(text, `a\u009b2Jb\u202e`) {
		t.Errorf("got %q", text)
	}
}

func TestLinesPrintsOnlyAnswers(t *testing.T) {
	server := echoServer(t)
	u := newUser(t, server.URL)
	if r := u.pipe("one\n/usage\ntwo\n/quit\nthree\n", "--lines").exits(0); r.stdout != "reply 1\nreply 2\n" || !strings.Contains(r.stderr, "output tokens") {
		t.Error(r)
	}
	for input, want := range map[string]string{"\n \n": "empty", "a\x00b\n": "binary"} {
		if r := u.pipe(input, "--lines").exits(2); !strings.Contains(r.stderr, want) {
			t.Error(r)
		}
	}
}

func TestResumingSaysWhatHasChangedAndSendsNothingElsewhere(t *testing.T) {
	server, old := echoServer(t), mock.New(t, mock.Say("hello"))
	u := newUser(t, server.URL)
	u.write("~/.minion/config.toml", fmt.Sprintf("[sources.old]\nbase_url = %q\n", old.URL))
	u.repl("--source", "old").do("hi").press(ctrlD).exits(0)

	u.write("~/.minion/config.toml", "")
	p := u.repl("-r", "-C", u.home).see("source is gone", "this session was in", "> hi\n  hello").do("go on")
	if n := len(server.Requests()) + len(server.Warmups()); n != 0 {
		t.Fatalf("%d requests went to another source", n)
	}
	p.do("/source local").do("now")
	wantInPrompt(t, server, 1, "hello", "now")
}
