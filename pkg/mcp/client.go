// Package mcp calls the tools of MCP servers, over stdio and HTTP. A server is
// started when it is first used, and again if it has died.
//
// It uses tools alone: no resources, prompts, sampling or OAuth. A server is a
// program that the user chose, and runs outside the sandbox.
package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"minion/pkg/config"
	"minion/pkg/spell"
)

// maxTools bounds a server's list, which could otherwise page for ever.
const maxTools = 10_000

// ErrArguments is returned by Call.
var ErrArguments = errors.New(`the arguments must be a JSON object, such as {"name":"value"}`)

// A Client reaches a set of servers. It is safe for concurrent use; the uses
// of one server take turns.
type Client struct{ servers []*server }

// New returns a Client that has started nothing. A server's command gets env,
// and then the variables of its own settings.
func New(servers []config.MCPServer, env []string) *Client {
	c := &Client{}
	for _, s := range servers {
		c.servers = append(c.servers, &server{MCPServer: s, environ: env, turn: make(chan struct{}, 1)})
	}
	return c
}

// Names returns the names of the servers.
func (c *Client) Names() []string {
	var names []string
	for _, s := range c.servers {
		names = append(names, s.Name)
	}
	return names
}

// Resolve returns a server's name as the settings spell it. "" stands for the only one.
func (c *Client) Resolve(name string) (string, error) {
	s, err := c.server(name)
	if err != nil {
		return "", err
	}
	return s.Name, nil
}

func (c *Client) server(name string) (*server, error) {
	names := c.Names()
	i := slices.Index(names, name)
	if i < 0 {
		i = slices.IndexFunc(names, func(n string) bool { return strings.EqualFold(n, name) || name == "" && len(names) == 1 })
	}
	switch {
	case i >= 0:
		return c.servers[i], nil
	case len(names) == 0:
		return nil, errors.New("no MCP server is set up; add an [mcp.NAME] table to config.toml")
	case name == "":
		return nil, fmt.Errorf("name a server: %s", strings.Join(names, ", "))
	}
	return nil, fmt.Errorf("there is no MCP server %q (there are: %s)%s", name, strings.Join(names, ", "), spell.Hint(name, names))
}

// List returns a server's tools.
func (c *Client) List(ctx context.Context, server string) (tools []Tool, err error) {
	err = c.use(ctx, server, func(ctx context.Context, conn *connection) error {
		err := conn.refresh(ctx)
		tools = conn.tools
		return err
	})
	return tools, err
}

// Describe returns one tool. Its error is an *UnknownToolError if there is none of that name.
func (c *Client) Describe(ctx context.Context, server, tool string) (t Tool, err error) {
	err = c.use(ctx, server, func(ctx context.Context, conn *connection) error {
		t, err = conn.find(ctx, tool)
		return err
	})
	return t, err
}

// Call runs a tool with a JSON object of arguments, which may be empty. The
// name must be exact, since approval goes by it. A call is never sent twice.
func (c *Client) Call(ctx context.Context, server, tool string, arguments json.RawMessage) (res Result, err error) {
	if len(arguments) == 0 {
		arguments = json.RawMessage("{}")
	}
	var object map[string]json.RawMessage
	if json.Unmarshal(arguments, &object) != nil || object == nil {
		return res, ErrArguments
	}
	err = c.use(ctx, server, func(ctx context.Context, conn *connection) error {
		t, err := conn.find(ctx, tool)
		if err != nil {
			return err
		}
		reply, err := conn.CallTool(ctx, &sdk.CallToolParams{Name: tool, Arguments: arguments})
		if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok && refusal.Code == jsonrpc.CodeInvalidParams {
			res, err = Result{Text: refusal.Message, Failed: true}, nil
		} else if err == nil {
			res = resultOf(reply)
		}
		res.Tool = t
		return err
	})
	return res, err
}

func (c *Client) use(ctx context.Context, name string, fn func(context.Context, *connection) error) error {
	s, err := c.server(name)
	if err != nil {
		return err
	}
	return s.use(ctx, fn)
}

// Close ends the servers that were started, with their children. It waits for
// calls in progress, so cancel those first.
func (c *Client) Close() {
	for _, s := range c.servers {
		s.turn <- struct{}{}
		s.disconnect()
		<-s.turn
	}
}

// An UnknownToolError reports a name that a server has no tool for.
type UnknownToolError struct {
	Name  string
	Tools []Tool // those that it has
}

func (e *UnknownToolError) Error() string {
	var names []string
	for _, t := range e.Tools {
		names = append(names, t.Name)
	}
	return fmt.Sprintf("the server has no tool %q%s", e.Name, spell.Hint(e.Name, names))
}

func (c *connection) refresh(ctx context.Context) error {
	var tools []Tool
	params := &sdk.ListToolsParams{}
	for pages := 0; pages < maxTools && len(tools) <= maxTools; pages++ {
		page, err := c.ListTools(ctx, params)
		if err != nil {
			return err
		}
		for _, t := range page.Tools {
			tools = append(tools, toolOf(t))
		}
		if page.NextCursor == "" && len(tools) <= maxTools {
			c.tools = tools
			return nil
		}
		params = &sdk.ListToolsParams{Cursor: page.NextCursor}
	}
	return fmt.Errorf("it lists more than %d tools", maxTools)
}

// find asks the server again before it gives up, since tools come and go.
func (c *connection) find(ctx context.Context, name string) (Tool, error) {
	named := func(t Tool) bool { return t.Name == name }
	if !slices.ContainsFunc(c.tools, named) {
		if err := c.refresh(ctx); err != nil {
			return Tool{}, err
		}
	}
	if i := slices.IndexFunc(c.tools, named); i >= 0 {
		return c.tools[i], nil
	}
	return Tool{}, &UnknownToolError{name, c.tools}
}
