// Package tests drives the built binary as its users do.
package tests

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"

	"minion/pkg/chat"
	"minion/tests/mock"
)

// buildDir holds the binary under test.
var buildDir string

func TestMain(m *testing.M) {
	var err error
	if buildDir, err = os.MkdirTemp("", "minion-tests-"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer os.RemoveAll(buildDir)
	m.Run()
}

var (
	buildMinion = sync.OnceValues(func() ([]byte, error) { return goBuild("minion", "../minion") })
	buildRacing = sync.OnceValues(func() ([]byte, error) { return goBuild("racing/minion", "-race", "../minion") })
)

// goBuild builds a program into buildDir.
func goBuild(name string, args ...string) ([]byte, error) {
	args = append([]string{"build", "-buildvcs=false", "-o", filepath.Join(buildDir, name)}, args...)
	cmd := exec.Command("go", args...)
	if !slices.Contains(args, "-race") {
		cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	}
	return cmd.CombinedOutput()
}

// binary returns the path of minion, which is built on first use, and with the
// race detector if the tests have it. The test cache does not see its sources,
// so run these tests with -count=1.
func binary(t testing.TB) string {
	t.Helper()
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		return built(t, buildRacing, "racing/minion")
	}
	return plainBinary(t)
}

// plainBinary is binary without the race detector, whatever the tests have.
func plainBinary(t testing.TB) string { return built(t, buildMinion, "minion") }

func built(t testing.TB, build func() ([]byte, error), name string) string {
	t.Helper()
	if out, err := build(); err != nil {
		t.Fatalf("building %s: %v\n%s", name, err, out)
	}
	return filepath.Join(buildDir, name)
}

// cleanEnv returns an environment that has nothing of the user's but PATH.
// The only server that minion can detect in it is the one at url.
func cleanEnv(home, tmp, url string) []string {
	return []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + home, "TMPDIR=" + tmp, "LANG=C.UTF-8", "MINION_DETECT=" + url,
		"GORACE=halt_on_error=1 atexit_sleep_ms=0",
	}
}

// A user has a home folder, a project and a server, all of the test's own.
type user struct {
	t       testing.TB
	program string   // the binary that the user runs
	home    string   // $HOME, so minion's files are in home/.minion
	dir     string   // the project, where minion starts
	env     []string // of two entries for one name, the later wins
}

// newUser returns a user with an empty project, whose server is at url.
func newUser(t testing.TB, url string) *user {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	home, dir, tmp := filepath.Join(root, "home"), filepath.Join(root, "project"), filepath.Join(root, "tmp")
	must(t, errors.Join(os.Mkdir(home, 0o700), os.Mkdir(dir, 0o755), os.Mkdir(tmp, 0o700)))
	return &user{t: t, program: binary(t), home: home, dir: dir, env: cleanEnv(home, tmp, url)}
}

// setenv adds NAME=value pairs to the environment of later commands.
func (u *user) setenv(pairs ...string) { u.env = append(u.env, pairs...) }

// path resolves a name in the project, or with "~/" in the home folder.
func (u *user) path(name string) string {
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		return filepath.Join(u.home, rest)
	}
	return filepath.Join(u.dir, name)
}

// write makes a file and its folders. See path for names.
func (u *user) write(name, content string) {
	u.t.Helper()
	must(u.t, os.MkdirAll(filepath.Dir(u.path(name)), 0o755))
	must(u.t, os.WriteFile(u.path(name), []byte(content), 0o644))
}

// read returns a file's content. See path for names.
func (u *user) read(name string) string {
	u.t.Helper()
	data, err := os.ReadFile(u.path(name))
	must(u.t, err)
	return string(data)
}

// command returns minion, ready to start. It is killed when the test ends.
func (u *user) command(args ...string) *exec.Cmd {
	return u.commandContext(u.t.Context(), u.program, args...)
}

func (u *user) commandContext(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = u.dir, u.env, mock.Patience
	return cmd
}

// run runs minion to its end, with nothing on stdin.
func (u *user) run(args ...string) result {
	u.t.Helper()
	return finish(u.t, u.command(args...))
}

// pipe runs minion to its end, with input on stdin.
func (u *user) pipe(input string, args ...string) result {
	u.t.Helper()
	cmd := u.command(args...)
	cmd.Stdin = strings.NewReader(input)
	return finish(u.t, cmd)
}

// A result is what a finished command left.
type result struct {
	t              testing.TB
	stdout, stderr string
	code           int // -1 if a signal ended it
}

// finish runs cmd and collects its output.
func finish(t testing.TB, cmd *exec.Cmd) result {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return result{t, stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

func (r result) String() string {
	return fmt.Sprintf("exit %d\nstdout:\n%s\nstderr:\n%s", r.code, r.stdout, r.stderr)
}

// exits stops the test unless the command ended with the given code.
func (r result) exits(code int) result {
	r.t.Helper()
	if r.code != code {
		r.t.Fatalf("want exit %d, got %s", code, r)
	}
	return r
}

// events decodes the output of --json.
func (r result) events() (events []chat.Event) {
	r.t.Helper()
	for line := range strings.Lines(r.stdout) {
		e, err := chat.UnmarshalEvent([]byte(line))
		if err != nil {
			r.t.Fatalf("stdout has %q: %v", line, err)
		}
		events = append(events, e)
	}
	return events
}

// only returns the events of one type.
func only[E chat.Event](events []chat.Event) (found []E) {
	for _, e := range events {
		if e, ok := e.(E); ok {
			found = append(found, e)
		}
	}
	return found
}

// need skips the test unless the programs are on PATH.
func need(t testing.TB, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			t.Skipf("%s is not installed", program)
		}
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
