package shell

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"minion/pkg/chat"
	"minion/pkg/secret"
	"minion/pkg/workspace"
)

func TestMain(m *testing.M) {
	if dir := os.Getenv("SHELL_TEST_OWNER"); dir != "" {
		ownJob(dir)
	}
	os.Exit(m.Run())
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newRunner returns a Runner for an empty project, in an empty home folder.
func newRunner(t testing.TB, o Options) *Runner {
	t.Helper()
	if _, err := exec.LookPath("bash"); err != nil {
		t.Skip("needs bash")
	}
	dir := workspace.Resolve(t.TempDir())
	must(t, os.MkdirAll(dir+"/home/project", 0o755))
	t.Setenv("HOME", dir+"/home")
	t.Setenv("LC_ALL", "C")
	for name := range cacheRoots {
		t.Setenv(name, "")
	}
	o.Workspace = &workspace.Workspace{Dir: dir + "/home/project", Root: dir + "/home/project", Home: dir + "/home"}
	o.Scratch = dir + "/scratch"
	r := New(o)
	t.Cleanup(r.Close)
	return r
}

// run runs script, and returns its result and all of its output.
func run(t testing.TB, r *Runner, risk chat.Risk, script string) (*Result, string) {
	t.Helper()
	res, err := r.Run(t.Context(), Command{Script: script, Risk: risk})
	must(t, err)
	return res, res.Output.Text(1e6, 1000, true)
}

// succeed is run for a script that must exit with 0.
func succeed(t testing.TB, r *Runner, risk chat.Risk, script string) string {
	t.Helper()
	res, out := run(t, r, risk, script)
	if res.Code != 0 || res.Blocked != "" {
		t.Fatalf("%s: exit %d, blocked %q\n%s", script, res.Code, res.Blocked, out)
	}
	return out
}

// eventually waits for something that another process brings about.
func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting until", what)
		}
	}
}

func awaitEnd(t *testing.T, id string) {
	t.Helper()
	n, err := strconv.Atoi(id)
	must(t, err)
	eventually(t, "the processes end", func() bool { return len(session(n).members()) == 0 })
}

func TestStatusAndOutput(t *testing.T) {
	r := newRunner(t, Options{})
	for script, want := range map[string]string{
		"echo a; echo b >&2; printf c": "0 a\nb\nc",
		"echo a > /dev/stderr; exit 3": "3 a",
		"kill -KILL $$":                "137 ",
		"pwd":                          "0 " + r.o.Workspace.Dir,
		"cat; read x || echo no input": "0 no input",
		"{ : < /dev/tty; } 2>/dev/null || echo no terminal": "0 no terminal",
	} {
		for _, risk := range []chat.Risk{chat.Low, chat.High} {
			if res, out := run(t, r, risk, script); fmt.Sprint(res.Code, " ", out) != want || res.Job != 0 {
				t.Errorf("%s at %v: got %d %q, job %d; want %q", script, risk, res.Code, out, res.Job, want)
			}
		}
	}
}

func TestBadScriptsAreRefused(t *testing.T) {
	r := newRunner(t, Options{})
	for script, want := range map[string]string{" \n": "empty", "a\x00": "NUL", strings.Repeat(":", MaxScript+1): "write it to a file"} {
		if _, err := r.Run(t.Context(), Command{Script: script}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	succeed(t, r, chat.Low, "#"+strings.Repeat("x", MaxScript-1))
}

func TestEnvironment(t *testing.T) {
	r := newRunner(t, Options{HideEnv: []string{"FROM_FILE"}, Secrets: []string{"hunter2-secret"}})
	for name, value := range map[string]string{
		"FROM_FILE": "a", "OTHER_API_KEY": "b", "URL": "db://me:hunter2-secret@host", "BASH_FUNC_echo%%": "() { :; }",
		"KEPT": "yes", "EDITOR": "vim", "GIT_PAGER": "less",
	} {
		t.Setenv(name, value)
	}
	res, err := r.Run(t.Context(), Command{
		Script: `echo "$FROM_FILE$OTHER_API_KEY$URL" $KEPT $EDITOR $GIT_PAGER "$path" hunter2-secret`,
		Env:    []string{"path=$(date); x"},
	})
	must(t, err)
	if got, want := res.Output.Text(100, 100, true), " yes true cat $(date); x "+secret.Mask; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestBackgroundProcessBecomesAJob(t *testing.T) {
	r := newRunner(t, Options{})
	res, out := run(t, r, chat.Medium, "mkfifo go; (cat go; sleep 300) & echo ok")
	if out != "ok" || res.Job == 0 || res.Output.JobLog == "" {
		t.Fatalf("got %q, %+v", out, res)
	}
	succeed(t, r, chat.Medium, "echo later > go")
	eventually(t, "the job's output is in its file", func() bool {
		data, _ := os.ReadFile(res.Output.JobLog)
		return string(data) == "ok\nlater\n"
	})
	r.Close()
	awaitEnd(t, strconv.Itoa(res.Job))
	if _, err := r.Run(t.Context(), Command{Script: "true"}); err == nil {
		t.Error("a closed Runner ran a command")
	}
}

func TestOutputOfAProcessSubstitutionIsNotLost(t *testing.T) {
	res, out := run(t, newRunner(t, Options{}), chat.High, "echo a > >(cat)")
	if res.Job == 0 && out != "a" { // on a loaded machine, cat may be slow enough to count as a job
		t.Errorf("got %q", out)
	}
}

func TestJobThatNeverStopsWritingDoesNotHoldTheCall(t *testing.T) {
	r := newRunner(t, Options{})
	if res, _ := run(t, r, chat.High, "yes &"); res.Job == 0 {
		t.Error("no job")
	}
}

func TestTimeoutEndsAPipelineAndKeepsItsOutput(t *testing.T) {
	r := newRunner(t, Options{})
	res, err := r.Run(t.Context(), Command{Script: "echo $$; yes | cat", Timeout: 500 * time.Millisecond, Risk: chat.High})
	must(t, err)
	if !res.TimedOut || res.Job != 0 {
		t.Fatalf("got %+v", res)
	}
	id, _, _ := strings.Cut(res.Output.Text(500, 500, false), "\n")
	awaitEnd(t, id)
}

// interrupt runs script until it prints a line, and returns that and how long it then took to stop.
func interrupt(t testing.TB, r *Runner, script string) (line string, took time.Duration) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var start time.Time
	res, err := r.Run(ctx, Command{Script: script, Risk: chat.Medium, Output: func(s string) {
		line, start = s, time.Now()
		cancel()
	}})
	must(t, err)
	if out := res.Output.Text(500, 500, false); !res.Interrupted || !strings.Contains(out, line) {
		t.Fatalf("got %+v, %q", res, out)
	}
	return line, time.Since(start)
}

func TestInterruptEndsWhatIgnoresTermOrLeavesTheGroup(t *testing.T) {
	r := newRunner(t, Options{})
	id, _ := interrupt(t, r, "trap '' TERM; set -m; sleep 300 & printf $$; sleep 300")
	awaitEnd(t, id)
}

// ownJob is a program that starts a job, prints its id, and waits to be killed.
func ownJob(dir string) {
	r := New(Options{Workspace: &workspace.Workspace{Dir: dir, Root: dir}, Scratch: dir})
	res, err := r.Run(context.Background(), Command{Script: "sleep 300 &", Risk: chat.High})
	if err != nil {
		panic(err)
	}
	fmt.Println(res.Job)
	time.Sleep(time.Minute)
	r.Close()
}

func TestJobsEndWhenTheProgramIsKilled(t *testing.T) {
	cmd := exec.Command(os.Args[0])
	cmd.Env = append(os.Environ(), "SHELL_TEST_OWNER="+newRunner(t, Options{}).o.Workspace.Dir)
	stdout, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	id, err := bufio.NewReader(stdout).ReadString('\n')
	must(t, cmd.Process.Signal(syscall.SIGKILL))
	if cmd.Wait() == nil || err != nil || id == "0\n" {
		t.Fatalf("got %q, %v", id, err)
	}
	awaitEnd(t, strings.TrimSpace(id))
}

func TestAShellWhoseOwnerDiesAsItStartsRunsNothing(t *testing.T) {
	held, release, err := os.Pipe()
	must(t, err)
	defer held.Close()
	must(t, release.Close())
	cmd := exec.Command("bash", "-c", gate+"echo ran &")
	cmd.ExtraFiles = []*os.File{held}
	if out, _ := cmd.CombinedOutput(); len(out) > 0 || cmd.ProcessState.ExitCode() != 1 {
		t.Errorf("got %q, %v", out, cmd.ProcessState)
	}
}

func TestAScriptRunsAsInAPlainBash(t *testing.T) {
	r := newRunner(t, Options{})
	for _, script := range []string{"echo (", "nope\nnope", "# note\necho $? $# $0 $LINENO", "; :", "echo >&3"} {
		plain := exec.Command("bash", "-c", script)
		want, _ := plain.CombinedOutput()
		if res, out := run(t, r, chat.Low, script); out+"\n" != string(want) || res.Code != plain.ProcessState.ExitCode() {
			t.Errorf("%q: got %d %q, want %v %q", script, res.Code, out, plain.ProcessState, want)
		}
	}
}

func BenchmarkInterrupt(b *testing.B) {
	for name, script := range map[string]string{"deaf": "trap '' TERM; echo ready; sleep 300", "flood": "trap '' TERM; yes"} {
		b.Run(name, func(b *testing.B) {
			r := newRunner(b, Options{})
			var worst time.Duration
			for b.Loop() {
				_, took := interrupt(b, r, script)
				worst = max(worst, took)
			}
			b.ReportMetric(worst.Seconds()*1000, "worst-ms")
		})
	}
}

// BenchmarkCommand gives the sandbox's cost: low and medium against high, which has none.
func BenchmarkCommand(b *testing.B) {
	for _, risk := range []chat.Risk{chat.High, chat.Low, chat.Medium} {
		b.Run(risk.String(), func(b *testing.B) {
			r := newRunner(b, Options{})
			succeed(b, r, chat.High, "mkdir -p ~/.ssh ~/.config/gh ~/dir{1..100} ~/.config/dir{1..50}")
			for b.Loop() {
				succeed(b, r, risk, "true")
			}
		})
	}
}
