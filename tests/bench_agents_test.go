//go:build bench || eval

package tests

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

var agentsFlag = flag.String("agents", "", "the agents to run, with commas between")

// A contender is a coding agent that can be pointed at a server and given a task.
type contender struct {
	name       string
	configFile string
	config     string // takes the base URL, the model, the window and the most tokens in a reply
	env        []string
	args       []string // the task follows them
	jsonArgs   []string // added for events on stdout
	failedCall []string // what the event of a failed call contains
}

var contenders = []contender{{
	name:       "minion",
	configFile: "~/.minion/config.toml",
	config: `source = "local"
		approval = "medium"
		max_tokens = %[4]d
		sources.local = { base_url = %[1]q, model = %[2]q, context = %[3]d }`,
	jsonArgs:   []string{"--json"},
	failedCall: []string{`{"type":"tool_result"`, `"ok":false`},
}, {
	name:       "pi",
	configFile: "~/.pi/agent/models.json",
	config: `{"providers": {"local": {"baseUrl": %q, "api": "openai-completions", "apiKey": "x",
		"models": [{"id": %q, "contextWindow": %d, "maxTokens": %d}]}}}`,
	env:        []string{"PI_OFFLINE=1", "PI_TELEMETRY=0", "PI_SKIP_VERSION_CHECK=1"},
	args:       []string{"--print"},
	jsonArgs:   []string{"--mode", "json"},
	failedCall: []string{`{"type":"tool_execution_end"`, `"isError":true`},
}, {
	name:       "crush",
	configFile: "~/.config/crush/crush.json",
	config: `{"options": {"disable_metrics": true, "disable_provider_auto_update": true, "disable_default_providers": true},
		"providers": {"local": {"type": "openai-compat", "base_url": %[1]q, "api_key": "x",
			"models": [{"id": %[2]q, "name": "local", "context_window": %[3]d, "default_max_tokens": %[4]d}]}},
		"models": {"large": {"provider": "local", "model": %[2]q}, "small": {"provider": "local", "model": %[2]q}}}`,
	env:  []string{"CRUSH_DISABLE_METRICS=1"},
	args: []string{"run", "--quiet"},
}}

// chosenContenders returns those named by -agents, or else by preset, that can run here.
func chosenContenders(t *testing.T, preset string) (chosen []contender) {
	t.Helper()
	t.Setenv("PATH", cached(t, "tools/peers/bin")+string(os.PathListSeparator)+os.Getenv("PATH"))
	if *agentsFlag != "" {
		preset = *agentsFlag
	}
	for name := range strings.SplitSeq(preset, ",") {
		i := slices.IndexFunc(contenders, func(c contender) bool { return c.name == name })
		_, missing := exec.LookPath(name)
		switch {
		case i < 0:
			t.Fatalf("-agents: %q is not minion, pi or crush", name)
		case i > 0 && missing != nil:
			t.Logf("skipping %s: it is not installed; scripts/bench-setup installs it", name)
		case i > 0 && isolation() == nil:
			t.Logf("skipping %s: it calls home, and unshare and ip cannot make a network namespace here", name)
		default:
			chosen = append(chosen, contenders[i])
		}
	}
	return chosen
}

// isolation returns the words that run a command in a network namespace that
// has only loopback, or nil if there can be none.
var isolation = sync.OnceValue(func() []string {
	words := []string{"unshare", "--map-root-user", "--net", "sh", "-c", `PATH=$PATH:/usr/sbin ip link set lo up && exec "$@"`, "sh"}
	if exec.Command(words[0], append(words[1:], "true")...).Run() != nil {
		return nil
	}
	return words
})

var buildLauncher = sync.OnceValues(func() ([]byte, error) { return goBuild("launch", "-tags", "bench", "./launch") })

// A trial is a user who runs one agent, cut off from the network and unable
// to write outside the trial's folders.
type trial struct {
	*user
	agent   contender
	address string // where the agent finds its server
	goCache string // shared by all trials, and apart from the real user's
}

func newTrial(t testing.TB, agent contender, model string, window, maxTokens int) *trial {
	t.Helper()
	address := freeAddress(t)
	url := "http://" + address + "/v1"
	tr := &trial{newUser(t, url), agent, address, cached(t, "go-build")}
	must(t, os.MkdirAll(tr.goCache, 0o700))
	if agent.name != "minion" {
		tr.program = agent.name
	}
	tr.write(agent.configFile, fmt.Sprintf(agent.config, url, model, window, maxTokens))
	tr.setenv(agent.env...)
	tr.setenv("GOCACHE="+tr.goCache, "GOTOOLCHAIN=local", "PYTHONDONTWRITEBYTECODE=1")
	return tr
}

// words returns the agent's command line with the given arguments at its end.
func (tr *trial) words(args ...string) []string {
	return slices.Concat([]string{tr.program}, tr.agent.args, args)
}

// A processCost is what a command and the children that it waited for took.
type processCost struct {
	Start time.Time
	CPU   time.Duration
	Peak  int64 // resident bytes of the largest process
	Code  int   // the exit code, or -1 if the command was killed
}

// launch returns a command that runs words with server at the trial's address,
// and a function that returns the cost once the command has ended.
func (tr *trial) launch(ctx context.Context, server http.Handler, words ...string) (*exec.Cmd, func() processCost) {
	t := tr.t
	writable := filepath.Dir(tr.dir) + string(os.PathListSeparator) + tr.goCache
	words = slices.Concat(isolation(), []string{built(t, buildLauncher, "launch"), tr.address, writable}, words)
	cmd := tr.commandContext(ctx, words[0], words[1:]...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }

	ours, theirs := socketPair(t)
	cmd.ExtraFiles = []*os.File{theirs}
	done := make(chan processCost, 1)
	go func() {
		defer ours.Close()
		cost := processCost{Code: -1}
		if listener := receiveListener(ours); listener != nil {
			s := http.Server{Handler: server}
			go func() { _ = s.Serve(listener) }()
			_, _ = ours.Write([]byte{0})
			_ = json.NewDecoder(ours).Decode(&cost) // a launcher that is killed sends nothing
			s.Close()
		}
		done <- cost
	}()
	return cmd, func() processCost {
		theirs.Close()
		return <-done
	}
}

func socketPair(t testing.TB) (*net.UnixConn, *os.File) {
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	must(t, err)
	syscall.CloseOnExec(fds[1])
	file := os.NewFile(uintptr(fds[0]), "launcher")
	defer file.Close()
	conn, err := net.FileConn(file)
	must(t, err)
	return conn.(*net.UnixConn), os.NewFile(uintptr(fds[1]), "parent")
}

// receiveListener returns nil if the launcher failed, which then says why.
func receiveListener(conn *net.UnixConn) net.Listener {
	control := make([]byte, syscall.CmsgSpace(4))
	_, n, _, _, _ := conn.ReadMsgUnix(make([]byte, 1), control)
	messages, _ := syscall.ParseSocketControlMessage(control[:max(n, 0)])
	if len(messages) == 0 {
		return nil
	}
	fds, err := syscall.ParseUnixRights(&messages[0])
	if err != nil {
		return nil
	}
	file := os.NewFile(uintptr(fds[0]), "listener")
	defer file.Close()
	listener, _ := net.FileListener(file)
	return listener
}

// printTable prints rows as Markdown, with the first as the heading.
func printTable(title string, rows [][]string) {
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], len(cell))
		}
	}
	rule := make([]string, len(widths))
	for i, width := range widths {
		rule[i] = strings.Repeat("-", width)
	}
	fmt.Printf("\n%s\n\n", title)
	for _, row := range slices.Insert(rows, 1, rule) {
		for i, cell := range row {
			fmt.Printf("| %-*s ", widths[i], cell)
		}
		fmt.Println("|")
	}
	fmt.Println()
}
