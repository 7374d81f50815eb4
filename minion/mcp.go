package main

import (
	"context"
	"errors"
	"fmt"

	"minion/pkg/app"
	"minion/pkg/mcp"
)

// mcp lists or calls the tools of the MCP servers in the settings.
func (r *run) mcp(ctx context.Context, args []string) error {
	list := len(args) == 0 || args[0] == "list" && len(args) <= 3
	if !list && (args[0] != "call" || len(args) < 3) {
		return usage(errors.New("use minion mcp list [SERVER [TOOL]], or minion mcp call SERVER TOOL [JSON]"))
	}
	if len(r.config.MCP) == 0 {
		return usage(fmt.Errorf("no MCP server is set up; add an [mcp.NAME] table to %s", r.config.File))
	}
	client := app.NewMCP(r.config, r.workspace)
	defer client.Close()
	if len(args) < 2 {
		return r.listMCP(ctx, client, client.Names())
	}
	server, err := client.Resolve(args[1])
	switch {
	case err != nil:
		return usage(err)
	case len(args) == 2:
		return r.listMCP(ctx, client, []string{server})
	case list:
		tool, err := client.Describe(ctx, server, args[2])
		if err != nil {
			return mcpError(err)
		}
		return r.print(tool, fmt.Sprintf("%s\n%s\n%s", tool.Signature(), tool.Description, tool.Schema))
	}
	res, err := client.Call(ctx, server, args[2], []byte(append(args, "{}")[3]))
	if err != nil {
		return mcpError(err)
	}
	if err := r.print(map[string]any{"ok": !res.Failed, "output": res.Text}, res.Text); err != nil || !res.Failed {
		return err
	}
	return fmt.Errorf("the tool failed; it is called as %s", res.Tool.Signature())
}

// mcpError tells the user's slips from the server's failures.
func mcpError(err error) error {
	if errors.Is(err, mcp.ErrArguments) || errors.As(err, new(*mcp.UnknownToolError)) {
		return usage(err)
	}
	return err
}

// listMCP lists what it can, even if some servers fail.
func (r *run) listMCP(ctx context.Context, client *mcp.Client, servers []string) (failures error) {
	for _, server := range servers {
		tools, err := client.List(ctx, server)
		failures = errors.Join(failures, err)
		for _, tool := range tools {
			entry := struct {
				Server string `json:"server"`
				mcp.Tool
			}{server, tool}
			if err := r.print(entry, server+" "+tool.Summary()); err != nil {
				return err
			}
		}
	}
	return failures
}

// print writes v under --json, and otherwise text.
func (r *run) print(v any, text string) error {
	if r.json {
		return r.printJSON(v)
	}
	r.out().Print(text)
	return nil
}
