//go:build bench

package tests

import (
	"bytes"
	"context"
	"fmt"
	"path"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/tiktoken-go/tokenizer/codec"

	"minion/pkg/chat"
	"minion/tests/mock"
)

// An actor stands in for the model: it makes calls with an agent's own tools,
// and fails the test if it uses a fact that neither the task nor a result has shown.
type actor struct {
	*trial
	requests chan mock.Request
	replies  chan mock.Reply
	exited   chan struct{}
	output   bytes.Buffer
	known    string
}

// A recording is what an agent sent while it followed a script, and what that cost it.
type recording struct {
	processCost
	requests []mock.Request
}

// benchTrial gives minion the 32K window that sizes its results. The peers'
// results do not depend on the window, and crush needs a larger one.
func benchTrial(t testing.TB, agent contender) *trial {
	if agent.name == "minion" {
		return newTrial(t, agent, "mock", 32<<10, 4096)
	}
	return newTrial(t, agent, "mock", 128<<10, 4096)
}

// perform gives the agent a task, and has script answer in the model's place.
func (tr *trial) perform(task string, script func(*actor)) recording {
	ctx, cancel := context.WithCancel(tr.t.Context())
	defer cancel()
	a := &actor{
		trial: tr, known: task,
		requests: make(chan mock.Request, 1), replies: make(chan mock.Reply, 1), exited: make(chan struct{}),
	}
	server := mock.New(tr.t)
	server.SetWindow(128 << 10)
	server.Handle(func(req mock.Request) mock.Reply {
		if len(req.Tools) == 0 {
			return mock.Say("A title")
		}
		a.requests <- req
		select {
		case reply := <-a.replies:
			return reply
		case <-ctx.Done():
			return mock.Say("The script failed.")
		}
	})
	cmd, cost := tr.launch(ctx, server.Handler, tr.words(task)...)
	cmd.Stdout, cmd.Stderr = &a.output, &a.output
	must(tr.t, cmd.Start())
	go func() {
		_ = cmd.Wait() // the cost has the exit code
		close(a.exited)
	}()
	a.next()
	script(a)
	a.replies <- mock.Say("Done.")
	<-a.exited
	rec := recording{cost(), server.Requests()}
	if rec.Code != 0 {
		tr.t.Fatalf("%s: exit %d:\n%s", tr.agent.name, rec.Code, &a.output)
	}
	return rec
}

func (a *actor) next() (req mock.Request) {
	select {
	case req = <-a.requests:
	case <-a.exited:
		a.t.Fatalf("%s stopped early:\n%s", a.agent.name, &a.output)
	}
	return req
}

// call runs a tool, and returns its result.
func (a *actor) call(tool string, args ...any) string {
	a.replies <- mock.Call(tool, mock.Args(args...))
	result := a.next().Last().Text
	a.known += "\n" + result
	if *showFlag {
		fmt.Printf("%s> %s %s\n%s\n\n", a.agent.name, tool, mock.Args(args...), result)
	}
	return result
}

func (a *actor) knows(fact string) bool { return strings.Contains(a.known, fact) }

// need fails the test unless the facts have been shown.
func (a *actor) need(facts ...string) {
	for _, fact := range facts {
		if !a.knows(fact) {
			a.t.Fatalf("%s has not been shown %q in:\n%s", a.agent.name, fact, a.known)
		}
	}
}

// needFile is need for a file's name. Its stem will do: x_test.go shows that there is an x.go.
func (a *actor) needFile(file string) { a.need(strings.TrimSuffix(path.Base(file), path.Ext(file))) }

func (a *actor) run(command string) string {
	switch a.agent.name {
	case "minion":
		return a.call("run_bash", "command", command)
	case "pi":
		return a.call("bash", "command", command)
	}
	return a.call("bash", "description", "Run", "command", command)
}

// search finds a pattern. pi has no tool for that, and runs ripgrep with the flags.
func (a *actor) search(pattern, flags string) string {
	switch a.agent.name {
	case "minion":
		return a.call("search", "pattern", pattern)
	case "pi":
		return a.run(fmt.Sprintf("rg -n --heading %s '%s'", flags, pattern))
	}
	return a.call("grep", "pattern", pattern)
}

// read reads a file with the tool's defaults, or as the further arguments say.
func (a *actor) read(file string, args ...any) string {
	a.needFile(file)
	switch a.agent.name {
	case "minion":
		return a.call("read_file", append([]any{"path", file}, args...)...)
	case "pi":
		return a.call("read", append([]any{"path", file}, args...)...)
	}
	return a.call("view", append([]any{"file_path", file}, args...)...)
}

func (a *actor) edit(file, old, replacement string) {
	a.needFile(file)
	a.need(old)
	switch a.agent.name {
	case "minion":
		a.call("edit_file", "path", file, "old", old, "new", replacement)
	case "pi":
		a.call("edit", "path", file, "edits", []map[string]string{{"oldText": old, "newText": replacement}})
	default:
		a.call("edit", "file_path", file, "old_string", old, "new_string", replacement)
	}
}

// A lookup is the reading of one definition, found by a search, until it has shown a fact.
type lookup struct {
	pattern      string
	before       int // lines to read before the match
	file, symbol string
	fact         string
}

// lookUp takes the shortest way that the agent's tools offer. minion reads the
// symbol, and searches first only if it must. pi has ripgrep print the lines
// around the match. An agent that has seen the fact reads no further.
func (a *actor) lookUp(l lookup) {
	if a.agent.name == "minion" {
		if !a.knows(l.file) || !a.knows(l.symbol) {
			a.search(l.pattern, "")
		}
		if !a.knows(l.fact) {
			a.need(l.symbol)
			a.read(l.file, "symbol", l.symbol)
		}
		a.need(l.fact)
		return
	}
	const lines = 30
	_, hits, _ := strings.Cut(a.search(l.pattern, fmt.Sprintf("-B %d -A %d", l.before, lines-l.before)), l.file)
	match := regexp.MustCompile(`(?m)^\D*(\d+).*` + l.pattern).FindStringSubmatch(hits)
	if match == nil {
		a.t.Fatalf("%s has not been shown the line of %q in:\n%s", a.agent.name, l.pattern, a.known)
	}
	line, _ := strconv.Atoi(match[1])
	if a.agent.name == "crush" { // which counts from 0, and edits only what it has viewed
		a.read(l.file, "offset", line-l.before-1, "limit", lines+1)
	}
	if !a.knows(l.fact) {
		a.read(l.file, "offset", line-l.before+lines, "limit", 100)
	}
	a.need(l.fact)
}

var o200kCodec = sync.OnceValue(codec.NewO200kBase)

func benchTokens(t testing.TB, text string) int {
	n, err := o200kCodec().Count(text)
	must(t, err)
	return n
}

// uncached returns the tokens that a server with a perfect prefix cache would
// have to read for each request: the tools as compact JSON, and the text of the
// messages that the model did not write.
func (rec recording) uncached(t testing.TB) (tokens []int) {
	var prompts []string
	for _, req := range rec.requests {
		prompt := req.Field("tools")
		for _, m := range req.Messages {
			if m.Role != chat.RoleAssistant {
				prompt += m.Text
			}
		}
		cached := 0
		for _, earlier := range prompts {
			cached = max(cached, len(mock.CommonPrefix(earlier, prompt)))
		}
		prompts, tokens = append(prompts, prompt), append(tokens, benchTokens(t, prompt[cached:]))
	}
	return tokens
}
