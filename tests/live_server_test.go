//go:build live || bench || eval

package tests

import (
	"bytes"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"minion/tests/mock"
)

// smallestModel is the smallest that calls a tool by itself; the 135M does not.
const smallestModel = "HuggingFaceTB/SmolLM2-360M-Instruct"

// cached returns a path in the folder that the scripts install into.
func cached(t testing.TB, name string) string {
	t.Helper()
	cmd := exec.Command("bash", "-c", `source ../scripts/common.sh && printf %s "$cache"`)
	return filepath.Join(finish(t, cmd).exits(0).stdout, name)
}

// modelFile returns the path of a model, which is fetched on first use.
func modelFile(t testing.TB, model string) string {
	t.Helper()
	return strings.TrimSpace(finish(t, exec.Command("../scripts/model", model)).exits(0).stdout)
}

// startLlama runs llama-server as make run does, but with greedy sampling,
// until the test ends. It returns the server's URL.
func startLlama(t testing.TB, model string, args ...string) string {
	t.Helper()
	args = append([]string{model, "--temp", "0", "--seed", "1"}, args...)
	cmd := exec.CommandContext(t.Context(), "../scripts/serve", args...)
	return startDaemon(t, cmd, `listening on (http://\S+)`)
}

// startDaemon runs a server until the test ends. It waits for the pattern in
// the server's log, and returns the pattern's first group.
func startDaemon(t testing.TB, cmd *exec.Cmd, pattern string) string {
	t.Helper()
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	must(t, err)
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = 10 * time.Second
	must(t, cmd.Start())
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait() // it is expected to be interrupted
		close(exited)
	}()
	t.Cleanup(func() { <-exited })

	ready := regexp.MustCompile(pattern)
	for stopped := false; ; {
		select {
		case <-exited:
			stopped = true
		case <-time.After(50 * time.Millisecond):
		}
		text, err := os.ReadFile(log.Name())
		must(t, err)
		if stopped {
			t.Fatalf("%s stopped:\n%s", cmd, text)
		}
		if match := ready.FindSubmatch(text); match != nil {
			return string(match[1])
		}
	}
}

// freeAddress returns a loopback address on which nothing listens.
func freeAddress(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	return listener.Addr().String()
}

// A prefillCost is llama-server's account of reading one prompt.
type prefillCost struct {
	Cached int     `json:"cache_n"`
	New    int     `json:"prompt_n"`
	Millis float64 `json:"prompt_ms"`
}

// prefill has llama-server read a recorded request and write one token.
func prefill(t testing.TB, url string, req mock.Request) prefillCost {
	t.Helper()
	var fields map[string]json.RawMessage
	must(t, json.Unmarshal(req.Body, &fields))
	fields["stream"], fields["max_tokens"] = []byte("false"), []byte("1")
	delete(fields, "max_completion_tokens")
	delete(fields, "stream_options")
	body, err := json.Marshal(fields)
	must(t, err)

	resp, err := http.Post(url+"/v1/chat/completions", "application/json", bytes.NewReader(body))
	must(t, err)
	defer resp.Body.Close()
	body, err = io.ReadAll(resp.Body)
	must(t, err)
	var reply struct{ Timings *prefillCost }
	if json.Unmarshal(body, &reply) != nil || reply.Timings == nil {
		t.Fatalf("request %d: %s: %s", req.Number, resp.Status, body)
	}
	return *reply.Timings
}
