// Package mock is a scripted Chat Completions server for tests. It listens on
// loopback and describes itself, counts tokens and refuses a long prompt as
// llama.cpp does. It applies no chat template.
package mock

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	"minion/pkg/chat"
)

// Patience is how long a test waits for something that should happen at once.
const Patience = time.Minute

// A Server answers requests from a script. Its methods are safe for concurrent use.
type Server struct {
	URL     string       // the base URL, ending in /v1
	Handler http.Handler // serves URL, and can serve another listener

	t       testing.TB
	closing chan struct{}

	mu       sync.Mutex
	model    string
	window   int
	script   []Reply
	handler  func(Request) Reply
	requests []Request
	warmups  []Request
	cache    string        // the latest prompt and its reply
	arrived  chan struct{} // closed and replaced at each request
}

// New starts a server that gives the replies in order and stops with the test.
// A request past the script's end fails the test, unless there is a handler.
// The server has one model, "mock", with a window of 32,768 tokens.
func New(t testing.TB, replies ...Reply) *Server {
	s := &Server{
		t: t, model: "mock", window: 32768, script: replies,
		closing: make(chan struct{}), arrived: make(chan struct{}),
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /v1/models", s.serveModels)
	mux.HandleFunc("GET /props", s.serveProps)
	mux.HandleFunc("POST /v1/chat/completions", s.serveChat)
	server := httptest.NewServer(mux)
	t.Cleanup(func() {
		close(s.closing)
		server.CloseClientConnections()
		server.Close()
	})
	s.URL, s.Handler = server.URL+"/v1", mux
	return s
}

// SetModel renames the model.
func (s *Server) SetModel(id string) { s.locked(func() { s.model = id }) }

// SetWindow sets the context window. A prompt that fills it is recorded and
// refused, and takes no reply from the script.
func (s *Server) SetWindow(tokens int) { s.locked(func() { s.window = tokens }) }

// Add appends replies to the script.
func (s *Server) Add(replies ...Reply) { s.locked(func() { s.script = append(s.script, replies...) }) }

// Handle makes f answer once the script has run out. Requests that overlap
// call f concurrently.
func (s *Server) Handle(f func(Request) Reply) { s.locked(func() { s.handler = f }) }

// Requests returns the chat requests so far, without the warm-ups.
func (s *Server) Requests() (requests []Request) {
	s.locked(func() { requests = slices.Clone(s.requests) })
	return requests
}

// Warmups returns the requests for a single token, which only fill the cache.
// They take no reply from the script.
func (s *Server) Warmups() (requests []Request) {
	s.locked(func() { requests = slices.Clone(s.warmups) })
	return requests
}

// Wait returns the nth request, counted from 1, once it has arrived.
func (s *Server) Wait(n int) Request { s.t.Helper(); return s.wait(n, s.Requests) }

// WaitWarmup is Wait for warm-ups.
func (s *Server) WaitWarmup(n int) Request { s.t.Helper(); return s.wait(n, s.Warmups) }

func (s *Server) wait(n int, list func() []Request) Request {
	s.t.Helper()
	timeout := time.After(Patience)
	for {
		var arrived chan struct{}
		s.locked(func() { arrived = s.arrived })
		requests := list()
		if len(requests) >= n {
			return requests[n-1]
		}
		select {
		case <-arrived:
		case <-timeout:
			s.t.Fatalf("mock: got %d requests, want %d", len(requests), n)
		}
	}
}

func (s *Server) locked(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}

func (s *Server) serveModels(w http.ResponseWriter, _ *http.Request) {
	s.locked(func() {
		model := object{"id": s.model, "object": "model", "owned_by": "llamacpp", "meta": object{"n_ctx": s.window}}
		writeJSON(w, object{"object": "list", "data": []object{model}})
	})
}

func (s *Server) serveProps(w http.ResponseWriter, _ *http.Request) {
	s.locked(func() {
		writeJSON(w, object{
			"default_generation_settings": object{"n_ctx": s.window},
			"total_slots":                 1,
			"chat_template_caps":          object{"supports_tools": true, "supports_tool_calls": true},
		})
	})
}

func (s *Server) serveChat(w http.ResponseWriter, r *http.Request) {
	req := Request{Time: time.Now(), Header: r.Header}
	var err error
	if req.Body, err = io.ReadAll(r.Body); err != nil {
		return // the client has gone
	}
	var reply Reply
	if err := req.decode(); err != nil {
		s.t.Errorf("mock: bad request: %v", err)
		reply = Fail(http.StatusBadRequest, err.Error())
	} else {
		reply = s.record(&req)(req)
	}
	reply.Calls = withIDs(reply.Calls, req.Number)
	if reply.Status == 0 {
		s.locked(func() { s.cache = req.Prompt() + render(reply.message()) })
	}
	out := response{w: w, req: req, reply: reply, gone: r.Context().Done(), closing: s.closing}
	out.send()
}

// record numbers and stores req, and returns the function that answers it.
func (s *Server) record(req *Request) func(Request) Reply {
	s.mu.Lock()
	defer s.mu.Unlock()
	close(s.arrived)
	s.arrived = make(chan struct{})

	prompt := req.Prompt()
	req.Tokens = chat.Tokens(prompt)
	req.Cached = min(chat.Tokens(CommonPrefix(s.cache, prompt)), req.Tokens)
	list := &s.requests
	if req.warmup {
		list = &s.warmups
	}
	req.Number = len(*list) + 1
	*list = append(*list, *req)

	var reply Reply
	switch {
	case req.Tokens >= s.window:
		reply = Overflow(req.Tokens, s.window)
	case req.warmup:
		reply.Finish = "length"
	case len(s.script) > 0:
		reply, s.script = s.script[0], s.script[1:]
	case s.handler != nil:
		return s.handler
	default:
		s.t.Errorf("mock: no reply for request %d, which ends in %.300q", req.Number, req.Last().Text)
		reply = Fail(http.StatusBadRequest, "the script has run out")
	}
	return func(Request) Reply { return reply }
}

// withIDs returns calls with an id in each: nine letters and digits, which
// every chat template accepts.
func withIDs(calls []chat.Call, request int) []chat.Call {
	calls = slices.Clone(calls)
	for i := range calls {
		if calls[i].ID == "" {
			calls[i].ID = fmt.Sprintf("c%05dn%02d", request, i)
		}
	}
	return calls
}
