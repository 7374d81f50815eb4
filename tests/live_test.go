//go:build live

package tests

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"minion/pkg/chat"
	"minion/tests/mock"
)

func TestLiveLlama(t *testing.T) {
	url := startLlama(t, smallestModel)
	t.Run("the model calls a tool and answers from its result", func(t *testing.T) {
		answersFromAFile(t, newUser(t, url))
	})
	t.Run("doctor", func(t *testing.T) {
		doctorSays(t, newUser(t, url), "llama.cpp", "8192 tokens", "native calls")
	})
	t.Run("only new tokens are read in twenty steps", func(t *testing.T) {
		keepsTheCache(t, url)
	})
}

// answersFromAFile asks for a word that the model can learn only by a call.
// For so small a model, a new word in the system prompt or another processor's
// rounding can tip a reply, so one of several wordings is enough.
func answersFromAFile(t *testing.T, u *user) {
	u.write("notes.txt", "The password is tangerine.\n")
	u.setenv("MINION_MAX_TOKENS=100", "MINION_MAX_STEPS=3")
	for _, task := range []string{
		"Read the file notes.txt and tell me the password in it.",
		"Use read_file on notes.txt and tell me the password.",
		"Read notes.txt. What is the password?",
		"Call the tool read_file with the path notes.txt, then say what the password is.",
		"Read the file notes.txt.",
	} {
		r := u.pipe(task, "--json")
		events := r.events()
		results, outcome := only[chat.ToolResult](events), only[chat.Outcome](events)[0]
		if outcome.Status == chat.StatusError {
			t.Fatal(r)
		}
		t.Logf("%q: %d calls, then %s: %q", task, len(results), outcome.Status, outcome.Text)
		if r.code == 0 && len(results) > 0 && strings.Contains(outcome.Text, "tangerine") {
			return
		}
	}
	t.Error("no wording led to a call, and to an answer with the password")
}

func doctorSays(t *testing.T, u *user, findings ...string) {
	r := u.run("doctor")
	t.Log(r)
	for _, finding := range findings {
		if !strings.Contains(r.stdout, finding) {
			t.Errorf("doctor does not say %q", finding)
		}
	}
}

// keepsTheCache scripts a task, since no small model lasts twenty steps, and
// has the real server read each request. Its second prompt follows a resume.
func keepsTheCache(t *testing.T, url string) {
	server := mock.New(t)
	server.SetWindow(8192)
	u := newUser(t, server.URL)
	for _, name := range []string{"a.py", "b.py"} {
		u.write(name, "def double(n):\n    return n * 3\n")
		server.Add(
			mock.Call("list_dir", `{"path":"."}`),
			mock.Call("search", mock.Args("pattern", "double", "path", name)),
			mock.Call("read_file", mock.Args("path", "absent/"+name)),
			mock.Call("read_file", mock.Args("path", name)).And("run_bash", `{"command":"ls"}`),
			mock.Reply{Text: "It triples."}.And("edit_file", mock.Args("path", name, "old", "n * 3", "new", "n * 2")),
			mock.Call("write_file", mock.Args("path", name+".txt", "content", "<fixed> & \"é\"\n")),
			mock.Call("run_bash", mock.Args("command", "grep -c 2 "+name)),
			mock.Call("run_bash", `{"command":"exit 3"}`),
			mock.Call("read_file", mock.Args("symbol", "double", "path", name)),
			mock.Say("Fixed."))
	}
	u.run("--approval", "medium", "Fix a.py.").exits(0)
	u.run("--approval", "high", "--continue", "Now b.py.").exits(0)

	var previous, cached, all int
	for _, req := range server.Requests() {
		cost := prefill(t, url, req)
		if previous == 0 {
			cost.Cached, cost.New = 0, cost.Cached+cost.New // earlier tests warmed the cache
		}
		if cost.Cached < previous {
			t.Errorf("request %d: %d tokens came from the cache, want all %d of the request before", req.Number, cost.Cached, previous)
		}
		previous = cost.Cached + cost.New
		cached, all = cached+cost.Cached, all+previous
	}
	if n := len(server.Requests()); n != 20 {
		t.Errorf("got %d requests, want 20", n)
	}
	t.Logf("%d of %d prompt tokens came from the cache (%.1f%%); the last prompt had %d", cached, all, 100*float64(cached)/float64(all), previous)
}

func TestLiveRunStartsAServerOnlyIfNoneAnswers(t *testing.T) {
	script, err := filepath.Abs("../scripts/with-server")
	must(t, err)
	hey := func(url string) result {
		// The small model lies where the default would, in a cache that has the real one's tools.
		u := newUser(t, url)
		model := u.path("~/.cache/minion/models/Qwen/Qwen3-4B-GGUF/Qwen3-4B-Q4_K_M.gguf")
		must(t, os.MkdirAll(filepath.Dir(model), 0o755))
		must(t, os.Symlink(modelFile(t, smallestModel), model))
		must(t, os.Symlink(cached(t, "tools"), u.path("~/.cache/minion/tools")))
		u.setenv("MINION_MAX_TOKENS=8", "MINION_MAX_STEPS=1")
		return finish(t, u.commandContext(t.Context(), script, u.program, "--json", "hey"))
	}
	if r := hey(mock.New(t, mock.Say("hello")).URL).exits(0); r.stderr != "" {
		t.Errorf("with a server running, got %s", r)
	}

	r := hey("http://" + freeAddress(t))
	if events := r.events(); len(only[chat.Usage](events)) != 1 || !strings.Contains(r.stdout, "Qwen3-4B") {
		t.Fatalf("want a reply from the default model, got %s", r)
	}
	_, url, _ := strings.Cut(r.stderr, "Serving at ")
	if resp, err := http.Get(strings.Fields(url)[0]); !errors.Is(err, syscall.ECONNREFUSED) {
		t.Errorf("the server outlives minion: got %v, %v", resp, err)
	}
}

func TestLiveOllama(t *testing.T) {
	need(t, "ollama")
	address := freeAddress(t)
	u := newUser(t, "http://"+address)
	u.setenv("OLLAMA_HOST="+address, "OLLAMA_NO_CLOUD=1", "OLLAMA_CONTEXT_LENGTH=4096")
	startDaemon(t, u.commandContext(t.Context(), "ollama", "serve"), `Listening on (\S+)`)

	template, err := os.ReadFile("testdata/smollm2.tmpl")
	must(t, err)
	u.write("~/Modelfile", fmt.Sprintf("FROM %q\nTEMPLATE \"\"\"%s\"\"\"\n", modelFile(t, smallestModel), template))
	finish(t, u.commandContext(t.Context(), "ollama", "create", "small", "--file", u.path("~/Modelfile"))).exits(0)
	u.write("~/.minion/config.toml", fmt.Sprintf(`source = "local"
		sources.local = { base_url = "http://%s/v1", body = { temperature = 0, seed = 1 } }`, address))

	answersFromAFile(t, u)
	doctorSays(t, u, "Ollama", "4096 tokens", "native calls")
}
