package agent_test

import (
	"context"
	"fmt"
	"strings"

	"minion/pkg/agent"
	"minion/pkg/chat"
)

// An agent with a tool of its own. For a real server, the model is
// backend.New(config.Source{BaseURL: "http://localhost:8080"}, backend.Options{}).
func Example() {
	shout := &chat.Tool{
		Name:        "shout",
		Description: "Put text in capitals",
		Params:      []chat.Param{{Name: "text", Type: chat.String, Required: true}},
		Plan: func(_ context.Context, in chat.Input) (*chat.Plan, error) {
			return &chat.Plan{Run: func(context.Context, chat.Grant) (chat.Result, error) {
				return chat.Result{Text: strings.ToUpper(in.Args.String("text"))}, nil
			}}, nil
		},
	}
	a := agent.New(parrot{}, "Use the tool.", shout)
	a.Emit = func(e chat.Event) {
		if call, ok := e.(chat.ToolCall); ok {
			fmt.Println(call.Name, string(call.Args))
		}
	}
	fmt.Println(a.Run(context.Background(), "hello"))
	// Output:
	// shout {"text":"hello"}
	// HELLO <nil>
}

// A parrot is a model that passes the prompt to the first tool, and answers with the result.
type parrot struct{}

func (parrot) Window() int { return 4096 }

func (parrot) Complete(_ context.Context, req chat.Request, _ func(chat.Event)) (reply chat.Reply, err error) {
	if last := req.Messages[len(req.Messages)-1]; last.Role == chat.RoleTool {
		reply.Message.Text = last.Text
	} else {
		reply.Message.Calls = []chat.Call{{ID: "1", Name: req.Tools[0].Name, Args: `{"text":` + chat.Quote(last.Text) + `}`}}
	}
	return reply, nil
}
