package tools

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/tiktoken-go/tokenizer/codec"

	"minion/pkg/chat"
	"minion/pkg/shell"
	"minion/pkg/workspace"
)

// callBash calls run_bash, outside the sandbox and with the budgets of a 32K
// window, in a scratch folder that holds content as the file "text".
func callBash(t *testing.T, content, arguments string) chat.Result {
	t.Helper()
	if _, err := exec.LookPath("bash"); err != nil {
		t.Skip("needs bash")
	}
	dir := t.TempDir()
	if err := os.WriteFile(dir+"/text", []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
	r := shell.New(shell.Options{Workspace: &workspace.Workspace{Dir: dir, Root: dir}, Scratch: t.TempDir()})
	t.Cleanup(r.Close)
	tool := Bash(r)
	args, err := tool.Bind(arguments)
	if err != nil {
		t.Fatal(err)
	}
	plan, err := tool.Plan(t.Context(), chat.Input{Args: args, Budget: 5400, Digest: 950})
	if err != nil {
		return chat.Failure(err)
	}
	return plan.Do(t.Context(), chat.Grant{Risk: chat.High})
}

func TestBashSaysHowACommandEnded(t *testing.T) {
	for arguments, want := range map[string]chat.Result{
		`{"cmd":"echo hi"}`:            {Text: "hi", Summary: "1 line"},
		`{"command":"true"}`:           {Text: "(no output)", Summary: "no output"},
		`{"command":"echo no;exit 2"}`: {Text: "no\n[exit 2]", Summary: "exit 2", Failed: true},
		`{"command":" "}`:              {Text: "error: the command is empty", Summary: "the command is empty", Failed: true},
		`{"command":"sleep 300","timeout":"1"}`: {
			Text:    "(no output)\n[timed out after 1s; raise timeout, or end the command with & to leave it running]",
			Summary: "timed out after 1s", Failed: true,
		},
	} {
		if got := callBash(t, "", arguments); got.Text != want.Text || got.Summary != want.Summary || got.Failed != want.Failed {
			t.Errorf("%s: got %+v, want %+v", arguments, got, want)
		}
	}
	got := callBash(t, "", `{"command":"sleep 300 & echo ok"}`)
	if got.Failed || !strings.HasPrefix(got.Text, "ok\n[still running; stop it with: kill -- -") || !strings.HasSuffix(got.Text, ".log]") {
		t.Errorf("got %+v", got)
	}
}

func TestBashTimeoutInMillisecondsIsUnderstood(t *testing.T) {
	for n, want := range map[int]time.Duration{30: 30 * time.Second, 5000: time.Hour, 120_000: 2 * time.Minute, 1 << 30: time.Hour} {
		if got := askedTimeout(n); got != want {
			t.Errorf("%d: got %v, want %v", n, got, want)
		}
	}
}

func TestBashDigestsFiveThousandLinesInAThousandTokens(t *testing.T) {
	o200k := codec.NewO200kBase()
	words := strings.Fields("parse empty nested unicode large quoted error")
	planted := map[int]string{1700: "    a_test.go:41: got 3, want 4", 2500: "--- FAIL: TestSum (0.00s)", 3300: "b.c:7:2: error: expected ';'"}
	for name, line := range map[string]func(i int) string{
		"numbers":    func(i int) string { return fmt.Sprint(i) },
		"look-alike": func(i int) string { return fmt.Sprintf("line %d: ok some/package/path 0.01s", i) },
		"varied":     func(i int) string { return fmt.Sprintf("--- PASS: Test/%s_%s%d (0.00s)", words[i%7], words[i/7%7], i) },
		"hashes": func(i int) string {
			return fmt.Sprintf("%x %s", uint64(i)*0x9e3779b97f4a7c15, "blob "+words[i%7]+".go")
		},
		"Japanese": func(i int) string { return "処理中 " + words[i%6] + " のファイルを読み込みました" },
	} {
		var lines []string
		for i := 1; i <= 5000; i++ {
			if text, ok := planted[i]; ok {
				lines = append(lines, text)
			} else {
				lines = append(lines, line(i))
			}
		}
		content := strings.Join(lines, "\n") + "\n"
		text := callBash(t, content, `{"command":"dd if=text 2>/dev/null"}`).Text
		tokens, _ := o200k.Count(text)
		t.Logf("%s: %d tokens", name, tokens)
		if tokens > 1000 || !strings.HasPrefix(text, line(1)+"\n") {
			t.Errorf("%s: got %d tokens:\n%s", name, tokens, text)
		}
		for _, want := range []string{planted[2500], planted[3300], line(5000) + "\n[all 5000 lines are in "} {
			if !strings.Contains(text, want) {
				t.Errorf("%s: no %q in\n%s", name, want, text)
			}
		}
		if name != "hashes" && !strings.Contains(text, planted[1700]) {
			t.Errorf("%s: the line that stands out is not in\n%s", name, text)
		}
		if saved, err := os.ReadFile(text[strings.LastIndexByte(text, ' ')+1 : len(text)-1]); string(saved) != content {
			t.Errorf("%s: the saved file has %d bytes of %d: %v", name, len(saved), len(content), err)
		}
	}
}

func TestBashShowsAFileWholeAndFoldsALog(t *testing.T) {
	var b strings.Builder
	for i := range 300 {
		fmt.Fprintf(&b, "row %d, value %d\n", i, i*7)
	}
	for command, whole := range map[string]bool{
		"cat text":                              true,
		"cd . && sed -n 1,300p text | sort -k9": true,
		"for f in text; do cat $f; done":        true,
		"dd if=text 2>/dev/null":                false,
		"dd if=text 2>/dev/null | tail -300":    false,
	} {
		text := callBash(t, b.String(), `{"command":"`+command+`"}`).Text
		if (len(text) == b.Len()-1) != whole || strings.Contains(text, "294 similar lines") == whole {
			t.Errorf("%s: got\n%s", command, text)
		}
	}
}
