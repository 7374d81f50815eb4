package approve

import (
	"fmt"
	"go/build"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"minion/pkg/chat"
	"minion/pkg/config"
	"minion/pkg/secret"
)

func TestSecretsAreMaskedInResultsAndLiveOutput(t *testing.T) {
	t.Setenv("DEPLOY_TOKEN", "tok-from-env-1")
	f := newFixture(t, config.Yolo, func(o *Options) { o.Secrets = []string{"sk-given-1", "none", "sk-noop"} })
	f.write("~/.env", "API_KEY=sk-home-1\n")
	f.write(".gitignore", "api/\n")
	f.write("api/.env.local", "\uFEFFDB_PASSWORD=\"pw-nested-1\"\r\nDEBUG=true\r\nHOST=localhost\r\nPORT=3000\r\nMODE=production\r\n")
	f.write(".env.example", "API_KEY=your-key-1\n")
	f.write("node_modules/x/.env", "API_KEY=their-key-1\n")
	if err := syscall.Mkfifo(f.w.Path(".env"), 0o600); err != nil {
		t.Fatal(err)
	}
	const hidden, plain = "sk-given-1 tok-from-env-1 sk-home-1 pw-nested-1 ", "true localhost 3000 production none your-key-1 their-key-1"
	want := strings.Repeat(secret.Mask+" ", 4) + plain
	for _, p := range []chat.Plan{{Command: "grep -r KEY ."}, {Reads: []string{f.w.Root}}, {Remote: []string{"mcp", "a", "b"}}} {
		res := f.result(f.doing(p, func(g chat.Grant) chat.Result {
			g.Output(hidden + plain)
			return chat.Result{Text: hidden + plain, Summary: hidden + plain}
		}))
		if live := eventsOf[chat.Progress](f)[0].Line; res.Text != want || res.Summary != want || live != want {
			t.Errorf("got %+v, and live %q", res, live)
		}
	}
}

func TestSecretsAreFollowedAsTheirFilesComeAndGo(t *testing.T) {
	f := newFixture(t, config.Yolo)
	f.write("api/.env", "KEY=first-value\n")
	old := time.Now().Add(-time.Hour)
	for _, name := range []string{"api/.env", "api", "."} {
		if err := os.Chtimes(f.w.Path(name), old, old); err != nil {
			t.Fatal(err)
		}
	}
	res := f.result(f.doing(chat.Plan{Command: "./rotate"}, func(chat.Grant) chat.Result {
		f.write("api/.env", "KEY=other-value\n")
		f.write("api/prod.env", "KEY=third-value\n")
		return chat.Result{Text: "first-value other-value third-value"}
	}))
	if strings.Contains(res.Text, "value") {
		t.Errorf("got %q", res.Text)
	}
}

func TestTheMaskIsNeverWritten(t *testing.T) {
	f := newFixture(t, config.Yolo)
	f.write(".env", "KEY=real-value-1\n")
	f.write("app.py", "key = 'real-value-1'\n")
	for _, p := range []*chat.Plan{f.edit("app.py", "key = '"+secret.Mask+"'\n"), f.command("echo 'KEY=" + secret.Mask + "' > copy.txt")} {
		if res := f.result(p); f.grants != nil || !strings.Contains(res.Text, "Edit around it") {
			t.Errorf("got %+v", res)
		}
	}
	f.write("notes.md", "it prints "+secret.Mask+"\n")
	f.expect(false, f.command("grep -F '"+secret.Mask+"' notes.md"), f.edit("notes.md", "It prints "+secret.Mask+".\n"), f.edit("app.py", "KEY = 'real-value-1'\n"))
	if diff := eventsOf[chat.Approval](f)[0].Diff; strings.Contains(diff, "real-value") || !strings.Contains(diff, secret.Mask) {
		t.Errorf("the event's diff is %q", diff)
	}
}

func TestTheSearchForSecretFilesIsLazyAndBounded(t *testing.T) {
	f := newFixture(t, config.ApproveLow)
	for i := range maxFiles + 1 {
		f.write(fmt.Sprintf("deep/%d.env", i), fmt.Sprintf("KEY=value-%d-x", i))
	}
	f.write(".env", "KEY=top-value-1")
	if f.Harmless(f.command("ls")); f.secrets.any() {
		t.Error("secrets were sought before any output")
	}
	if got := f.Mask("top-value-1"); got != secret.Mask || len(f.secrets.find()) != maxFiles {
		t.Errorf("got %q, from %d files", got, len(f.secrets.find()))
	}
}

// BenchmarkRead measures the gate's work on a step that only reads, in a small
// project and in Go's own source.
func BenchmarkRead(b *testing.B) {
	for name, root := range map[string]string{"small": ".", "large": build.Default.GOROOT + "/src"} {
		b.Run(name, func(b *testing.B) {
			f := newFixture(b, config.ApproveLow)
			f.w.Dir, _ = filepath.Abs(root)
			f.w.Root = f.w.Dir
			for b.Loop() {
				f.result(f.read("go.mod"))
			}
		})
	}
}
