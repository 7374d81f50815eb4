package tools

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"minion/pkg/chat"
	"minion/pkg/config"
	"minion/pkg/mcp"
)

// planWith plans a call of a tool that is not built in.
func (c *conversation) planWith(tool *chat.Tool, arguments string) (*chat.Plan, error) {
	bound, err := tool.Bind(arguments)
	if err != nil {
		return nil, err
	}
	return tool.Plan(c.Context(), chat.Input{Args: bound, Budget: c.budget, Digest: c.digest})
}

// mcpTool returns the tool for two servers, docs and wiki, that have n tools besides repeat.
func mcpTool(t *testing.T, n int) *chat.Tool {
	type args struct {
		Text  string `json:"text" jsonschema:"what to say"`
		Times int    `json:"times,omitempty"`
	}
	repeat := func(_ context.Context, _ *sdk.CallToolRequest, a args) (*sdk.CallToolResult, any, error) {
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: strings.Repeat(a.Text, a.Times)}}}, nil, nil
	}
	s := sdk.NewServer(&sdk.Implementation{Name: "test"}, nil)
	sdk.AddTool(s, &sdk.Tool{Name: "repeat", Description: "Echoes a text. As often as you like."}, repeat)
	for i := range n {
		sdk.AddTool(s, &sdk.Tool{Name: fmt.Sprint("tool_", i), Description: "Does one of many things"}, repeat)
	}
	server := httptest.NewServer(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return s }, nil))
	t.Cleanup(server.Close)
	client := mcp.New([]config.MCPServer{{Name: "docs", URL: server.URL}, {Name: "wiki", URL: server.URL}}, nil)
	t.Cleanup(client.Close)
	return MCP(client)
}

const repeatListed = `repeat(text, times?:integer) Echoes a text
To call one: mcp {"server":"docs","tool":"...","arguments":{...}}`

func TestMCPListsDescribesAndCalls(t *testing.T) {
	c, tool := converse(t, nil), mcpTool(t, 0)
	call := func(arguments string) answer { t.Helper(); return c.run(c.planWith(tool, arguments)) }
	call(`{}`).is("servers: docs, wiki")
	call(`{"server":"docs"}`).is(repeatListed)
	call(`{"server":"docs","tool":"repeat"}`).has("Not called yet", "As often as you like.", "what to say")
	call(`{"server":"docs","tool":"repeat","arguments":{"text":"ab","times":2}}`).is("abab")
	call(`{"server_name":"docs","tool_name":"repeat","args":"{\"text\":\"\"}"}`).is("(no output)")
	call(`{"server":"docs","tool":"repeat","arguments":{}}`).fails("usage: repeat(text, times?:integer)")
	call(`{"server":"docs","tool":"repaet","arguments":{}}`).fails("did you mean repeat?")
	call(`{"server":"dcos"}`).fails("did you mean docs?")
	call(`{"tool":"repeat"}`).fails("name a server: docs, wiki")
}

func TestMCPListingsKeepToTheBudget(t *testing.T) {
	c, tool := converse(t, nil), mcpTool(t, 100)
	call := func(arguments string) answer { t.Helper(); return c.run(c.planWith(tool, arguments)) }
	c.budget = 700
	call(`{"server":"docs"}`).has("tool_0", "tool_99").lacks("Does one")
	c.budget = 100
	call(`{"server":"docs"}`).has("[cut: ", "give a word")
	call(`{"server":"docs","tool":"ECHO"}`).is(repeatListed)
}

func TestOnlyAnMCPCallNeedsApproval(t *testing.T) {
	c, tool := converse(t, nil), mcpTool(t, 0)
	for arguments, want := range map[string][]string{
		`{"server":"docs"}`:                                             nil,
		`{"server":"docs","tool":"repeat"}`:                             nil,
		`{"server":"DOCS","tool":"repeat","arguments":{ "text": "a" }}`: {"mcp", "docs", "repeat"},
	} {
		p, err := c.planWith(tool, arguments)
		if c.must(err); !slices.Equal(p.Remote, want) || want != nil && !strings.HasSuffix(p.Title, `{"text":"a"}`) {
			t.Errorf("%s: got %+v", arguments, p)
		}
	}
}

func TestMCPCostsAtMost100Tokens(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	sets := [][]string{{"docs"}, {"github", "postgres", "playwright"}}
	for range 100 {
		const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
		names := make([]string, 1+random.IntN(30))
		for i := range names {
			for range 1 + random.IntN(1<<random.IntN(7)) {
				names[i] += string(letters[random.IntN(len(letters))])
			}
		}
		sets = append(sets, names)
	}
	for i, names := range sets {
		var servers []config.MCPServer
		for _, name := range names {
			servers = append(servers, config.MCPServer{Name: name})
		}
		spec, _ := chat.Marshal(MCP(mcp.New(servers, nil)).Spec())
		n := countO200k(t, `,{"type":"function","function":`+string(spec)+"}")
		if i < 2 {
			t.Logf("%v: %d tokens", names, n)
		}
		if n > 100 || i < 2 && !strings.Contains(string(spec), strings.Join(names, ", ")) {
			t.Errorf("%d tokens: %s", n, spec)
		}
	}
}
