package tests

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"minion/pkg/chat"
	"minion/tests/mock"
)

const stampTool = `[tools.stamp]
params = ["path"]
command = 'echo stamped > "$path"'
`

func TestUsersToolPassesTheGateAndIsUndone(t *testing.T) {
	server := mock.New(t)
	u := newUser(t, server.URL)
	u.write("~/.minion/config.toml", stampTool)
	u.write("a; b", "plain\n")
	stamp := func(path, level string) result {
		server.Add(mock.Call("stamp", mock.Args("path", path)), mock.Say("done"))
		return u.run("--json", "--approval", level, "stamp it")
	}

	mentions(t, stamp("a; b", "low").exits(3).outcome().Error, "--approval medium")
	mentions(t, stamp(u.path("~/outside"), "medium").exits(3).outcome().Error, "--approval high")
	if got := only[chat.Approval](stamp(u.path("~/outside"), "medium").exits(3).events()); got[0].Risk != chat.High {
		t.Errorf("the verdict did not see the argument: %+v", got)
	}
	if _, err := os.Stat(u.path("~/outside")); err == nil || u.read("a; b") != "plain\n" {
		t.Fatal("a call ran without approval")
	}
	if stamp("a; b", "high").exits(0); u.read("a; b") != "stamped\n" {
		t.Errorf("the file holds %q", u.read("a; b"))
	}
	if u.run("undo").exits(0); u.read("a; b") != "plain\n" {
		t.Errorf("after undo the file holds %q", u.read("a; b"))
	}
}

// The server is the "hello" example of the official Go SDK.
func TestMCPServerStartsOnUseAndItsCallsNeedARule(t *testing.T) {
	server := mock.New(t, mock.Say("hi"))
	u := newUser(t, server.URL)
	finish(t, exec.Command("go", "build", "-o", u.path("~/hello"), "github.com/modelcontextprotocol/go-sdk/examples/server/hello")).exits(0)
	u.write("~/.minion/config.toml", "[mcp.hello]\ncommand = 'touch ~/started && exec ~/hello'")

	u.run("hey").exits(0)
	if _, err := os.Stat(u.path("~/started")); err == nil || strings.Contains(server.Wait(1).Prompt(), "greet") {
		t.Error("the server was started, or its tool shown, before any use")
	}
	greet := func() result {
		server.Add(mock.Call("mcp", `{"server":"hello"}`), mock.Call("mcp", `{"server":"hello","tool":"greet","arguments":{"name":"you"}}`), mock.Say("done"))
		return u.run("--json", "--approval", "medium", "greet me")
	}
	if got := only[chat.ToolResult](greet().exits(3).events()); !strings.HasPrefix(got[0].Output, "greet(name)") || got[1].OK {
		t.Errorf("with no rule: %+v", got)
	}
	u.setenv("MINION_PERMISSIONS_ALLOW=mcp hello greet")
	if got := only[chat.ToolResult](greet().exits(0).events()); got[1].Output != "Hi you" {
		t.Errorf("with a rule: %+v", got)
	}
	long := strings.Repeat("line\n", 20000) + "the middle\n" + strings.Repeat("line\n", 20000)
	server.Add(mock.Call("mcp", `{"server":"hello","tool":"greet","arguments":`+mock.Args("name", long)+`}`), mock.Say("done"))
	cut := only[chat.ToolResult](u.run("--json", "greet me").exits(0).events())[0].Output
	_, path, _ := strings.Cut(cut, "the whole text in ")
	if path, _, _ = strings.Cut(path, "]"); path == "" || u.read(path) != "Hi "+long {
		t.Errorf("a long result must be kept whole, in %q", path)
	}
	u.run("mcp", "call", "hello", "greet", "{name").exits(2)
	mentions(t, u.run("mcp", "call", "hello", "gret").exits(2).stderr, "did you mean greet?")
	if r := u.run("mcp", "call", "hello", "greet", `{"name":"me"}`).exits(0); r.stdout != "Hi me\n" {
		t.Error(r)
	}
}

func TestMCPServerStartsInTheProjectOnlyWhenTold(t *testing.T) {
	t.Parallel()
	_, u := serve(t)
	u.write("~/.minion/config.toml", "[mcp.a]\ncommand = 'echo a > started'\n[mcp.b]\ncommand = 'echo b > started'\nin_project = true")
	u.write("sub/x", "")
	u.run("-C", "sub", "mcp", "list").exits(1)
	if u.read("~/.minion/started") != "a\n" || u.read("sub/started") != "b\n" {
		t.Error("a server started in the wrong folder")
	}
}

func TestResumedSessionIsOfferedTheToolsOfTheSettings(t *testing.T) {
	t.Parallel()
	server, u := serve(t, mock.Say("one"), mock.Say("two"), mock.Say("three"), mock.Say("four"))
	u.run("one").exits(0)
	u.write("~/.minion/config.toml", stampTool+"[mcp.docs]\ncommand = 'true'\n")
	mentions(t, u.run("-c", "two").exits(0).stderr, "tools in the settings have changed")
	mentions(t, server.Wait(2).Field("tools"), "stamp", "docs")
	omits(t, u.run("-c", "three").exits(0).stderr, "changed")
	keepsCache(t, server.Requests()[1:])
	u.write("~/.minion/config.toml", "[mcp.wiki]\ncommand = 'true'\n")
	u.run("-c", "four").exits(0)
	mentions(t, server.Wait(4).Field("tools"), "wiki")
	omits(t, server.Wait(4).Field("tools"), "stamp", "docs")
}
