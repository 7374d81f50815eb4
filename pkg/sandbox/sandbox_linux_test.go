package sandbox

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

// plant returns a scratch folder in which each named file holds "text".
func plant(t testing.TB, names ...string) string {
	t.Helper()
	if ok, why := Status(); !ok {
		t.Skip("sandbox:", why)
	}
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range names {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte("text\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// expect runs each script under p, in order, and checks whether it succeeds.
// A script that must fail starts with "! ".
func expect(t *testing.T, p Policy, dir string, scripts ...string) {
	t.Helper()
	for _, script := range scripts {
		script, mustFail := strings.CutPrefix(script, "! ")
		var out strings.Builder
		cmd := exec.Command("bash", "-c", script)
		cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &out, &out
		cmd.Env = append(os.Environ(), "LC_ALL=C")
		if err := p.Start(cmd); err != nil {
			t.Fatal(err)
		}
		err := cmd.Wait()
		denied := strings.Contains(out.String(), "Permission denied") || strings.Contains(out.String(), "not permitted")
		if mustFail && (err == nil || !denied) || !mustFail && err != nil {
			t.Errorf("%s: got %v, must fail: %t\n%s", script, err, mustFail, &out)
		}
	}
}

func TestWritesStayInWritableFolders(t *testing.T) {
	dir := plant(t, "in/a", "in/sub/b", "out/a")
	expect(t, Policy{Writable: []string{dir + "/in", dir + "/missing"}}, dir,
		"echo x > in/new && mkdir in/d && ln in/a in/d/a && mv in/sub/b in/d && rm -r in/sub && mkfifo in/fifo",
		"cat out/a && ls out",
		"! echo x > out/new", "! echo x >> out/a", "! rm out/a", "! mkdir out/d", "! mv in/a out/b",
		"ln -s ../out in/link", "! echo x > in/link/new",
	)
}

func TestHiddenPathsCannotBeRead(t *testing.T) {
	dir := plant(t, "home/.ssh/key", "home/.env", "home/.config/gh/token", "home/.config/git/config", "home/notes", "home/.ssh/work/a")
	home := dir + "/home"
	p := Policy{
		Hidden:   []string{home + "/.ssh", home + "/.env", home + "/.config/gh", home + "/.missing"},
		Readable: []string{home + "/.ssh/work"},
	}
	if err := os.Symlink(".ssh", home+"/link"); err != nil {
		t.Fatal(err)
	}
	expect(t, p, home,
		"ls . .config && cat notes .config/git/config .ssh/work/a",
		"! cat .ssh/key", "! cat .env", "! cat .config/gh/token", "! cat link/key",
	)
}

func TestWritableFolderThatHoldsHiddenPaths(t *testing.T) {
	dir := plant(t, ".minion/config.toml", ".env", "main.c", "src/a")
	p := Policy{Hidden: []string{dir + "/.minion", dir + "/.env"}, Writable: []string{dir}}
	expect(t, p, dir,
		"echo x > main.c && cat main.c && echo x > src/b && cat src/b && rm src/a",
		"! cat .minion/config.toml", "! cat .env", "! rm .minion/config.toml", "! mv .minion moved",
		"! echo x >> .env", "! echo x >> .minion/config.toml", "! ln -s ../main.c .minion/new", "! touch new",
	)
	p.Loose = true
	expect(t, p, dir,
		"echo x > new && mkdir d", "cat new && echo x > d/a && cat d/a",
		"echo y > new && mv new old && mv d/a . && rm -r d", "mv old src && grep y src/old",
		"! cat .minion/config.toml", "! cat .env", "! mv .env src/env",
		"ln .env alias", "! cat alias", "! cat .env",
	)
}

func TestNetwork(t *testing.T) {
	dir := plant(t)
	if kernelABI() < abiTCP {
		t.Skip("this kernel cannot restrict TCP")
	}
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	connect := fmt.Sprintf(": < /dev/tcp/127.0.0.1/%d", l.Addr().(*net.TCPAddr).Port)
	expect(t, Policy{Network: true}, dir, connect)
	expect(t, Policy{}, dir, "! "+connect)
}

func TestParentIsOutOfReach(t *testing.T) {
	dir := plant(t)
	expect(t, Policy{}, dir, "! wc -c < /proc/$PPID/environ", "test ! -e /proc/$$/fd/3")
	if kernelABI() >= abiSignals {
		expect(t, Policy{}, dir, "! kill -0 $PPID", "kill -0 $$")
	}
}

func TestTheThreadThatStartsACommandIsOutOfItsReach(t *testing.T) {
	dir := plant(t)
	rules, err := Policy{}.ruleset(kernelABI())
	if err != nil {
		t.Fatal(err)
	}
	defer rules.Close()
	var out []byte
	err = onSpareThread(func() error { // which lasts as long as the command
		if err := confineThread(rules); err != nil {
			return err
		}
		cmd := exec.Command("bash", "-c", fmt.Sprintf("cd /proc/$PPID/task/%d && ! head -c 1 environ && ! exec < mem", unix.Gettid()))
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "LC_ALL=C")
		out, err = cmd.CombinedOutput()
		return err
	})
	if err != nil || strings.Count(string(out), "Permission denied") != 2 {
		t.Errorf("got %v:\n%s", err, out)
	}
}

func TestTheCallerStaysFree(t *testing.T) {
	dir := plant(t)
	var wg sync.WaitGroup
	for i := range 16 {
		wg.Go(func() {
			for range 4 {
				expect(t, Policy{}, dir, "! echo x > denied")
				if err := os.WriteFile(fmt.Sprint(dir, "/", i), nil, 0o644); err != nil {
					t.Error(err)
				}
			}
		})
	}
	wg.Wait()
	if status, err := os.ReadFile("/proc/self/status"); err != nil || bytes.Contains(status, []byte("NoNewPrivs:\t1")) != startedConfined {
		t.Errorf("the main thread has changed: %v\n%s", err, status)
	}
}

// startedConfined is true in a container that has taken the privileges already.
var startedConfined = func() bool {
	n, _ := unix.PrctlRetInt(unix.PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0)
	return n == 1
}()

func TestOlderKernelsAreAskedOnlyForWhatTheyKnow(t *testing.T) {
	for abi, want := range map[int]ll.RulesetAttr{
		2:  {HandledAccessFS: 1<<14 - 1},
		3:  {HandledAccessFS: 1<<15 - 1},
		4:  {HandledAccessFS: 1<<15 - 1, HandledAccessNet: 3},
		6:  {HandledAccessFS: 1<<16 - 1, HandledAccessNet: 3, Scoped: 3},
		10: {HandledAccessFS: 1<<17 - 1, HandledAccessNet: 15, Scoped: 3},
	} {
		if got := restrictions(abi, false); got != want {
			t.Errorf("version %d: got %+v, want %+v", abi, got, want)
		}
	}
}

func TestStatusTellsTheTrueState(t *testing.T) {
	for abi, want := range map[int]string{
		0: "false none (Landlock is off in this kernel)",
		1: "false none (needs Linux 5.19)",
		3: "true Landlock v3 (files only)",
		7: "true Landlock v7",
	} {
		if ok, text := status(abi); fmt.Sprint(ok, " ", text) != want {
			t.Errorf("version %d: got %t %s, want %s", abi, ok, text, want)
		}
	}
}
