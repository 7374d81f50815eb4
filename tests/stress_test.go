package tests

import (
	"bufio"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"minion/pkg/chat"
	"minion/tests/mock"
)

var (
	stressTurns = flag.Int("stress.turns", 60, "turns against the unreliable server")
	stressKills = flag.Int("stress.kills", 15, "times to kill minion")
	stressSeed  = flag.Uint64("stress.seed", 1, "seed of the stress tests")
)

// version returns the nth content of a file, from which a part is easy to tell.
func version(n int) string { return strings.Repeat(fmt.Sprintf("version %d\n", n), 40) + "end\n" }

// checkWhole fails unless each file in the project is some whole version.
func (u *user) checkWhole() {
	u.t.Helper()
	must(u.t, filepath.WalkDir(u.dir, func(path string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		var n int
		text := u.read(d.Name())
		if _, _ = fmt.Sscanf(text, "version %d", &n); text != version(n) {
			return fmt.Errorf("%s holds %q", d.Name(), text)
		}
		return nil
	}))
}

// checkHistory fails unless any template would accept the request.
func checkHistory(t testing.TB, req mock.Request) {
	open, previous := 0, chat.RoleSystem
	for i, m := range req.Messages[1:] {
		if m.Role == chat.RoleTool {
			open--
		}
		if open < 0 || open > 0 && m.Role != chat.RoleTool || m.Role == chat.RoleSystem ||
			m.Role == chat.RoleAssistant && previous == m.Role || m.Role == chat.RoleUser && (previous == m.Role || previous == chat.RoleTool) {
			t.Errorf("request %d: message %d has the role %s after %s, with %d calls open", req.Number, i+1, m.Role, previous, open)
			return
		}
		open, previous = open+len(m.Calls), m.Role
	}
}

// roughReply returns a step of honest work, or one of the ways to fail at it.
func roughReply(r *rand.Rand, n int) mock.Reply {
	file := fmt.Sprintf("f%d", r.IntN(5))
	write := mock.Call("read_file", mock.Args("path", file)).And("write_file", mock.Args("path", file, "content", version(n)))
	stall := make(chan struct{})
	time.AfterFunc(time.Duration(r.IntN(20))*time.Millisecond, func() { close(stall) })
	switch cut := write.Calls[1].Args[:20+r.IntN(200)]; r.IntN(24) {
	case 0:
		write.Drop = true
		return write
	case 1:
		return mock.Reply{Text: "slow", Hold: stall, Chunk: 1}
	case 2:
		write.Pause = stall
		return write
	case 3:
		return mock.Call("write_file", cut)
	case 4:
		return mock.Say(`<tool_call>{"name":"write_file","arguments":` + cut)
	case 5:
		return mock.Reply{Raw: "data: {\"choices\":[{\"delta\":\xff\n\n"}
	case 6:
		return mock.Reply{Raw: `data: {"error":{"code":500,"message":"Failed to parse input at pos 3"}}` + "\n\n"}
	case 7:
		return mock.Fail(400, "the request exceeds the available context size")
	case 8:
		return mock.Fail(502, "bad gateway")
	case 9:
		return mock.Reply{}
	case 10:
		return mock.Reply{Reasoning: "hm", Finish: "length"}
	case 11:
		return bash(fmt.Sprintf("seq %d 2000", n))
	case 12, 13, 14, 15:
		return write
	}
	return mock.Say(fmt.Sprintf("This is answer number %d, and it is whole.", n))
}

// resources returns the resident KiB and open files of a process. Only root
// can count the files of a minion that has used its sandbox.
func resources(t testing.TB, pid int) (rss, files int) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	must(t, err)
	rss, err = strconv.Atoi(string(regexp.MustCompile(`VmRSS:\s*(\d+)`).FindSubmatch(status)[1]))
	must(t, err)
	open, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
	if !errors.Is(err, fs.ErrPermission) {
		must(t, err)
	}
	return rss, len(open)
}

func TestStressUnreliableServer(t *testing.T) {
	if t.Parallel(); runtime.GOOS != "linux" {
		t.Skip("it reads /proc")
	}
	server, u := serve(t)
	server.SetWindow(8192)
	server.Handle(func(req mock.Request) mock.Reply {
		checkHistory(t, req)
		return roughReply(rand.New(rand.NewPCG(*stressSeed, uint64(req.Number))), req.Number)
	})
	u.setenv("MINION_RETRIES=1")
	cmd := u.command("--lines", "--json", "--approval", "medium")
	stdin, err := cmd.StdinPipe()
	must(t, err)
	stdout, err := cmd.StdoutPipe()
	must(t, err)
	wait := begin(t, cmd)

	events, statuses := bufio.NewReader(stdout), map[chat.Status]int{}
	var earlyRSS, earlyFiles int
	for turn := range *stressTurns {
		fmt.Fprintf(stdin, "prompt %d.\n", turn)
		for done := false; !done; {
			line, _ := events.ReadBytes('\n')
			e, err := chat.UnmarshalEvent(line)
			must(t, err)
			var o chat.Outcome
			if o, done = e.(chat.Outcome); done {
				statuses[o.Status]++
			}
		}
		if u.checkWhole(); turn == *stressTurns/3 {
			earlyRSS, earlyFiles = resources(t, cmd.Process.Pid)
		}
	}
	rss, files := resources(t, cmd.Process.Pid)
	must(t, cmd.Process.Signal(syscall.SIGQUIT)) // the runtime lists its goroutines
	goroutines := strings.Count(wait().stderr, "\ngoroutine ")
	t.Logf("%d requests; turns %v; %d then %d KiB; %d then %d files; %d goroutines", len(server.Requests()), statuses, earlyRSS, rss, earlyFiles, files, goroutines)
	if statuses[chat.StatusOK] < *stressTurns*3/4 || rss > earlyRSS+8<<10 || files > earlyFiles+4 || goroutines == 0 || goroutines > 20+runtime.NumCPU() {
		t.Error("too few turns succeeded, or something leaks")
	}
	if stored := only[chat.User](u.run("show", "--json").exits(0).events()); len(stored) != *stressTurns {
		t.Errorf("%d of %d prompts are stored", len(stored), *stressTurns)
	}
}

func TestStressKills(t *testing.T) {
	t.Parallel()
	server, u := serve(t)
	server.SetWindow(1 << 20)
	var mu sync.Mutex
	var arrived func() // called at a run's first request
	server.Handle(func(req mock.Request) mock.Reply {
		checkHistory(t, req)
		mu.Lock()
		defer mu.Unlock()
		arrived()
		switch file := fmt.Sprintf("f%d", req.Number); {
		case strings.HasSuffix(req.Last().Text, "finish"):
			return mock.Say("done")
		case req.Number%3 == 0:
			return bash(fmt.Sprintf("echo %d; sleep 900 &", req.Number))
		default:
			return writeCall(file, version(1)).And("write_file", mock.Args("path", file, "content", version(2)))
		}
	})
	u.setenv("STRESS_MARK=" + u.dir)
	r := rand.New(rand.NewPCG(*stressSeed, 4))
	for kill := range *stressKills {
		id, first, running := fmt.Sprint("s", kill/5), len(server.Requests()), make(chan struct{})
		mu.Lock()
		arrived = sync.OnceFunc(func() { close(running) })
		mu.Unlock()
		cmd := u.command("--session", id, "--approval", "medium", fmt.Sprintf("prompt %d.", kill))
		wait := begin(t, cmd)
		early := r.IntN(5) == 0
		if !early {
			<-running
		}
		<-time.After(time.Duration(r.IntN(20_000)) * time.Microsecond) // the random moment
		must(t, cmd.Process.Kill())
		wait()
		u.checkWhole()
		u.run("--session", id, "finish").exits(0)
		if requests := server.Requests()[first:]; !early {
			keepsCache(t, []mock.Request{requests[0], requests[len(requests)-1]})
		}
	}
	for deadline := time.After(mock.Patience); marked("STRESS_MARK="+u.dir) > 0; {
		select {
		case <-deadline:
			t.Fatal("processes were left behind")
		case <-time.After(10 * time.Millisecond): // they are not ours to wait for
		}
	}
}

// marked counts the processes that have pair in their environment.
func marked(pair string) (n int) {
	paths, _ := filepath.Glob("/proc/[0-9]*/environ")
	for _, path := range paths {
		if env, _ := os.ReadFile(path); strings.Contains(string(env), pair+"\x00") {
			n++
		}
	}
	return n
}

func TestInputPastALimitIsRefusedUnderAMemoryCap(t *testing.T) {
	if t.Parallel(); runtime.GOOS != "linux" {
		t.Skip("only Linux enforces ulimit -d")
	}
	const huge = 5 << 30
	for name, test := range map[string]struct {
		sparse string // a file to make huge
		reply  mock.Reply
		args   []string
		want   string
	}{
		"settings":     {sparse: "~/.minion/config.toml", want: "too large"},
		"env file":     {sparse: "~/.env", want: "too large"},
		"session":      {sparse: "~/.minion/sessions/s.json", args: []string{"--session", "s"}, want: "MiB"},
		"instructions": {sparse: "AGENTS.md", reply: mock.Say("ok"), want: "too long"},
		"file to read": {sparse: "big", reply: mock.Call("read_file", `{"path":"big"}`), want: "binary"},
		"file to edit": {sparse: "big", reply: mock.Call("edit_file", `{"path":"big","old":"a","new":"b"}`), want: `"ok":false`},
		"file to undo": {sparse: "big", reply: bash("touch big other"), want: `"other"`},
		"command":      {reply: bash(strings.Repeat("x", 1<<20)), want: "bytes"},
		"nesting":      {reply: bash(strings.Repeat("$(", 40_000) + strings.Repeat(")", 40_000)), want: `"risk":"high"`},
		"arguments":    {reply: mock.Call("read_file", `{"path":`+strings.Repeat("[", 1<<20)), want: "nested"},
		"output":       {reply: bash("head -c 300M /dev/zero | tr '\\0' x; echo; echo the end"), want: "the end"},
		"stream line":  {reply: mock.Reply{Raw: "data: " + strings.Repeat("x", 70<<20)}, want: "MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			server, u := serve(t, test.reply)
			server.Handle(func(mock.Request) mock.Reply { return mock.Say("ok") })
			if test.sparse != "" {
				u.write(test.sparse, "")
				must(t, os.Truncate(u.path(test.sparse), huge))
			}
			args := append([]string{"-c", `ulimit -d 400000; exec "$@"`, "-", plainBinary(t), "--json", "--approval", "medium", "go"}, test.args...)
			r := finish(t, u.commandContext(t.Context(), "bash", args...))
			r.outcome()
			mentions(t, r.stdout, test.want)
		})
	}
}
