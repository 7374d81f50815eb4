package backend

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"minion/pkg/chat"
	"minion/pkg/config"
	"minion/tests/mock"
)

var testTools = []chat.Spec{
	{Name: "read_file", Parameters: json.RawMessage(`{"type":"object","properties":{"path":{"type":"string"},"limit":{"type":"integer"}}}`)},
	{Name: "list_dir", Parameters: json.RawMessage(`{"type":"object","properties":{"path":{"type":"string"}}}`)},
}

func system(text string) chat.Message { return chat.Message{Role: chat.RoleSystem, Text: text} }
func user(text string) chat.Message   { return chat.Message{Role: chat.RoleUser, Text: text} }

func assistant(text string, ids ...string) chat.Message {
	m := chat.Message{Role: chat.RoleAssistant, Text: text}
	for _, id := range ids {
		m.Calls = append(m.Calls, chat.Call{ID: id, Name: "read_file", Args: `{"path":"a","limit":1}`})
	}
	return m
}

func result(id, text string) chat.Message {
	return chat.Message{Role: chat.RoleTool, CallID: id, Text: text}
}

func request(more ...chat.Message) chat.Request {
	return chat.Request{Messages: append([]chat.Message{system("Be brief."), user("hey")}, more...), Tools: testTools, MaxTokens: 16000}
}

// routes maps a path, with its query, to the body that answers it.
type routes map[string]string

// A front makes the mock look like another kind of server.
type front struct {
	url string

	mu     sync.Mutex
	routes routes
}

func newFront(t *testing.T, m *mock.Server, r routes) *front {
	f := &front{routes: r}
	target, _ := url.Parse(m.URL)
	proxy := &httputil.ReverseProxy{Rewrite: func(p *httputil.ProxyRequest) {
		p.Out.URL = target.JoinPath("chat/completions")
	}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		f.mu.Lock()
		body, ok := f.routes[req.URL.RequestURI()]
		other, catchAll := f.routes["*"]
		f.mu.Unlock()
		switch {
		case body == "chat" || !ok && req.URL.Path == "/v1/chat/completions":
			proxy.ServeHTTP(w, req)
		case ok:
			fmt.Fprint(w, body)
		case catchAll:
			fmt.Fprint(w, other)
		default:
			http.NotFound(w, req)
		}
	}))
	t.Cleanup(server.Close)
	f.url = server.URL
	return f
}

func (f *front) set(path, body string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.routes[path] = body
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// A trial is a Client that does not sleep, and a record of what it did.
type trial struct {
	*Client
	t      *testing.T
	events []chat.Event
	waits  []time.Duration
}

func try(t *testing.T, src config.Source, change ...func(*Options)) *trial {
	o := Options{Session: "s 1", Retries: 3, SendReasoning: true, Recovery: config.Recovery{
		Temperature: 1, TopP: 0.95, MinP: 0.02, RepeatPenalty: 1.2, RepeatLastN: 512, DryMultiplier: 0.8, DryBase: 1.75, DryAllowedLength: 2,
	}}
	for _, f := range change {
		f(&o)
	}
	c := &trial{Client: New(src, o), t: t}
	c.patience = mock.Patience
	c.sleep = func(_ context.Context, d time.Duration) error {
		c.waits = append(c.waits, d)
		return nil
	}
	return c
}

func at(url string) config.Source { return config.Source{BaseURL: url} }

func (c *trial) complete(req chat.Request) (chat.Reply, error) {
	return c.Complete(c.t.Context(), req, func(e chat.Event) { c.events = append(c.events, e) })
}

func (c *trial) must(req chat.Request) chat.Reply {
	c.t.Helper()
	reply, err := c.complete(req)
	if err != nil {
		c.t.Fatal(err)
	}
	return reply
}

func (c *trial) notices() (text string) {
	for _, e := range c.events {
		if n, ok := e.(chat.Notice); ok {
			text += n.Text + "\n"
		}
	}
	return text
}

func contains(t *testing.T, got string, want ...string) {
	t.Helper()
	for _, w := range want {
		if !strings.Contains(got, w) {
			t.Errorf("%q is not in:\n%s", w, got)
		}
	}
}

func TestASilentServerIsAwaitedUntilCancelled(t *testing.T) {
	m := mock.New(t, mock.Reply{Hold: make(chan struct{})})
	c := try(t, at(m.URL))
	if transport := c.link.client.Transport.(*http.Transport); c.link.client.Timeout != 0 || transport.ResponseHeaderTimeout != 0 {
		t.Error("a slow prefill would time out")
	}
	ctx, cancel := context.WithCancel(t.Context())
	go func() { m.Wait(1); cancel() }()
	if _, err := c.Complete(ctx, request(), func(chat.Event) {}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestAnInterruptKeepsTheTextAndNoCall(t *testing.T) {
	m := mock.New(t, mock.Reply{Text: "So far", Pause: make(chan struct{})}.And("list_dir", "{}"))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	reply, err := try(t, at(m.URL)).Complete(ctx, request(), func(e chat.Event) {
		if p, ok := e.(chat.Progress); ok && p.Activity == "writing list_dir" {
			cancel()
		}
	})
	if !errors.Is(err, context.Canceled) || reply.Message.Text != "So far" || reply.Message.Calls != nil {
		t.Errorf("got %+v, %v", reply, err)
	}
}

func TestWarmSendsTheStartOfTheRealRequest(t *testing.T) {
	m := mock.New(t, mock.Say("Hello."))
	c := try(t, config.Source{BaseURL: m.URL, Body: map[string]any{"max_tokens": int64(99)}})
	if err := c.Warm(t.Context(), chat.Request{Messages: request().Messages[:1], Tools: testTools}); err != nil {
		t.Fatal(err)
	}
	c.must(request())
	warm, real := m.WaitWarmup(1), m.Wait(1)
	for _, field := range []string{"tools", "chat_template_kwargs"} {
		if warm.Field(field) != real.Field(field) {
			t.Errorf("%s is %s, then %s", field, warm.Field(field), real.Field(field))
		}
	}
	if warm.Messages[0].Text != real.Messages[0].Text || warm.Last().Role != chat.RoleUser || real.Field("max_tokens") != "99" {
		t.Errorf("warmed with %s\nthen sent %s", warm.Body, real.Body)
	}
}

func TestWarmLoadsNothingAndPaysNobody(t *testing.T) {
	for name, test := range map[string]struct {
		models string
		hosted bool
	}{
		"unloaded": {`{"data":[{"id":"m","owned_by":"llama-swap","status":{"value":"unloaded"}}]}`, false},
		"a proxy":  {`{"data":[{"id":"m"}]}`, false},
		"hosted":   {vLLMModels, true},
	} {
		m := mock.New(t)
		c := try(t, config.Source{BaseURL: newFront(t, m, routes{"/v1/models": test.models}).url, Hosted: test.hosted})
		if err := c.Warm(t.Context(), request()); err != nil || len(m.Warmups()) > 0 {
			t.Errorf("%s: %d requests, %v", name, len(m.Warmups()), err)
		}
	}
}

func TestARealRequestEndsTheWarmUp(t *testing.T) {
	warming := make(chan struct{})
	c := try(t, at(serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch body, _ := io.ReadAll(r.Body); {
		case r.Method == http.MethodGet:
			fmt.Fprint(w, vLLMModels)
		case strings.Contains(string(body), `"max_tokens":1,`):
			close(warming)
			<-r.Context().Done()
		default:
			fmt.Fprint(w, sse(say("Hi."), stop))
		}
	})))
	ended := make(chan error)
	go func() { ended <- c.Warm(t.Context(), request()) }()
	<-warming
	c.must(request())
	if err := <-ended; err != nil {
		t.Error(err)
	}
}

func TestTheKeyStaysOutOfLogsAndErrors(t *testing.T) {
	const key = "sk-0123456789"
	m := mock.New(t, mock.Say("Hi."), mock.Fail(401, "wrong key "+key), mock.Reply{Raw: sse(`{"error":{"code":403,"message":"not ` + key + `"}}`)})
	var log strings.Builder
	c := try(t, config.Source{BaseURL: m.URL, APIKey: key}, func(o *Options) { o.Log = &log })
	c.must(request())
	for range 2 {
		if _, err := c.complete(request()); err == nil || strings.Contains(err.Error(), key) {
			t.Errorf("got %v", err)
		}
	}
	for line := range strings.Lines(log.String()) {
		if !json.Valid([]byte(line)) || strings.Contains(line, key) {
			t.Errorf("logged %s", line)
		}
	}
	contains(t, log.String(), `"dir":"req","data":{`, `"dir":"resp"`, `"Hi."`, `"dir":"error"`)
	contains(t, m.Wait(1).Header.Get("Authorization"), "Bearer "+key)
}

func TestARedirectNeverLeavesTheServer(t *testing.T) {
	elsewhere := serve(t, func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s was sent on", r.URL) })
	here := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/v1/models":
			http.Redirect(w, r, "/list", http.StatusTemporaryRedirect)
		case "/list":
			fmt.Fprint(w, vLLMModels)
		default:
			http.Redirect(w, r, elsewhere+r.URL.Path, http.StatusTemporaryRedirect)
		}
	})
	c := try(t, config.Source{BaseURL: here, APIKey: "secret"})
	if _, err := c.complete(request()); err == nil || !strings.Contains(err.Error(), "redirects to "+elsewhere) || c.Window() == 0 || c.waits != nil {
		t.Errorf("got %v after %v", err, c.waits)
	}
}

func TestDoctor(t *testing.T) {
	report := func(m *mock.Server) (text string) {
		for _, f := range try(t, at(m.URL)).Doctor(t.Context(), testTools) {
			text += map[bool]string{true: "ok ", false: "bad "}[f.OK] + f.Topic + ": " + f.Text + " > " + f.Fix + "\n"
		}
		return text
	}
	contains(t, report(mock.New(t, mock.Call("list_dir", `{"path":"src"}`))),
		"ok server: llama.cpp at", "ok model: mock", "ok window: 32768", "ok tools: native", "ok cache: ")
	small := mock.New(t, mock.Say("I cannot."))
	small.SetWindow(2048)
	contains(t, report(small), "bad window: a window of 2048", "> start llama-server with -c", "bad tools: native calls, but the model made none")
	contains(t, report(mock.New(t, mock.Fail(401, "Invalid API Key"))), "bad model: ", "> give the source an api_key")

	forgetful := outcome{form: form{server: server{kind: vLLM}}, cacheCounted: true}
	if f := checkCache(chat.Usage{Input: 400}, forgetful); f.OK || f.Fix == "" {
		t.Errorf("a miss gave %+v", f)
	}
}
