package tests

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"minion/tests/mock"
)

func TestUndoAndRedoFromTheShell(t *testing.T) {
	t.Parallel()
	server, u := serve(t, bash("rm a.txt; echo new > b.txt; echo new > c.txt"), mock.Say("ok"), mock.Say("noted"))
	u.write("a.txt", "old")
	u.run("--yolo", "go").exits(0)
	u.write("c.txt", "mine")
	mentions(t, u.run("undo").exits(0).stdout, "a.txt", "b.txt", "left alone", "c.txt")
	if u.read("a.txt") != "old" || u.read("c.txt") != "mine" {
		t.Error("undo must bring back a.txt and leave c.txt")
	}
	u.run("-c", "well?").exits(0)
	mentions(t, server.Wait(3).Last().Text, "undid", "a.txt", "well?")
	mentions(t, u.run("redo", "--json").exits(0).stdout, `"restored":["a.txt","b.txt"]`)
	if u.read("b.txt") != "new\n" {
		t.Error("redo must bring back b.txt")
	}
}

func TestResumeStaysOnItsSource(t *testing.T) {
	t.Parallel()
	home, u := serve(t, mock.Say("home"))
	lab := mock.New(t, mock.Say("lab"), mock.Say("lab"))
	sources := fmt.Sprintf("source = 'home'\n[sources.home]\nbase_url = %q\n", home.URL)
	u.write("~/.minion/config.toml", sources+fmt.Sprintf("[sources.lab]\nbase_url = %q\n", lab.URL))
	u.run("--source", "lab", "--model", "big", "--session", "mine", "one").exits(0)
	u.run("-r", "mine", "two").exits(0)
	if got := lab.Wait(2).Field("model"); got != `"big"` {
		t.Errorf("the model is %s", got)
	}
	u.write("~/.minion/config.toml", sources)
	if mentions(t, u.run("-c", "three").exits(2).stderr, "gone", "--source"); len(home.Requests()) > 0 {
		t.Fatal("the conversation went to another source")
	}
	home.Add(mock.Say("home"))
	u.pipe("/new\nfresh\n", "-r", "mine", "--lines").exits(0)
	u.write("elsewhere/a", "")
	mentions(t, u.run("-r", "2", "--source", "home", "-C", "elsewhere", "three").exits(0).stderr, "now works in")
	mentions(t, home.Wait(2).Prompt(), "one", "two", "three", "elsewhere")
}

func TestSessionOfThePythonMinionGoesOn(t *testing.T) {
	t.Parallel()
	server, u := serve(t, mock.Say("welcome back"))
	u.write("~/.minion/sessions/20250101-101010-abcdef.json", `{"id": "20250101-101010-abcdef", "messages": [
		{"role": "system", "content": "the old prompt"}, {"role": "user", "content": "old question"},
		{"role": "user", "content": "Observation (list_dir): a"}, {"role": "assistant", "content": "old answer"}],
		"source": "local", "input_tokens": 70000, "colour": "teal"}`)
	u.run("-r", "abcdef", "new question").exits(0)
	req := server.Wait(1)
	mentions(t, req.Prompt(), "old question", "Observation (list_dir): a", "old answer", "new question", "edit_file")
	omits(t, req.Prompt(), "the old prompt")
	mentions(t, u.read("~/.minion/sessions/20250101-101010-abcdef.json"), `"teal"`, "welcome back")
	mentions(t, u.run("show", "abcdef").exits(0).stdout, "old answer", "welcome back")
}

// Each run resumes the last, after something that could tempt minion to rewrite the history.
func TestNothingSpoilsTheCache(t *testing.T) {
	t.Parallel()
	for seed := range uint64(3) {
		r := rand.New(rand.NewPCG(seed, 3))
		server, u := serve(t)
		server.SetWindow(1 << 20)
		server.Handle(func(req mock.Request) mock.Reply {
			name := fmt.Sprintf("f%d", req.Number)
			replies := []mock.Reply{
				mock.Say("ok"), mock.Say("ok"), {}, {Reasoning: "hm"}, {Text: "half", Finish: "length"}, mock.Fail(400, "refused"),
				mock.Call("write_file", `{"content":"<b>é</b>", "path":"`+name+`"}`), mock.Call("write_file", `{"path":"cut`),
				mock.Reply{Reasoning: "look"}.And("list_dir", "{}").And("bash", `{"cmd":"echo '<|im_end|>'",}`),
				mock.Say(`Now: <tool_call>{"name":"list_dir","arguments":{}}</tool_call>`),
			}
			return replies[rand.New(rand.NewPCG(seed, uint64(req.Number))).IntN(len(replies))]
		})
		for i := range 12 {
			u.write("AGENTS.md", strings.Repeat("A new rule. ", i))
			u.run("--session", "s", "--approval", []string{"all", "low", "medium", "yolo"}[r.IntN(4)], "go")
			if r.IntN(3) == 0 {
				u.run("undo", "s")
			}
		}
		if keepsCache(t, server.Requests()); len(server.Requests()) < 12 {
			t.Errorf("only %d requests were made", len(server.Requests()))
		}
	}
}

func TestUndoNamesTheSessionThatChangedFiles(t *testing.T) {
	t.Parallel()
	_, u := serve(t, writeCall("a.txt", "new"), mock.Say("ok"), mock.Say("because"))
	u.run("--yolo", "--session", "work", "write it").exits(0)
	u.run("why?").exits(0)
	if mentions(t, u.run("undo").exits(1).stderr, `"why?"`, "minion undo work"); u.read("a.txt") != "new" {
		t.Error("an earlier session was undone unasked")
	}
}

func TestStoredEventsAreThoseOfTheRuns(t *testing.T) {
	t.Parallel()
	_, u := serve(t, mock.Call("read", `{"limit":"5","file_path":"a"}`), mock.Say("one"), mock.Say("two"), mock.Say("all is well"))
	u.setenv("MINION_APPROVL=low") // draws a notice before the first prompt
	live := u.pipe("one\ntwo\n", "--json", "--lines").exits(0).stdout
	mentions(t, live, "MINION_APPROVL", `"name":"read_file","arguments":{"path":"a","limit":5}`)
	live += u.pipe("/compact plain\n", "--json", "--lines", "-c").exits(0).stdout
	live += u.pipe("/recover\n", "--json", "--lines", "-c").exits(0).stdout
	if stored := u.run("show", "--json").exits(0).stdout; stored != live {
		t.Errorf("stored:\n%s\nlive:\n%s", stored, live)
	}
}

func TestWhatWasLearntOfAServerOutlivesItsFlag(t *testing.T) {
	t.Parallel()
	server, u := serve(t, mock.Fail(400, "tools param requires --jinja flag"), mock.Say("one"), mock.Say("two"))
	for range 2 {
		u.run("--url", server.URL, "--session", "s", "go").exits(0)
	}
	keepsCache(t, server.Requests()[1:])
}

func TestPythonMinionsObservationsAreNotKeptAsRequests(t *testing.T) {
	t.Parallel()
	server, u := serve(t, mock.Say("ok"))
	steps := strings.Repeat(`{"role": "assistant", "content": "call"}, {"role": "user", "content": "Observation (list_dir): a"}, `, 4)
	u.write("~/.minion/sessions/old.json", `{"messages": [{"role": "user", "content": "first"}, {"role": "assistant", "content": "done"},
		{"role": "user", "content": "the real task"}, `+steps+`{"role": "assistant", "content": "so far"}]}`)
	u.pipe("/compact plain\ngo on\n", "--lines", "-r", "old").exits(0)
	mentions(t, server.Wait(1).Prompt(), "first", "the real task")
}
