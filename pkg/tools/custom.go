package tools

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"minion/pkg/chat"
	"minion/pkg/config"
	"minion/pkg/shell"
)

// maxCustomArgument is a little under Linux's limit on one variable.
const maxCustomArgument = 100 << 10

// Custom returns a tool of the user's own. Its command is judged and run like
// one of run_bash, and gets each argument as a variable, never as part of its text.
func Custom(def config.Tool, r *shell.Runner) *chat.Tool {
	names := slices.Concat(def.Params, def.Optional)
	t := &chat.Tool{Name: def.Name, Description: def.Description}
	for i, name := range names {
		t.Params = append(t.Params, chat.Param{Name: name, Type: chat.String, Required: i < len(def.Params)})
	}
	t.Plan = func(_ context.Context, in chat.Input) (*chat.Plan, error) {
		var env, values []string
		for _, name := range names {
			value := in.Args.String(name)
			if strings.ContainsRune(value, 0) || len(value) > maxCustomArgument {
				return nil, fmt.Errorf("%q must be text of at most %d KiB, with no NUL", name, maxCustomArgument>>10)
			}
			env = append(env, name+"="+value)
			values = append(values, value)
		}
		plan := CommandPlan(r, def.Command, env, def.Timeout, in)
		plan.Title = strings.TrimSpace(strings.Join(values, " "))
		return plan, nil
	}
	return t
}
