package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"minion/pkg/chat"
	"minion/pkg/shell"
	"minion/pkg/spell"
)

const (
	defaultTimeout = 120 * time.Second
	maxTimeout     = time.Hour // that a model can ask for
)

// Bash returns the run_bash tool.
func Bash(r *shell.Runner) *chat.Tool {
	return &chat.Tool{
		Name:        "run_bash",
		Description: "Timeout in seconds",
		Aliases:     []string{"bash", "shell", "sh", "run", "exec", "terminal", "run_command", "run_shell", "run_shell_command", "run_terminal_cmd", "execute_command", "execute_bash", "exec_command", "shell_command"},
		Params: []chat.Param{
			{Name: "command", Type: chat.String, Required: true, OrJSON: true, Aliases: []string{"cmd", "script", "code", "command_line"}},
			{Name: "timeout", Type: chat.Integer, Aliases: []string{"timeout_seconds", "timeout_secs", "timeout_sec", "timeout_s"}},
		},
		Plan: func(_ context.Context, in chat.Input) (*chat.Plan, error) {
			command, err := askedCommand(in.Args)
			if err = cmp.Or(err, shell.Check(command)); err != nil {
				return nil, err
			}
			return CommandPlan(r, command, nil, askedTimeout(in.Args.Int("timeout")), in), nil
		},
	}
}

// askedCommand reads a model's command. Some are trained to give the list
// ["bash", "-lc", script]; any other list could be words or could be lines.
func askedCommand(args chat.Args) (string, error) {
	var words []string
	switch list := args.Object("command"); {
	case list == nil:
		return args.String("command"), nil
	case json.Unmarshal(list, &words) != nil:
	case len(words) == 1, len(words) == 3 && strings.HasSuffix(words[0], "sh") && (words[1] == "-c" || words[1] == "-lc"):
		return words[len(words)-1], nil
	}
	return "", errors.New(`"command" must be one string. Call it like this: run_bash {"command":"..."}`)
}

// askedTimeout reads a model's timeout. Many are trained on milliseconds.
func askedTimeout(n int) time.Duration {
	timeout := time.Duration(n) * time.Second
	if timeout > maxTimeout && n >= 10_000 {
		timeout = time.Duration(n) * time.Millisecond
	}
	return min(timeout, maxTimeout)
}

// CommandPlan returns the plan that runs command with the further variables
// in env. Without a positive timeout it gets two minutes. Only the budgets of
// in are used.
func CommandPlan(r *shell.Runner, command string, env []string, timeout time.Duration, in chat.Input) *chat.Plan {
	if timeout <= 0 {
		timeout = defaultTimeout
	}
	run := func(ctx context.Context, g chat.Grant) (chat.Result, error) {
		res, err := r.Run(ctx, shell.Command{Script: command, Env: env, Timeout: timeout, Risk: g.Risk, Plain: g.Plain, Output: g.Output})
		if err != nil {
			return chat.Result{}, err
		}
		summary, notes := commandOutcome(res, timeout)
		spent := chat.Tokens(notes)
		text := res.Output.Text(in.Budget-spent, in.Digest-spent, showsFiles(command))
		if strings.TrimSpace(text) == "" {
			text = "(no output)"
		}
		return chat.Result{Text: text + notes, Summary: summary, Failed: res.Code != 0, Blocked: res.Blocked != ""}, nil
	}
	return &chat.Plan{Title: command, Command: command, Env: env, Run: run}
}

// commandOutcome says how a command ended: in a few words for people, and in
// lines that follow the output for the model. Plain success needs no line.
func commandOutcome(res *shell.Result, timeout time.Duration) (summary, notes string) {
	switch {
	case res.Interrupted:
		summary, notes = "interrupted", "\n[interrupted]"
	case res.TimedOut:
		summary = fmt.Sprintf("timed out after %gs", timeout.Seconds())
		notes = "\n[" + summary + "; raise timeout, or end the command with & to leave it running]"
	case res.Code != 0:
		summary = fmt.Sprintf("exit %d", res.Code)
		notes = "\n[" + summary + "]"
	case res.Output.Lines == 0:
		summary = "no output"
	default:
		summary = spell.Plural(res.Output.Lines, "line")
	}
	if res.Job != 0 {
		summary += ", left running"
		notes += fmt.Sprintf("\n[still running; stop it with: kill -- -%d", res.Job)
		if res.Output.JobLog != "" {
			notes += "\nits output goes to " + res.Output.JobLog
		}
		notes += "]"
	}
	if res.Blocked != "" {
		notes += "\n[the sandbox may have blocked this: " + res.Blocked + "]"
	}
	return summary, notes
}

// viewers are the programs, and git's subcommands, whose every line may be
// the one that the model is after.
var viewers = []string{
	"cat", "head", "tail", "sed", "awk", "nl", "cut", "sort", "jq", "xxd", "od", "hexdump",
	"diff", "show", "blame", "grep", "rg", "ls", "find", "tree", "wc",
}

// showsFiles reports whether a pipeline in command starts with a viewer.
// A viewer further down only trims the log of some other program.
func showsFiles(command string) bool {
	for part := range strings.FieldsFuncSeq(command, func(r rune) bool { return strings.ContainsRune(";&\n(", r) }) {
		first, _, _ := strings.Cut(part, "|")
		words := strings.Fields(first)
		if len(words) > 1 && !slices.Contains([]string{"git", "do", "then"}, words[0]) {
			words = words[:1]
		}
		if slices.ContainsFunc(words, func(w string) bool { return slices.Contains(viewers, w) }) {
			return true
		}
	}
	return false
}
