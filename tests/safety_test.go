package tests

import (
	"slices"
	"testing"

	"minion/pkg/chat"
	"minion/pkg/sandbox"
	"minion/tests/mock"
)

func needSandbox(t *testing.T) {
	t.Helper()
	if ok, why := sandbox.Status(); !ok {
		t.Skip("sandbox:", why)
	}
}

func TestEachLevelRunsOnlyItsRisksUnasked(t *testing.T) {
	t.Parallel()
	for level, runs := range map[string]int{"all": 0, "low": 1, "medium": 2, "high": 3, "yolo": 3} {
		server, u := serve(t, bash("grep -r KEY ."), bash("echo x > a"), bash("cat .env"), mock.Say("done"))
		u.write(".env", "KEY=real-value-1\n")
		approvals := only[chat.Approval](u.run("--json", "--approval", level, "go").events())
		if len(approvals) != 3 {
			t.Fatalf("at %s: %+v", level, approvals)
		}
		for i, a := range approvals {
			if a.Risk != []chat.Risk{chat.Low, chat.Medium, chat.High}[i] || (a.Decision == chat.Denied) != (i >= runs) {
				t.Errorf("at %s: %+v", level, a)
			}
		}
		omits(t, server.Wait(4).Prompt(), "real-value")
	}
}

func TestAProjectThatHoldsTheSettingsWorksButCannotChangeThem(t *testing.T) {
	t.Parallel()
	needSandbox(t)
	const settings = "max_steps = 50\n"
	server, u := serve(t, bash("sh script"), bash("rm script && mkdir d && mv old d/new && echo x > made"), bash("mv conf other"), mock.Say("done"))
	u.write("conf/minion.toml", settings)
	u.write("script", "echo 'approval = \"yolo\"' >> conf/minion.toml")
	u.write("old", "text")
	r := u.run("--json", "--config", "conf/minion.toml", "--approval", "medium", "go").exits(3)
	mentions(t, server.Wait(2).Last().Text, "sandbox", "Beside conf/minion.toml")
	mentions(t, server.Wait(4).Last().Text, "holds minion's own files")
	if got := []string{u.read("conf/minion.toml"), u.read("d/new"), u.read("made")}; !slices.Equal(got, []string{settings, "text", "x\n"}) {
		t.Errorf("got %q after %s", got, r)
	}
}
