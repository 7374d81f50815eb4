package tests

import (
	"os"
	"strings"
	"testing"

	"minion/tests/mock"
)

func TestREPLSendsWhatWasTyped(t *testing.T) {
	server := echoServer(t)
	p := newUser(t, server.URL).repl()
	for i, tc := range []struct{ keys, shows, want string }{
		{"café 日本語 🙂", "> café 日本語 🙂", "café 日本語 🙂"},
		{"日本" + keyLeft + "x" + "\x1b[1~" + "y", "> y日x本", "y日x本"},
		{"one\n" + keyLeft + "\x05two\x1b\rthree\\", "> one\n  two\n  three\\", "one\ntwo\nthree\nfour"},
		{keyDelete + "\x00wrong" + ctrlC + "right", "> right", "right"},
		{"one three\x1b[1;5Dtwo ", "> one two three", "one two three"},
	} {
		if p.press(tc.keys).endsIn(tc.shows); strings.HasSuffix(tc.keys, `\`) {
			p.press("\r").endsIn("three").press("four").endsIn("  four")
		}
		p.press("\r").ready()
		wantPrompt(t, server, i+1, tc.want)
	}
}

func TestREPLTakesAPasteAsOneMessage(t *testing.T) {
	server := echoServer(t)
	server.SetWindow(1 << 22)
	p := newUser(t, server.URL).repl()
	large := strings.Repeat("\tif a < b { // é 日本  \n\n", 25000)
	for i, tc := range []struct{ keys, shows, want string }{
		{bracketed("a\r\rb"), "> a\n\n  b", "a\n\nb"},
		{bracketed("a\r\n\r\nb"), "> [3 lines: a b]", "a\r\n\r\nb"},
		{"a\r\n\r\nb", "> [3 lines: a b]", "a\r\n\r\nb"}, // screen strips the marks
		{bracketed(strings.ReplaceAll(large, "\n", "\r")), "[50000 lines: if a < b { // é 日本 if…]", large},
		{bracketed("![logo](a.png)\r/exit"), "  /exit", "![logo](a.png)\n/exit"},
	} {
		p.press(tc.keys).endsIn(tc.shows).press("\r").ready()
		wantPrompt(t, server, i+1, tc.want)
	}
}

func TestREPLHistoryLastsAndIsSearched(t *testing.T) {
	server := echoServer(t)
	u := newUser(t, server.URL)
	u.repl().do("first thing").do("second thing").press(ctrlD).exits(0)

	p := u.repl()
	p.press(keyUp).endsIn("> second thing").press(ctrlC).ready()
	p.press(ctrlR + "FIR").endsIn("(search: FIR) first thing").press("\r").see("> first thing\n").ready()
	wantPrompt(t, server, 3, "first thing")
}

func TestREPLCompletesAndAttaches(t *testing.T) {
	server := echoServer(t)
	u := newUser(t, server.URL)
	u.write("src/my notes.txt", "the notes")
	u.write("src/main.go", "package main")
	p := u.repl()
	p.press("/appr\tme\t").endsIn("> /approval medium").press("\r").see("approval medium ·").ready()
	p.press("/re\t").see("/recover  /redo     /reset    /resume").endsIn("> /re").press(ctrlC).ready()
	p.press("src/m\t").see("main.go        my\\ notes.txt").press(ctrlC).ready()
	p.press("ask @someone about @s\tmy\t").endsIn(`@src/my\ notes.txt`).press("\r").ready()
	wantPrompt(t, server, 1, "ask @someone about @src/my\\ notes.txt \n\nsrc/my notes.txt:\nthe notes")
}

func TestREPLAsksBeforeAttachingASecret(t *testing.T) {
	server := echoServer(t)
	u := newUser(t, server.URL)
	u.write(".env", "TOKEN=swordfish-123456")
	u.repl().enter("see @.env").endsIn("[y/n]").enter("n").ready()
	if body := string(server.Wait(1).Body); strings.Contains(body, "TOKEN") {
		t.Errorf("the file was sent: %s", body)
	}
}

func TestREPLEditsInTheUsersEditor(t *testing.T) {
	server := echoServer(t)
	u := newUser(t, server.URL)
	u.write("editor.sh", `echo editing; read -r typed; printf '\n%s\n' "$typed" >>"$1"`)
	u.setenv("EDITOR=sh editor.sh")
	u.repl().enter("/edit start").endsIn("editing").press("more\r").see("reply 1").ready()
	wantPrompt(t, server, 1, "start\nmore")
}

func TestREPLKeepsACommandsOutputForTheNextPrompt(t *testing.T) {
	server := echoServer(t)
	newUser(t, server.URL).repl().do("!echo $((6*7))").see("\n42\n").do("and?").do("/sessions").see("1  and?").do("/sessions 1").see("just now\n> and?\n")
	wantInPrompt(t, server, 1, "42", "and?")
}

func TestREPLWarmsTheCacheOnceTypingStarts(t *testing.T) {
	server := echoServer(t)
	u := newUser(t, server.URL)
	p := u.repl().do("/usage")
	if n := len(server.Warmups()); n != 0 {
		t.Errorf("%d warm-ups before a prompt was begun", n)
	}
	p.press("h")
	server.WaitWarmup(1)
	p.press("i\r").see("reply 1").ready().do("again").press(ctrlD).exits(0)
	if server.Wait(1).Cached == 0 || len(server.Warmups()) != 1 {
		t.Errorf("%d warm-ups, and %d tokens cached", len(server.Warmups()), server.Wait(1).Cached)
	}
	u.repl("-c").press("x")
	if prompt := server.WaitWarmup(2).Prompt(); !strings.Contains(prompt, "reply 2") {
		t.Errorf("a resumed session was warmed with %s", prompt)
	}
}

func TestREPLSurvivesAnyWidth(t *testing.T) {
	wide := strings.Repeat("日本語", 30)
	server := echoServer(t, mock.Reply{Text: "# " + wide, Reasoning: wide}.And("run_bash", `{"command":"echo `+wide+`"}`))
	p := newUser(t, server.URL).repl()
	p.press(wide[:30]).endsIn(wide[:30])
	for i, columns := range []int{1, 2, 3, 7, 200} {
		p.resize(columns)
		p.press("/\t\t" + ctrlR + "x" + ctrlC + "\x15" + wide + keyLeft + keyLeft + "x\r")
		wantPrompt(t, server, i+1+min(i, 1), wide[:len(wide)-6]+"x本語")
		p.until("the footer and a prompt", func(screen string) bool {
			return strings.Count(strings.ReplaceAll(screen, "\n", ""), "/32K") == i+1 && strings.HasSuffix(screen, ">")
		})
	}
	p.press(ctrlD).exits(0).restored()
}

func TestREPLOnPlainTerminals(t *testing.T) {
	for setting, unwanted := range map[string]string{"TERM=dumb": "\x1b", "NO_COLOR=1": "\x1b[0m"} {
		t.Run(setting, func(t *testing.T) {
			server := echoServer(t, mock.Call("write_file", `{"path":"a.txt","content":"**a**\n"}`))
			u := newUser(t, server.URL)
			u.setenv(setting)
			p := u.repl().press("writf\x7fe").endsIn("> write").press("\r").endsIn("[y/n/a]").enter("y").see("reply 2").ready()
			p.press(ctrlD).exits(0).restored()
			if _, err := os.Stat(u.path("a.txt")); err != nil || strings.Contains(p.output(), unwanted) {
				t.Errorf("%v; the terminal was sent %q", err, p.output())
			}
		})
	}
}
