package backend

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"minion/pkg/chat"
	"minion/pkg/config"
	"minion/tests/mock"
)

const (
	vLLMModels   = `{"data":[{"id":"org/m","owned_by":"vllm","max_model_len":65536}]}`
	llamaModels  = `{"data":[{"id":"/models/m.gguf","owned_by":"llamacpp","meta":{"n_ctx_train":131072}}]}`
	llamaProps   = `{"default_generation_settings":{"n_ctx":16384}}`
	ollamaModels = `{"data":[{"id":"a:latest","owned_by":"library"},{"id":"b:7b","owned_by":"library"},{"id":"nomic-embed-text"}]}`
	ollamaPS     = `{"models":[{"name":"b:7b","context_length":4096}]}`
	twoModels    = `{"data":[{"id":"a"},{"id":"b"}]}`
	noEndpoint   = `{"error":"Unexpected endpoint or method."}`
)

func statusModels(owner, status string) string {
	return fmt.Sprintf(`{"data":[{"id":"a","owned_by":%q,"status":{"value":"unloaded"}},{"id":"b","status":{"value":%q}}]}`, owner, status)
}

func TestDiscoveryFindsTheLoadedModelAndItsWindow(t *testing.T) {
	for _, test := range []struct {
		routes routes
		src    config.Source
		want   string
	}{
		{routes{"/v1/models": llamaModels, "/props": llamaProps}, config.Source{}, "llama.cpp /models/m.gguf 16384 true"},
		{routes{"/v1/models": llamaModels, "/props": llamaProps}, config.Source{Model: "any"}, "llama.cpp any 16384 true"},
		{routes{"/v1/models": llamaModels}, config.Source{}, "llama.cpp /models/m.gguf 0 true"},
		{routes{"/props": llamaProps}, config.Source{}, "llama.cpp default 16384 true"},
		{routes{"/v1/models": statusModels("llamacpp", "loaded"), "/props?model=b": llamaProps}, config.Source{}, "llama.cpp b 16384 true"},
		{routes{"/v1/models": statusModels("llama-swap", "loaded"), "/props?model=b": llamaProps}, config.Source{}, "llama-swap b 16384 true"},
		{routes{"/v1/models": statusModels("llama-swap", "loaded"), "/props?model=a": llamaProps}, config.Source{Model: "a"}, "llama-swap a 0 false"},
		{routes{"/v1/models": statusModels("llamacpp", "loaded"), "/props": llamaProps}, config.Source{Model: "c"}, "llama.cpp c 0 false"},
		{routes{"/v1/models": vLLMModels}, config.Source{}, "vLLM org/m 65536 true"},
		{routes{"/v1/models": vLLMModels}, config.Source{Context: 9000}, "vLLM org/m 9000 true"},
		{routes{"/v1/models": `{"data":[{"id":"m","owned_by":"sglang","max_model_len":40960}]}`}, config.Source{}, "SGLang m 40960 true"},
		{routes{"/v1/models": ollamaModels, "/api/ps": ollamaPS}, config.Source{}, "Ollama b:7b 4096 true"},
		{routes{"/v1/models": ollamaModels, "/api/ps": ollamaPS, "/api/show": `{"parameters":"num_ctx    20000"}`}, config.Source{Model: "a"}, "Ollama a 20000 false"},
		{routes{"/v1/models": twoModels, "*": noEndpoint, "/api/v1/models": `{"models":[{"key":"a"},
			{"key":"b","max_context_length":262144,"loaded_instances":[{"id":"b","config":{"context_length":4096}}]}]}`}, config.Source{}, "LM Studio b 4096 true"},
		{routes{"/v1/models": twoModels, "*": noEndpoint, "/api/v0/models": `{"data":[{"id":"a","state":"not-loaded"},
			{"id":"b","state":"loaded","loaded_context_length":8192}]}`}, config.Source{}, "LM Studio b 8192 true"},
		{routes{"/v1/models": `[{"id":"a","context_length":1},{"id":"b","context_length":200000}]`}, config.Source{Name: "together", Hosted: true, Model: "b"}, "Together b 200000 false"},
		{routes{"/v1/models": `{"data":[{"id":"models/g"}]}`, "/v1/models/g": `{"inputTokenLimit":1048576}`}, config.Source{Name: "gemini", Hosted: true, Model: "g"}, "Gemini g 1048576 false"},
		{routes{"/v1/models": `{"data":[{"id":"m","status":"ready","meta":null,"context_length":"?"}]}`}, config.Source{}, "OpenAI-compatible m 0 false"},
	} {
		test.src.BaseURL = newFront(t, mock.New(t), test.routes).url
		info, err := try(t, test.src).Info(t.Context())
		if got := fmt.Sprintf("%s %s %d %v", info.Kind, info.Model, info.Window, info.Loaded); got != test.want || err != nil {
			t.Errorf("got %s, %v; want %s", got, err, test.want)
		}
	}
}

func TestSeveralModelsAndNoneLoadedIsAChoice(t *testing.T) {
	f := newFront(t, mock.New(t), routes{"/v1/models": ollamaModels, "/api/ps": `{"models":[]}`})
	_, err := try(t, at(f.url)).complete(request())
	if choice, ok := errors.AsType[*ModelChoiceError](err); !ok || !slices.Equal(choice.Models, []string{"a:latest", "b:7b"}) {
		t.Errorf("got %v", err)
	}
}

func TestABaseURLWorksAsPeopleWriteIt(t *testing.T) {
	m := mock.New(t)
	m.Handle(func(mock.Request) mock.Reply { return mock.Say("Hi.") })
	for served, written := range map[string][]string{
		"/v1":            {"", "/", "/v1", "/v1/", "/v1/chat/completions"},
		"":               {""},
		"/llm/v1":        {"/llm", "/llm/v1"},
		"/v1beta/openai": {"/v1beta/openai/"},
	} {
		f := newFront(t, m, routes{served + "/models": vLLMModels, served + "/chat/completions": "chat"})
		for _, path := range written {
			for _, base := range []string{f.url + path, strings.TrimPrefix(f.url, "http://") + path} {
				c := try(t, at(base))
				if _, err := c.complete(request()); err != nil || c.Window() != 65536 {
					t.Errorf("%s: %v, window %d", base, err, c.Window())
				}
			}
		}
	}
}

func TestParsingOfBaseURLs(t *testing.T) {
	for base, want := range map[string]string{
		"api.example.com":                  "https://api.example.com/v1 false",
		"gpu:8000":                         "http://gpu:8000/v1 true",
		"box.example.com:8000/api/paas/v4": "http://box.example.com:8000/api/paas/v4 false",
		" [::1]:9/ ":                       "http://[::1]:9/v1 true",
		"100.101.1.2:9":                    "http://100.101.1.2:9/v1 true",
		"https://me:pw@a.lan/v1?key=k":     "https://a.lan/v1 true",
		"ftp://a":                          "invalid",
		"http://":                          "invalid",
	} {
		l := newLink(at(base), nil)
		got := fmt.Sprint(l, l.private)
		if l.err != nil {
			got = "invalid"
		}
		if got != want {
			t.Errorf("%q gave %s, want %s", base, got, want)
		}
	}
}

func TestAMissWhileLoadingIsNotRemembered(t *testing.T) {
	var asked atomic.Int32
	c := try(t, at(serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case asked.Add(1) <= 10:
			http.Error(w, `{"error":{"message":"Loading model","code":503}}`, http.StatusServiceUnavailable)
		case r.Method == http.MethodGet:
			fmt.Fprint(w, vLLMModels)
		default:
			fmt.Fprint(w, sse(say("Hi."), stop))
		}
	})))
	if c.must(request()); c.Window() != 65536 || strings.Count(c.notices(), "loading the model") != 1 {
		t.Errorf("window %d after\n%s", c.Window(), c.notices())
	}
}

func TestASlowListDoesNotHoldUpANamedModel(t *testing.T) {
	release := make(chan struct{})
	defer close(release)
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			<-release
		}
		fmt.Fprint(w, sse(say("Hi."), stop))
	})
	c := try(t, config.Source{BaseURL: url, Model: "m"})
	c.patience = 0
	c.must(request())
	select {
	case <-c.discover().done:
		t.Error("the request waited for discovery")
	default:
	}
}

// Ollama loads a model at the first request, with a small window, and drops
// what does not fit without a word.
func TestOllamaIsAskedAgainAndCaughtCutting(t *testing.T) {
	m := mock.New(t)
	f := newFront(t, m, routes{"/v1/models": ollamaModels, "/api/ps": `{"models":[]}`,
		"/api/show": `{"capabilities":["tools"],"parameters":"stop  \"x\"\ntemperature    0.6\ntop_p   0.95\ntop_k 20"}`})
	m.Handle(func(mock.Request) mock.Reply {
		f.set("/api/ps", ollamaPS)
		return mock.Reply{Raw: sse(say("Hi."), stop, `{"usage":{"prompt_tokens":2050,"completion_tokens":2}}`)}
	})
	c := try(t, config.Source{BaseURL: f.url, Model: "b:7b"})
	req := request()
	req.Estimate = 2200
	if c.must(req); c.Window() != 4096 {
		t.Errorf("the window is %d", c.Window())
	}
	if contains(t, c.notices(), "4096 tokens", "OLLAMA_CONTEXT_LENGTH"); len(c.Known().Warnings) > 0 {
		t.Error("the warning would be given twice")
	}
	contains(t, string(m.Wait(1).Body), `"temperature":0.6`, `"top_p":0.95`)

	req.Estimate = 6000
	reply, err := c.complete(req)
	if _, overflow := errors.AsType[*chat.OverflowError](err); !overflow || reply.Message.Text != "" {
		t.Errorf("got %+v, %v", reply, err)
	}
	req.Messages = append(req.Messages, chat.Message{Role: chat.RoleAssistant, Text: "a", Reasoning: strings.Repeat("so then ", 2000)}, user("b"))
	c.must(req) // a template that leaves out old reasoning has cut nothing
}

func TestSignsOfACutPrompt(t *testing.T) {
	for sizes, want := range map[[3]int]bool{
		{4300, 4096, 4096}: true,  // cut to the window
		{5000, 3900, 4096}: true,  // old messages dropped
		{3900, 2050, 4096}: true,  // underestimated, and cut to half
		{9000, 4000, 0}:    true,  // the window is unknown
		{4000, 3500, 4096}: false, // overestimated
		{900, 500, 4096}:   false, // too short to have been cut
	} {
		if wasCut(sizes[0], sizes[1], sizes[2]) != want {
			t.Errorf("sent, read and window %v: want %v", sizes, want)
		}
	}
}

func TestOllamaMayRunAModelUnderAnotherName(t *testing.T) {
	f := newFront(t, mock.New(t, mock.Say("Hi.")), routes{"/v1/models": ollamaModels, "/api/ps": ollamaPS})
	c := try(t, config.Source{BaseURL: f.url, Model: "a"})
	before, _ := c.Info(t.Context())
	if c.must(request()); before.Window != 0 || c.Window() != 4096 {
		t.Errorf("the window was %d, then %d", before.Window, c.Window())
	}
}

func TestDetectTakesTheFirstModelServer(t *testing.T) {
	closed := httptest.NewServer(nil)
	closed.Close()
	var (
		page    = serve(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") })
		api     = serve(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"ok":true}`) })
		empty   = serve(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"object":"list","data":null}`) })
		loading = serve(t, func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, "Loading model", http.StatusServiceUnavailable)
		})
		a, b = mock.New(t).URL, mock.New(t).URL
	)
	for want, urls := range map[string][]string{
		a:       {closed.URL, page, api, empty, a, b},
		loading: {loading, a},
		empty:   {page, empty},
	} {
		if src, err := Detect(t.Context(), urls); src.BaseURL != want || err != nil {
			t.Errorf("%v gave %s, %v; want %s", urls, src.BaseURL, err, want)
		}
	}
	_, err := Detect(t.Context(), []string{closed.URL, page})
	contains(t, fmt.Sprint(err), closed.URL, "llama-server -m", "--url")
}
