//go:build bench

package tests

import (
	"flag"
	"os"
	"os/exec"
	"strings"
	"testing"
)

var (
	prefillFlag      = flag.Int("prefill", 2, "how many of the whole tasks a real llama-server reads")
	prefillModelFlag = flag.String("prefill-model", "HuggingFaceTB/SmolLM2-135M-Instruct", "its model, as for scripts/model")
)

// A benchTask is a whole task on real code, with the calls of a model that makes no mistake.
type benchTask struct {
	code, name   string
	setup, check string // shell commands, before and after
	prompt       string
	script       func(*actor)
}

// record runs the task on a copy of its code.
func (task benchTask) record(t *testing.T, agent contender, code string) recording {
	tr := benchTrial(t, agent)
	must(t, os.CopyFS(tr.dir, os.DirFS(code)))
	shell := func(command string) { finish(t, tr.commandContext(t.Context(), "sh", "-c", command)).exits(0) }
	shell(task.setup)
	rec := tr.perform(task.prompt, task.script)
	shell(task.check)
	return rec
}

// benchCode returns the folder of a library's code, or "" if it is not installed.
func benchCode(t *testing.T, name string) string {
	module := func(path string) string {
		binary(t) // the build downloads it
		return strings.TrimSpace(finish(t, exec.Command("go", "list", "-m", "-f", "{{.Dir}}", path)).exits(0).stdout)
	}
	dir := map[string]string{
		"pflag":          module("github.com/spf13/pflag"),
		"go-toml":        module("github.com/pelletier/go-toml/v2"),
		"click":          cached(t, "code/python/click"),
		"more-itertools": cached(t, "code/python/more_itertools"),
		"commander":      cached(t, "code/javascript/node_modules/commander"),
		"express":        cached(t, "code/javascript/node_modules/express"),
	}[name]
	if _, err := os.Stat(dir); err != nil {
		t.Logf("skipping a task on %s: scripts/bench-setup installs it", name)
		return ""
	}
	return dir
}

func TestBenchTasks(t *testing.T) {
	t.Run("held-out", func(t *testing.T) { compareOn(t, heldOutTasks, *prefillFlag) })
	t.Run("practice", func(t *testing.T) { compareOn(t, practiceTasks, 0) })
}

// compareOn prints the tables for some tasks, and times the prefill of the first few.
func compareOn(t *testing.T, tasks []benchTask, timed int) {
	agents := chosenContenders(t, allAgents)
	tokens, results, steps, times := newComparison(agents), newComparison(agents), newComparison(agents), newComparison(agents)
	for i, task := range tasks {
		code := benchCode(t, task.code)
		if code == "" {
			continue
		}
		label, recordings := task.code+": "+task.name, map[string]recording{}
		for _, agent := range agents {
			recordings[agent.name] = task.record(t, agent, code)
		}
		tokens.add(label, func(agent contender) float64 { return total(recordings[agent.name].uncached(t)) })
		results.add(label, func(agent contender) float64 { return recordings[agent.name].resultTokens(t) })
		steps.add(label, func(agent contender) float64 { return float64(len(recordings[agent.name].requests)) })
		if i < timed {
			times.add(label, func(agent contender) float64 { return prefillSeconds(t, recordings[agent.name]) })
		}
	}
	printTable("Whole tasks: uncached prompt tokens", tokens.withTotal())
	printTable("Whole tasks: the part that is tool results", results.withTotal())
	printTable("Whole tasks: requests", steps.withTotal())
	if timed > 0 {
		printTable("Whole tasks: seconds of prefill, from an empty cache", times.withTotal())
	}
}

func (rec recording) resultTokens(t *testing.T) (tokens float64) {
	for _, req := range rec.requests {
		if last := req.Last(); last.CallID != "" {
			tokens += float64(benchTokens(t, last.Text))
		}
	}
	return tokens
}

// prefillSeconds has a new llama-server read the recorded requests. The window
// is past what the model was trained for, which spoils replies but not timings.
func prefillSeconds(t *testing.T, rec recording) (seconds float64) {
	t.Run("prefill", func(t *testing.T) {
		url := startLlama(t, *prefillModelFlag, "--ctx-size", "32768", "--override-kv", "llama.context_length=int:32768")
		for _, req := range rec.requests {
			seconds += prefill(t, url, req).Millis / 1000
		}
	})
	return seconds
}
