package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"minion/pkg/chat"
	"minion/pkg/mcp"
)

// serverNameTokens bounds the servers' names in the mcp tool's description.
const serverNameTokens = 18

// MCP returns the one tool that stands for every tool of c's servers. Their
// schemas stay out of the prompt until the model asks for one.
func MCP(c *mcp.Client) *chat.Tool {
	return &chat.Tool{
		Name:        "mcp",
		Description: "Give server (" + someNames(c.Names()) + ") to list its tools, add tool for help, add arguments to call",
		Aliases:     []string{"use_mcp_tool", "call_mcp_tool", "mcp_call"},
		Params: []chat.Param{
			{Name: "server", Type: chat.String, Aliases: []string{"server_name"}},
			{Name: "tool", Type: chat.String, Aliases: []string{"tool_name", "name"}},
			{Name: "arguments", Type: chat.Object, Aliases: []string{"args", "params", "parameters", "input"}},
		},
		Plan: func(_ context.Context, in chat.Input) (*chat.Plan, error) { return planMCP(c, in) },
	}
}

func someNames(names []string) string {
	if all := strings.Join(names, ", "); chat.Tokens(all) <= serverNameTokens {
		return all
	}
	text := "omit for all"
	for _, name := range slices.Backward(names) {
		if longer := name + ", " + text; chat.Tokens(longer) <= serverNameTokens {
			text = longer
		}
	}
	return text
}

func planMCP(c *mcp.Client, in chat.Input) (*chat.Plan, error) {
	given, tool, arguments := in.Args.String("server"), in.Args.String("tool"), in.Args.Object("arguments")
	if given == "" && tool == "" && len(c.Names()) > 1 {
		return &chat.Plan{Title: "servers", Run: func(context.Context, chat.Grant) (chat.Result, error) {
			return chat.Result{Text: "servers: " + strings.Join(c.Names(), ", ")}, nil
		}}, nil
	}
	server, err := c.Resolve(given)
	if err != nil {
		return nil, err
	}
	use := mcpUse{c, server, tool, arguments, in.Budget}
	switch {
	case tool == "":
		return &chat.Plan{Title: server, Run: use.list}, nil
	case arguments == nil:
		return &chat.Plan{Title: server + " " + tool, Run: use.describe}, nil
	}
	// The title is all that a question can show of the arguments, so it holds them whole.
	compact, err := chat.Marshal(arguments)
	return &chat.Plan{Title: server + " " + tool + " " + string(compact), Remote: []string{"mcp", server, tool}, Run: use.call}, err
}

// An mcpUse is one call of the mcp tool.
type mcpUse struct {
	client       *mcp.Client
	server, tool string
	arguments    json.RawMessage
	budget       int
}

func (u mcpUse) list(ctx context.Context, _ chat.Grant) (chat.Result, error) {
	tools, err := u.client.List(ctx, u.server)
	return u.listing(tools), err
}

// listing says as much of each tool as leaves room for all. It ends with
// a call, since a model would otherwise use the names as tools of their own.
func (u mcpUse) listing(tools []mcp.Tool) chat.Result {
	if len(tools) == 0 {
		return chat.Result{Text: "(no tools)"}
	}
	example := fmt.Sprintf("\nTo call one: mcp {\"server\":%q,\"tool\":\"...\",\"arguments\":{...}}", u.server)
	u.budget -= chat.Tokens(example)
	var text string
	for _, line := range []func(mcp.Tool) string{mcp.Tool.Summary, mcp.Tool.Signature, func(t mcp.Tool) string { return t.Name }} {
		lines := make([]string, len(tools))
		for i, t := range tools {
			lines[i] = line(t)
		}
		if text = strings.Join(lines, "\n"); chat.Tokens(text) <= u.budget {
			break
		}
	}
	if chat.Tokens(text) > u.budget {
		const advice = "[cut: give a word as tool to list those that mention it]"
		head := chat.Head(text, u.budget-chat.Tokens(advice)-1)
		text = head[:strings.LastIndexByte(head, '\n')+1] + advice
	}
	return chat.Result{Text: text + example, Summary: fmt.Sprintf("tools: %d", len(tools))}
}

// describe takes a name that is no tool's as a word to search for.
func (u mcpUse) describe(ctx context.Context, _ chat.Grant) (chat.Result, error) {
	t, err := u.client.Describe(ctx, u.server, u.tool)
	if unknown, ok := errors.AsType[*mcp.UnknownToolError](err); ok {
		matches := slices.DeleteFunc(slices.Clone(unknown.Tools), func(t mcp.Tool) bool {
			return !strings.Contains(strings.ToLower(t.Name+" "+t.Description), strings.ToLower(u.tool))
		})
		if len(matches) > 0 {
			return u.listing(matches), nil
		}
	}
	text := fmt.Sprintf("Not called yet: add \"arguments\":{...} to call it.\n%s\n%s\n%s", t.Signature(), t.Description, t.Schema)
	return chat.Result{Text: text, Summary: "schema"}, err
}

// call returns the whole result: the agent cuts a long one, and keeps the rest in a file.
func (u mcpUse) call(ctx context.Context, _ chat.Grant) (chat.Result, error) {
	res, err := u.client.Call(ctx, u.server, u.tool, u.arguments)
	if err != nil && ctx.Err() != nil {
		err = errors.New("interrupted; the call may have taken effect")
	} else if res.Failed {
		err = fmt.Errorf("%s\nusage: %s", res.Text, res.Tool.Signature())
	}
	return chat.Result{Text: cmp.Or(res.Text, "(no output)"), Summary: fmt.Sprintf("%d bytes", len(res.Text))}, err
}
