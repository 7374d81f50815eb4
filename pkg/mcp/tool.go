package mcp

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"minion/pkg/chat"
)

// summaryTokens bounds the description in a Tool's Summary.
const summaryTokens = 24

// A Tool is one tool of a server.
type Tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Schema      json.RawMessage `json:"schema"` // of its arguments

	params []string
}

func toolOf(t *sdk.Tool) Tool {
	schema, _ := t.InputSchema.(map[string]any)
	schema = maps.Clone(schema)
	delete(schema, "$schema") // tokens that say nothing
	properties, _ := schema["properties"].(map[string]any)
	required, _ := schema["required"].([]any)
	var params, optional []string
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		property, _ := properties[name].(map[string]any)
		var suffix string
		if kind, _ := property["type"].(string); kind != "" && kind != "string" {
			suffix = ":" + kind
		}
		if slices.ContainsFunc(required, func(r any) bool { s, _ := r.(string); return s == name }) {
			params = append(params, name+suffix)
		} else {
			optional = append(optional, name+"?"+suffix)
		}
	}
	data, _ := chat.Marshal(schema) // it was decoded from JSON
	return Tool{Name: t.Name, Description: strings.TrimSpace(cmp.Or(t.Description, t.Title)), Schema: data, params: append(params, optional...)}
}

// Signature returns t as name(a, b:integer, c?): a question mark for what is
// optional, and a type for what is not a string.
func (t Tool) Signature() string { return t.Name + "(" + strings.Join(t.params, ", ") + ")" }

// Summary returns t in one line: often enough to call it without its schema.
func (t Tool) Summary() string {
	first, _, _ := strings.Cut(t.Description, "\n")
	first, _, _ = strings.Cut(first, ". ")
	if head := chat.Head(first, summaryTokens); head != first {
		first = head + "…"
	}
	return strings.TrimSpace(t.Signature() + " " + first)
}

// A Result is what a tool answered.
type Result struct {
	Text   string // content that is not text is named, and left out
	Failed bool   // the tool reports an error, or refuses its arguments
	Tool   Tool
}

func resultOf(reply *sdk.CallToolResult) Result {
	var parts []string
	for _, content := range reply.Content {
		switch c := content.(type) {
		case *sdk.TextContent:
			parts = append(parts, c.Text)
		case *sdk.ImageContent:
			parts = append(parts, leftOut(c.MIMEType, c.Data))
		case *sdk.AudioContent:
			parts = append(parts, leftOut(c.MIMEType, c.Data))
		case *sdk.ResourceLink:
			parts = append(parts, fmt.Sprintf("[%s: %s]", c.Name, c.URI))
		case *sdk.EmbeddedResource:
			if r := c.Resource; r != nil {
				parts = append(parts, cmp.Or(r.Text, leftOut(r.URI, r.Blob)))
			}
		}
	}
	// Servers repeat structured content as text; one copy is enough.
	if parts == nil && reply.StructuredContent != nil {
		data, _ := chat.Marshal(reply.StructuredContent) // it was decoded from JSON
		parts = []string{string(data)}
	}
	return Result{Text: strings.Join(parts, "\n"), Failed: reply.IsError}
}

func leftOut(what string, data []byte) string {
	return fmt.Sprintf("[%s, %d bytes, not shown]", what, len(data))
}
