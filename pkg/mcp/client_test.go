package mcp

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"minion/pkg/config"
)

// TestMain makes the test binary a stdio server when a test starts it as one.
func TestMain(m *testing.M) {
	if os.Getenv("MCP_TEST_SERVER") == "" {
		os.Exit(m.Run())
	}
	if err := testServer(nil).Run(context.Background(), &sdk.StdioTransport{}); err != nil {
		os.Exit(1)
	}
}

// testServer tells began of each call of its tool "hang".
func testServer(began chan<- struct{}) *sdk.Server {
	s := sdk.NewServer(&sdk.Implementation{Name: "test"}, &sdk.ServerOptions{PageSize: 2})
	add := func(name string, fn func(ctx context.Context, arguments string) string) {
		s.AddTool(&sdk.Tool{Name: name, InputSchema: map[string]any{"type": "object"}}, func(ctx context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: fn(ctx, string(req.Params.Arguments))}}}, nil
		})
	}
	add("echo", func(_ context.Context, arguments string) string { return arguments })
	add("env", func(context.Context, string) string { return strings.Join(os.Environ(), " ") })
	add("huge", func(context.Context, string) string { return strings.Repeat("x", maxReply) })
	add("die", func(context.Context, string) string {
		fmt.Fprintln(os.Stderr, "out of luck")
		os.Exit(3)
		return ""
	})
	add("hang", func(ctx context.Context, _ string) string {
		if began != nil {
			began <- struct{}{}
		}
		<-ctx.Done()
		return ""
	})
	return s
}

func newClient(t *testing.T, s config.MCPServer, env ...string) *Client {
	s.Name = "s"
	c := New([]config.MCPServer{s}, env)
	t.Cleanup(c.Close)
	return c
}

func stdioServer(t *testing.T) config.MCPServer {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	return config.MCPServer{Command: []string{self}, Env: map[string]string{"MCP_TEST_SERVER": "1"}}
}

func serve(t *testing.T, h http.Handler) string {
	server := httptest.NewServer(h)
	t.Cleanup(func() { server.CloseClientConnections(); server.Close() })
	return server.URL
}

func streamable(s *sdk.Server) http.Handler {
	return sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return s }, nil)
}

func call(t *testing.T, c *Client, tool, arguments string) Result {
	t.Helper()
	res, err := c.Call(t.Context(), "s", tool, json.RawMessage(arguments))
	if err != nil {
		t.Fatal(err)
	}
	return res
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %.300v, want %q", err, part)
		}
	}
}

// The server is the "everything" example of the official Go SDK.
func TestSDKExampleServer(t *testing.T) {
	if _, err := exec.LookPath("go"); err != nil {
		t.Skip("needs the go command to build the server")
	}
	program := t.TempDir() + "/everything"
	if out, err := exec.Command("go", "build", "-o", program, "github.com/modelcontextprotocol/go-sdk/examples/server/everything").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	c := newClient(t, config.MCPServer{Command: []string{program}})
	if tools, err := c.List(t.Context(), ""); err != nil || len(tools) < 5 {
		t.Errorf("got %v, %v", tools, err)
	}
	if tool, err := c.Describe(t.Context(), "S", "greet"); err != nil || tool.Summary() != "greet(name) say hi" || !strings.Contains(string(tool.Schema), "the name to say hi to") {
		t.Errorf("got %+v, %v", tool, err)
	}
	for tool, want := range map[string]string{
		"greet":                             "Hi é",
		"greet (structured)":                `{"message":"Hi é"}`,
		"greet (content with ResourceLink)": "[greeting: data:text/plain,Hi%20%C3%A9]",
	} {
		if res := call(t, c, tool, `{"name":"é"}`); res.Text != want || res.Failed {
			t.Errorf("%s: got %+v", tool, res)
		}
	}
	if res := call(t, c, "greet", `{"name":1}`); !res.Failed || !strings.Contains(res.Text, "name") {
		t.Errorf("with a wrong argument: got %+v", res)
	}
	if res := call(t, c, "sample", ""); !res.Failed {
		t.Errorf("the server got to use the model: %+v", res)
	}
	_, err := c.Call(t.Context(), "s", "Greet", nil)
	wantError(t, err, `no tool "Greet"; did you mean greet?`)
	_, err = c.Call(t.Context(), "s", "greet", json.RawMessage("[]"))
	wantError(t, err, "must be a JSON object")
}

func TestServerGetsOnlyTheGivenVariables(t *testing.T) {
	t.Setenv("SOME_KEY", "x")
	if got := call(t, newClient(t, stdioServer(t), "A=1"), "env", "").Text; got != "A=1 MCP_TEST_SERVER=1" {
		t.Errorf("got %s", got)
	}
}

func TestDeadServerIsExplainedAndStartedAgain(t *testing.T) {
	c := newClient(t, stdioServer(t))
	_, err := c.Call(t.Context(), "s", "die", nil)
	wantError(t, err, "MCP server s", "out of luck")
	if got := call(t, c, "echo", `{"n":12345678901234567890}`).Text; got != `{"n":12345678901234567890}` {
		t.Errorf("got %s", got)
	}
}

func TestServerThatCannotStart(t *testing.T) {
	const token = "tok-5f4e3d2c1b"
	for want, s := range map[string]config.MCPServer{
		"not found":                   {Command: []string{"minion-no-such-server"}},
		"it wrote: bad key [secret h": {Command: []string{"sh", "-c", `echo "bad key $K" >&2`}, Env: map[string]string{"K": token}},
		"$TOKEN, which is not set":    {Command: []string{"true"}, Unset: "TOKEN"},
		"no answer within 0.05s":      {Command: []string{"sleep", "600"}, Timeout: 50 * time.Millisecond},
		"Unauthorized": {URL: serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) })) +
			"/" + token + "?key=" + token},
	} {
		_, err := newClient(t, s).List(t.Context(), "s")
		if wantError(t, err, "MCP server s: ", want); strings.Contains(fmt.Sprint(err), token) {
			t.Errorf("the error shows the token: %v", err)
		}
	}
}

// watched starts s from a shell that leaves a child behind. Both hold a FIFO
// open, so its reader sees a line when they start and its end when they are gone.
func watched(t *testing.T, s config.MCPServer) (config.MCPServer, func() *bufio.Reader) {
	fifo := t.TempDir() + "/fifo"
	if err := syscall.Mkfifo(fifo, 0o600); err != nil {
		t.Fatal(err)
	}
	s.Command = append([]string{"sh", "-c", `exec 3>"$0"; sleep 600 >/dev/null 2>&1 & echo up >&3; exec "$@"`, fifo}, s.Command...)
	return s, func() *bufio.Reader {
		f, err := os.Open(fifo)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { f.Close() })
		r := bufio.NewReader(f)
		if _, err := r.ReadString('\n'); err != nil {
			t.Fatal(err)
		}
		return r
	}
}

func TestNothingOutlivesCloseOrACancelledStart(t *testing.T) {
	for _, cancelled := range []bool{false, true} {
		s := stdioServer(t)
		if cancelled {
			s.Command = []string{"sleep", "600"}
		}
		s, started := watched(t, s)
		c := newClient(t, s, "PATH="+os.Getenv("PATH"))
		ctx, cancel := context.WithCancel(t.Context())
		listed := make(chan error)
		go func() { _, err := c.List(ctx, "s"); listed <- err }()
		alive := started()
		if cancelled {
			cancel()
		}
		if err := <-listed; cancelled != errors.Is(err, context.Canceled) || !cancelled && err != nil {
			t.Errorf("got %v", err)
		}
		cancel()
		c.Close()
		if _, err := io.ReadAll(alive); err != nil {
			t.Error(err)
		}
	}
}

func TestHTTPIsLazyAndSendsItsHeaders(t *testing.T) {
	s := testServer(nil)
	for path, h := range map[string]http.Handler{
		"/mcp": streamable(s),
		"/sse": sdk.NewSSEHandler(func(*http.Request) *sdk.Server { return s }, nil),
	} {
		var requests atomic.Int32
		url := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if requests.Add(1); r.Header.Get("X-Key") != "k" {
				t.Errorf("%s %s came without the header", r.Method, r.URL)
			}
			h.ServeHTTP(w, r)
		}))
		c := newClient(t, config.MCPServer{URL: url + path, Headers: map[string]string{"X-Key": "k"}})
		if c.Close(); requests.Load() > 0 {
			t.Errorf("%s: a request before any use", path)
		}
		if tools, err := c.List(t.Context(), "s"); err != nil || len(tools) != 5 {
			t.Errorf("%s: over three pages: got %v, %v", path, tools, err)
		}
		if got := call(t, c, "echo", `{"a":1}`).Text; got != `{"a":1}` {
			t.Errorf("%s: got %s", path, got)
		}
	}
}

func TestRedirectToAnotherServerIsRefused(t *testing.T) {
	other := serve(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the other server was reached") }))
	_, err := newClient(t, config.MCPServer{URL: serve(t, http.RedirectHandler(other, http.StatusTemporaryRedirect))}).List(t.Context(), "s")
	wantError(t, err, "it points to "+other)
}

func TestCancelledCallLeavesAServerThatWorks(t *testing.T) {
	began := make(chan struct{})
	c := newClient(t, config.MCPServer{URL: serve(t, streamable(testServer(began)))})
	ctx, cancel := context.WithCancel(t.Context())
	go func() { <-began; cancel() }()
	if _, err := c.Call(ctx, "s", "hang", nil); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	if got := call(t, c, "echo", "").Text; got != "{}" {
		t.Errorf("got %s", got)
	}
}

func TestReplyPastTheLimitIsRefused(t *testing.T) {
	s := testServer(nil)
	asJSON := sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return s }, &sdk.StreamableHTTPOptions{JSONResponse: true})
	_, err := newClient(t, config.MCPServer{URL: serve(t, asJSON)}).Call(t.Context(), "s", "huge", nil)
	wantError(t, err, "too large")
}

func TestContentThatIsNotTextIsNamed(t *testing.T) {
	got := resultOf(&sdk.CallToolResult{StructuredContent: 1, Content: []sdk.Content{
		&sdk.ImageContent{MIMEType: "image/png", Data: []byte("abc")},
		&sdk.EmbeddedResource{Resource: &sdk.ResourceContents{Text: "inside"}},
		&sdk.EmbeddedResource{},
	}})
	if want := "[image/png, 3 bytes, not shown]\ninside"; got.Text != want {
		t.Errorf("got %q", got.Text)
	}
}
