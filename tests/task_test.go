package tests

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tiktoken-go/tokenizer"

	"minion/pkg/chat"
	"minion/tests/mock"
)

// serve returns a server with a script, and a user of it.
func serve(t testing.TB, replies ...mock.Reply) (*mock.Server, *user) {
	t.Helper()
	server := mock.New(t, replies...)
	return server, newUser(t, server.URL)
}

func bash(command string) mock.Reply { return mock.Call("run_bash", mock.Args("command", command)) }

func writeCall(path, content string) mock.Reply {
	return mock.Call("write_file", mock.Args("path", path, "content", content))
}

// outcome returns the last event of --json, and checks the first.
func (r result) outcome() chat.Outcome {
	r.t.Helper()
	events := r.events()
	if len(events) < 2 || events[0].Type() != "start" || events[len(events)-1].Type() != "result" {
		r.t.Fatalf("the events must run from start to result: %s", r)
	}
	o := events[len(events)-1].(chat.Outcome)
	if o.ExitCode != r.code {
		r.t.Fatalf("the result and the exit code differ: %s", r)
	}
	return o
}

func mentions(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in:\n%.3000s", part, text)
		}
	}
}

func omits(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("want no %q in:\n%.3000s", part, text)
		}
	}
}

// keepsCache checks that each request extends the one before.
func keepsCache(t testing.TB, requests []mock.Request) {
	t.Helper()
	for i := 1; i < len(requests); i++ {
		before, after := requests[i-1].Prompt(), requests[i].Prompt()
		if n := len(mock.CommonPrefix(before, after)); n < len(before) {
			t.Fatalf("request %d has %.200q where the one before had %.200q", i+1, after[n:], before[n:])
		}
	}
}

func TestTaskCallsAToolAndPrintsOnlyTheAnswer(t *testing.T) {
	t.Parallel()
	server, u := serve(t, mock.Reply{Text: "Looking.", Reasoning: "hm"}.And("read_file", `{"path":"a.txt"}`), mock.Say("It says 42."))
	u.write("a.txt", "42\n")
	r := u.pipe("what is in\na.txt?\n").exits(0)
	if r.stdout != "It says 42.\n" {
		t.Errorf("got %s", r)
	}
	mentions(t, r.stderr, "a.txt")
	omits(t, r.stderr, "\x1b")
	if first, result := server.Wait(1).Last().Text, server.Wait(2).Last().Text; first != "what is in\na.txt?" || strings.TrimSpace(result) != "42" {
		t.Errorf("the model was sent %q and %q", first, result)
	}
}

func TestHeyIsOneSmallRequest(t *testing.T) {
	t.Parallel()
	server, u := serve(t, mock.Say("hi"), mock.Say("hi"))
	codec, err := tokenizer.Get(tokenizer.O200kBase)
	must(t, err)
	u.run("hey").exits(0)
	u.write(strings.Repeat("x9-q7", 30)+"/a", "")
	u.run("-C", strings.Repeat("x9-q7", 30), "hey").exits(0)
	for _, req := range server.Requests() {
		n, err := codec.Count(req.Messages[0].Text + req.Last().Text + req.Field("tools"))
		if t.Logf("%d tokens", n); err != nil || n > 360 || len(req.Tools) != 6 || len(req.Messages) != 2 {
			t.Errorf("%d tokens with %d tools, %v:\n%s", n, len(req.Tools), err, req.Body)
		}
	}
}

func TestWaysToGiveATask(t *testing.T) {
	t.Parallel()
	server, u := serve(t)
	server.Handle(func(mock.Request) mock.Reply { return mock.Say("ok") })
	u.write("plain.md", "two\nlines\n")
	u.write("windows.md", "\ufeff\r\ntwo\r\nlines\r\n\r\n")
	u.write("utf16.md", "\xff\xfet\x00w\x00o\x00")
	for i, test := range []struct {
		stdin, want string
		args        []string
	}{
		{"", "fix the build", []string{"fix", "the", "build"}},
		{"a diff\n", "review\n\na diff\n", []string{"review"}},
		{"ignored", "review", []string{"--no-stdin", "review"}},
		{"piped", "piped", []string{"-f", "-"}},
		{"", "two\nlines", []string{"-f", "plain.md"}},
		{"", "two\nlines", []string{"--prompt-file=windows.md"}},
		{"", "two", []string{"-f", "utf16.md"}},
		{"", "undo", []string{"--", "undo"}},
	} {
		u.pipe(test.stdin, test.args...).exits(0)
		if got := server.Wait(i + 1).Last().Text; got != test.want {
			t.Errorf("%v: the model was sent %q, want %q", test.args, got, test.want)
		}
	}
}

func TestEventsOfAnEdit(t *testing.T) {
	t.Parallel()
	edit := mock.Reply{Reasoning: "hm"}.And("edit", `{"file_path":"a.txt","old_string":"one","new_string":"two"}`)
	_, u := serve(t, edit, mock.Say("Done."))
	u.write("a.txt", "one\r\n")
	r := u.run("--json", "--approval", "medium", "--transcript", "../events.jsonl", "go").exits(0)
	var types []string
	for _, e := range r.events() {
		types = append(types, e.Type())
	}
	want := "start user reasoning usage tool_call approval tool_result assistant usage result"
	if got := strings.Join(types, " "); got != want {
		t.Errorf("events: %s\n  want: %s", got, want)
	}
	mentions(t, r.stdout, `"model":"mock","context_window":32768`, `"name":"edit_file","arguments":{"path":"a.txt","old":"one","new":"two"}`,
		`"risk":"medium"`, `"decision":"auto"`, `+two`)
	usage, o := only[chat.Usage](r.events()), r.outcome()
	if o.Text != "Done." || !slices.Equal(o.Files, []string{"a.txt"}) || o.Usage.Input != usage[0].Input+usage[1].Input || usage[1].CacheRead == 0 {
		t.Errorf("got %+v after %+v", o, usage)
	}
	if u.read("a.txt") != "two\r\n" || u.read("../events.jsonl") != r.stdout || u.run("show", "--json").stdout != r.stdout {
		t.Error("the file, the transcript or the stored events are wrong")
	}
}

func TestVerboseShowsEverything(t *testing.T) {
	t.Parallel()
	_, u := serve(t, bash("echo $((6*7))"), mock.Say("ok"), mock.Say("ok"), mock.Say("ok"))
	mentions(t, u.run("-v", "--yolo", "go").exits(0).stderr, "run_bash", "echo $((6*7))", "42")
	mentions(t, u.run("-v", "--json", "go").exits(0).stdout, `{"type":"delta","text":"ok"}`)
	if r := u.run("-q", "go").exits(0); r.stderr != "" {
		t.Errorf("got %s", r)
	}
}

func TestExitCodes(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		status chat.Status
		code   int
		says   string
		reply  mock.Reply
		args   []string
	}{
		{chat.StatusError, 1, "bad key", mock.Fail(401, "bad key"), nil},
		{chat.StatusUsage, 2, "did you mean --model?", mock.Reply{}, []string{"--modl", "x"}},
		{chat.StatusUsage, 2, "did you mean local?", mock.Reply{}, []string{"--source", "locl"}},
		{chat.StatusUsage, 2, "-c", mock.Reply{}, []string{"-r"}},
		{chat.StatusUsage, 2, "not valid", mock.Reply{}, []string{"--url", "localhost:1:2 x"}},
		{chat.StatusDenied, 3, "--approval medium", writeCall("a", "b"), nil},
		{chat.StatusLimit, 4, "--max-steps", bash("ls"), []string{"--max-steps", "2"}},
		{chat.StatusLimit, 4, "same calls", bash("ls"), nil},
		{chat.StatusLimit, 4, "empty", mock.Reply{}, nil},
		{chat.StatusLimit, 4, "cut off", mock.Reply{Text: "half", Finish: "length"}, nil},
		{chat.StatusCheckFailed, 5, "broken", mock.Say(" " + "done"), []string{"--check", "echo bro''ken; false"}},
	} {
		t.Run(test.says, func(t *testing.T) {
			t.Parallel()
			server, u := serve(t)
			server.Handle(func(mock.Request) mock.Reply { return test.reply })
			args := append(slices.Clone(test.args), "go")
			o := u.run(append([]string{"--json"}, args...)...).exits(test.code).outcome()
			if mentions(t, o.Error, test.says); o.Status != test.status {
				t.Errorf("got %+v", o)
			}
			r := u.run(args...).exits(test.code)
			if mentions(t, r.stderr, test.says); r.stdout != "" && test.status != chat.StatusCheckFailed {
				t.Errorf("got %s", r)
			}
			if _, err := os.Stat(u.path("a")); err == nil {
				t.Error("a denied write was made")
			}
		})
	}
}

func TestNoServerSaysHowToStartOne(t *testing.T) {
	t.Parallel()
	server, u := serve(t)
	u.setenv("MINION_DETECT=" + server.URL + "/nothing/here")
	mentions(t, u.run("--json", "hey").exits(1).outcome().Error, "llama-server")
	mentions(t, u.run("show").exits(0).stdout, "hey")
}

func TestCheckHandsFailuresBack(t *testing.T) {
	t.Parallel()
	server, u := serve(t, mock.Say("done?"), writeCall("fixed", "yes"), mock.Say("done"))
	if r := u.run("--approval", "medium", "--check", "cat fixed", "go").exits(0); r.stdout != "done\n" {
		t.Errorf("got %s", r)
	}
	mentions(t, server.Wait(2).Last().Text, "cat fixed", "No such file")
	keepsCache(t, server.Requests())
}

func TestProjectInstructionsJoinThePrompt(t *testing.T) {
	t.Parallel()
	server, u := serve(t)
	server.Handle(func(mock.Request) mock.Reply { return mock.Say("ok") })
	system := func(args ...string) string {
		u.run(append(args, "hey")...).exits(0)
		return server.Wait(len(server.Requests())).Messages[0].Text
	}
	u.write(".git/HEAD", "")
	u.write("CLAUDE.md", "Use spaces.")
	mentions(t, system(), "Use spaces.")

	u.write("AGENTS.md", "\ufeffUse tabs.\r\nAlways.\r\n")
	u.write("sub/AGENTS.md", "Be brief.")
	got := system("-C", "sub")
	mentions(t, got, "\nUse tabs.\nAlways.\n", "Be brief.")
	omits(t, got, "Use spaces.")

	u.write("AGENTS.md", strings.Repeat("A rule to follow.\n", 100_000))
	if got = system(); chat.Tokens(got) > 32768/5 {
		t.Errorf("the prompt takes %d tokens", chat.Tokens(got))
	}
	mentions(t, got, "read AGENTS.md for the rest")

	u.write("~/notes", "private words")
	must(t, os.Remove(u.path("AGENTS.md")))
	must(t, os.Symlink(u.path("~/notes"), u.path("AGENTS.md")))
	u.write("~/.minion/config.toml", "system_prompt = 'Be a pirate.'\nappend_prompt = 'Say arr.'")
	if got = system(); got != "Be a pirate.\n\nSay arr.\n\nCLAUDE.md:\nUse spaces." {
		t.Errorf("got %q", got)
	}
}

func TestControlSequencesStayText(t *testing.T) {
	t.Parallel()
	const clear = "\x1b[2J\u009b2J"
	for _, flag := range []string{"--verbose", "--json"} {
		_, u := serve(t, mock.Reply{Text: clear}.And("list_dir", `{"path":"."}`).And("read_file", mock.Args("path", clear)), mock.Say("a"+clear))
		u.write(clear, clear)
		r := u.run(flag, "go").exits(0)
		omits(t, r.stdout+r.stderr+u.run("show").stdout+u.run("sessions").stdout, "\x1b", "\u009b")
	}
}

func TestSecretsStayOut(t *testing.T) {
	t.Parallel()
	const key, token = "sk-live-8f2kq0zz91mm", "ghp_77aQ0zzk1290plmw"
	server, u := serve(t, bash("env; grep -r TOKEN ."), mock.Call("search", `{"pattern":"TOKEN"}`).
		And("edit_file", `{"path":"a.py","old":"TOKEN = 'ghp_guessed'","new":""}`), mock.Say("ok"))
	u.write("a.py", "TOKEN = '"+token+"'\n")
	u.write("~/.env", "a stray line\nexport MINION_API_KEY=\""+key+"\" # mine\r\nMINION_BASE_URL="+server.URL)
	u.write(".env", "TOKEN="+token+"\n")
	r := u.run("--json", "--yolo", "go").exits(0)
	omits(t, r.stdout+r.stderr+string(server.Wait(3).Body), key, token)
	if got := server.Wait(1).Header.Get("Authorization"); got != "Bearer "+key {
		t.Errorf("Authorization: %q", got)
	}
}

func TestLongTaskFitsASmallWindow(t *testing.T) {
	t.Parallel()
	for _, window := range []int{4096, 8192} {
		t.Run(fmt.Sprint(window), func(t *testing.T) {
			t.Parallel()
			server, u := serve(t)
			server.SetWindow(window)
			for i := range 50 {
				u.write(fmt.Sprintf("f%d.txt", i), strings.Repeat(fmt.Sprintf("line of file %d\n", i), 20*i))
			}
			step := 0
			server.Handle(func(req mock.Request) mock.Reply {
				if req.Field("tool_choice") == `"none"` {
					return mock.Say(fmt.Sprintf("Took %d steps through the files, and found nothing wrong.", step))
				}
				if step++; step == 200 {
					return mock.Say("done")
				}
				return []mock.Reply{
					mock.Call("read_file", mock.Args("path", fmt.Sprintf("f%d.txt", step/4))),
					mock.Call("search", mock.Args("pattern", fmt.Sprintf("file %d", step/4))),
					bash(fmt.Sprintf("seq %d 3000", step)),
					writeCall(fmt.Sprintf("out%d.txt", step), "made at step "+fmt.Sprint(step)),
				}[step%4]
			})
			r := u.run("--json", "--approval", "medium", "the first request").exits(0)
			requests := server.Requests()
			for _, req := range requests {
				if req.Tokens >= window {
					t.Fatalf("request %d overflows, with %d tokens", req.Number, req.Tokens)
				}
			}
			mentions(t, requests[len(requests)-1].Prompt(), "the first request", "Files changed:")
			omits(t, requests[len(requests)-1].Prompt(), "seq 2 3000")
			mentions(t, u.run("show").stdout, "seq 2 3000")
			o := r.outcome()
			t.Logf("%d requests, %d uncached and %d cached tokens", len(requests), o.Usage.Input, o.Usage.CacheRead)
		})
	}
}

func TestLargeMaterialGoesToAFileThatOutlivesTheRun(t *testing.T) {
	t.Parallel()
	server, u := serve(t, mock.Say("ok"))
	half := strings.Repeat("a line of the log\n", 50_000)
	u.pipe(half+"the needle\n"+half, "find it").exits(0)
	prompt := server.Wait(1).Last().Text
	_, path, _ := strings.Cut(prompt, "whole text in ")
	path, _, _ = strings.Cut(path, "]")
	server.Add(mock.Call("search", mock.Args("pattern", "needle", "path", path)).And("run_bash", mock.Args("command", "grep -n needle "+path)), mock.Say("ok"))
	results := only[chat.ToolResult](u.run("--json", "-c", "again").exits(0).events())
	mentions(t, results[0].Output, "50001", "the needle")
	mentions(t, results[1].Output, "50001", "the needle")
	var stored struct{ ID string }
	must(t, json.Unmarshal([]byte(u.run("sessions", "--json").stdout), &stored))
	if !strings.HasPrefix(prompt, "find it\n") || !strings.Contains(path, stored.ID) {
		t.Errorf("session %s was sent %.200q", stored.ID, prompt)
	}
}

func TestMaterialIsCutBeforeItsTask(t *testing.T) {
	t.Parallel()
	server, u := serve(t, mock.Say("ok"))
	task := strings.Repeat("do this\n", 1500) + "and that"
	u.pipe(strings.Repeat("some data\n", 4500), task).exits(0)
	mentions(t, server.Wait(1).Last().Text, task, "the whole text in")
}

func TestLongMaterialWaitsForASlowServersWindow(t *testing.T) {
	t.Parallel()
	server, u := serve(t, mock.Say("ok"))
	server.SetWindow(200_000)
	slow := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/models") {
			time.Sleep(500 * time.Millisecond)
		}
		server.Handler.ServeHTTP(w, r)
	}))
	defer slow.Close()
	u.pipe(strings.Repeat("some data\n", 10_000), "--url", slow.URL, "read it").exits(0)
	omits(t, server.Wait(1).Last().Text, "[cut: ")
}

func TestAttachedFileCountsAsRead(t *testing.T) {
	t.Parallel()
	_, u := serve(t, writeCall("a.txt", "new\n"), mock.Say("ok"))
	u.write("a.txt", "old\n")
	if r := u.pipe("rewrite @a.txt\n", "--lines", "--approval", "medium").exits(0); u.read("a.txt") != "new\n" {
		t.Errorf("got %s", r)
	}
}

func TestAnswerKeepsItsLineEnds(t *testing.T) {
	t.Parallel()
	_, u := serve(t, mock.Say("a\r\nb\rc"))
	if r := u.run("go").exits(0); r.stdout != "a\r\nb^Mc\n" {
		t.Errorf("got %q", r.stdout)
	}
}
