package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"minion/pkg/config"
	"minion/pkg/secret"
)

const (
	defaultTimeout = 120 * time.Second
	grace          = 500 * time.Millisecond // for a server to end by itself
	keptStderr     = 600                    // bytes, for an error's message
)

type server struct {
	config.MCPServer
	environ []string
	turn    chan struct{} // holding its slot guards conn; unlike a mutex, the wait can be cancelled
	conn    *connection
}

type connection struct {
	*sdk.ClientSession
	kill   context.CancelFunc // ends the process or the requests at once
	group  *exec.Cmd          // nil over HTTP
	stderr tail
	tools  []Tool
	ended  chan struct{}
}

// use calls fn with a live connection, within the server's time limit.
func (s *server) use(parent context.Context, fn func(context.Context, *connection) error) error {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-parent.Done():
		return parent.Err()
	}
	limit := cmp.Or(s.Timeout, defaultTimeout)
	ctx, cancel := context.WithTimeout(parent, limit)
	defer cancel()
	conn, err := s.connect(ctx)
	if err == nil {
		err = fn(ctx, conn)
	}
	if _, unknown := errors.AsType[*UnknownToolError](err); err == nil || unknown {
		return err
	}
	if parent.Err() != nil {
		return parent.Err()
	}
	if ctx.Err() != nil {
		err = fmt.Errorf("no answer within %gs; its timeout setting allows more", limit.Seconds())
	}
	if _, answered := errors.AsType[*jsonrpc.Error](err); !answered || errors.Is(err, sdk.ErrConnectionClosed) {
		s.disconnect() // it is dead or stuck
	}
	return s.explain(err, conn.stderr.String())
}

// explain names the server, and adds its last words. Neither its URL, which
// may hold a token, nor any key of its own gets through.
func (s *server) explain(err error, stderr string) error {
	text := err.Error()
	if ue, ok := errors.AsType[*url.Error](err); ok {
		text = ue.Err.Error()
	}
	if stderr != "" {
		text += "\nit wrote: " + stderr
	}
	var hidden []string
	if u, err := url.Parse(s.URL); err == nil {
		password, _ := u.User.Password()
		hidden = append(hidden, s.URL, u.RawQuery, password)
	}
	for _, values := range []map[string]string{s.Headers, s.Env} {
		for _, value := range values {
			if word := value[strings.LastIndexByte(value, ' ')+1:]; secret.Is("key", word) {
				hidden = append(hidden, word)
			}
		}
	}
	return fmt.Errorf("MCP server %s: %s", s.Name, secret.Masker(hidden)(text))
}

// connect returns the connection that is open, or a new one. With an error it
// returns what is left of the attempt.
func (s *server) connect(ctx context.Context) (*connection, error) {
	if s.conn != nil {
		select {
		case <-s.conn.ended:
			s.disconnect()
		default:
			return s.conn, nil
		}
	}
	conn := &connection{ended: make(chan struct{})}
	if s.Unset != "" {
		return conn, fmt.Errorf("its settings name $%s, which is not set", s.Unset)
	}
	// The connection outlives the call that opens it, once it is open.
	life, kill := context.WithCancel(context.Background())
	conn.kill = kill
	defer context.AfterFunc(ctx, kill)()
	client := sdk.NewClient(&sdk.Implementation{Name: "minion", Version: "1"}, &sdk.ClientOptions{Capabilities: &sdk.ClientCapabilities{}})
	session, err := client.Connect(life, s.transport(life, conn), nil)
	if err != nil {
		conn.end()
		return conn, err
	}
	conn.ClientSession, s.conn = session, conn
	go func() {
		_ = session.Wait() // the call that it fails reports why
		close(conn.ended)
	}()
	return conn, nil
}

func (s *server) transport(life context.Context, conn *connection) sdk.Transport {
	if s.URL != "" {
		return overHTTP(life, s.URL, s.Headers)
	}
	cmd := exec.CommandContext(life, s.Command[0], s.Command[1:]...)
	cmd.Dir = s.Dir
	cmd.Env = append([]string{}, s.environ...) // nil would mean all of minion's own
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		cmd.Env = append(cmd.Env, name+"="+s.Env[name])
	}
	cmd.Stderr, cmd.WaitDelay = &conn.stderr, grace
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // away from the terminal and its Ctrl+C
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	conn.group = cmd
	return &sdk.CommandTransport{Command: cmd, TerminateDuration: grace}
}

// disconnect asks the server to end, and soon insists.
func (s *server) disconnect() {
	if conn := s.conn; conn != nil {
		s.conn = nil
		defer time.AfterFunc(2*grace, conn.kill).Stop()
		conn.Close()
		conn.end()
	}
}

// end leaves nothing running, not even the children of a server that has exited.
func (c *connection) end() {
	c.kill()
	if c.group != nil && c.group.Process != nil {
		_ = c.group.Cancel() // fails if none is left
	}
}

// A tail keeps the end of what is written to it.
type tail struct {
	mu   sync.Mutex
	data []byte
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.data = append(t.data, p[max(0, len(p)-keptStderr):]...)
	t.data = t.data[max(0, len(t.data)-keptStderr):]
	return len(p), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.TrimSpace(strings.ToValidUTF8(string(t.data), ""))
}
