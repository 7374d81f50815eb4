package tests

import (
	"testing"

	"minion/pkg/chat"
	"minion/tests/mock"
)

func TestAFileIsReplacedOnceTheModelHasSeenItInAnyWay(t *testing.T) {
	_, u := serve(t,
		bash("cat printed.txt"), writeCall("printed.txt", "new\n"),
		writeCall("refused.txt", "new\n"), writeCall("refused.txt", "new\n"),
		bash("cat cut.txt; echo one > cut.txt"), writeCall("cut.txt", "new\n"),
		mock.Say("done"))
	u.write("printed.txt", "a\n\tb\n")
	u.write("refused.txt", "kept for now\n")
	u.write("cut.txt", "one\ntwo\n")
	results := only[chat.ToolResult](u.run("--json", "--approval", "medium", "go").exits(0).events())
	mentions(t, results[2].Output, "nothing was written", "kept for now")
	for name, want := range map[string]string{"printed.txt": "new\n", "refused.txt": "new\n", "cut.txt": "one\n"} {
		if got := u.read(name); got != want {
			t.Errorf("%s holds %q, want %q", name, got, want)
		}
	}
}
