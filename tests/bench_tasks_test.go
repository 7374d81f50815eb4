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
	language, name string
	setup, check   string // shell commands, before and after
	prompt         string
	script         func(*actor)
}

var benchTasks = []benchTask{{
	language: "Go", name: "fix a failing test",
	setup:  `perl -pi -e 's/\*i \+ 1/*i + 2/' count.go`,
	prompt: "go test fails. Fix the code.",
	script: func(a *actor) {
		a.run("go test")
		a.need("count_test.go")
		a.read("count.go")
		a.edit("count.go", "*i + 2", "*i + 1")
		a.run("go test")
		a.need("PASS")
	},
	check: "go test",
}, {
	language: "Python", name: "follow a caller",
	prompt: "Who calls make_default_short_help, and what does that caller prefer to it?",
	script: func(a *actor) {
		a.lookUp(lookup{`make_default_short_help\(`, 15, "core.py", "get_short_help_str", "inspect.cleandoc(self.short_help)"})
	},
}, {
	language: "Go", name: "find a definition",
	prompt: "What does the function stripUnknownFlagValue return when a value follows the flag?",
	script: func(a *actor) {
		a.lookUp(lookup{"func stripUnknownFlagValue", 0, "flag.go", "stripUnknownFlagValue", "return args[1:]"})
	},
}, {
	language: "Go", name: "list the uses of a name",
	prompt: "Which files use NoOptDefVal?",
	script: func(a *actor) {
		a.search("NoOptDefVal", "-l")
		a.need("flag.go", "bool.go", "count.go", "golangflag.go", "README.md")
	},
}, {
	language: "Python", name: "change a class",
	prompt: `Make the class BoolParamType take "enabled" as true.`,
	script: func(a *actor) {
		a.lookUp(lookup{"class BoolParamType", 0, "types.py", "BoolParamType", `"y", "on"}`})
		a.edit("types.py", `"y", "on"}`, `"y", "on", "enabled"}`)
	},
	check: `grep -q '"on", "enabled"}' types.py`,
}, {
	language: "Python", name: "rename across files",
	prompt: "Rename split_opt to split_option everywhere.",
	script: func(a *actor) {
		a.search(`\bsplit_opt\b`, "")
		a.need("core.py", "formatting.py", "parser.py")
		a.run(`perl -pi -e 's/\bsplit_opt\b/split_option/g' core.py formatting.py parser.py`)
	},
	check: "grep -q 'def split_option' parser.py && ! grep -w split_opt *.py",
}, {
	language: "JavaScript", name: "explain a long method",
	prompt: "What does the method parseOptions in lib/command.js return?",
	script: func(a *actor) {
		a.lookUp(lookup{`parseOptions\(.*\{`, 0, "lib/command.js", "parseOptions", "return { operands, unknown }"})
	},
}, {
	language: "JavaScript", name: "reword an error",
	prompt: `Change the error "required option ... not specified" to end in "is missing".`,
	script: func(a *actor) {
		const old = "' not specified`"
		a.search("required option .* not specified", "")
		if a.agent.name == "crush" { // which edits only what it has viewed
			a.need("1933")
			a.read("lib/command.js", "offset", 1932, "limit", 1)
		}
		a.edit("lib/command.js", old, "' is missing`")
	},
	check: `grep -q "required option .* is missing" lib/command.js`,
}, {
	language: "JavaScript", name: "explain a small file",
	prompt: "How does lib/suggestSimilar.js choose its suggestions?",
	script: func(a *actor) {
		a.read("lib/suggestSimilar.js")
		a.need("maxDistance = 3", "similarity > minSimilarity")
	},
}}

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

// benchCode returns the folder of real code in a language, or "" if it is not installed.
func benchCode(t *testing.T, language string) string {
	dir := cached(t, "code/python/click")
	switch language {
	case "JavaScript":
		dir = cached(t, "code/javascript/node_modules/commander")
	case "Go":
		binary(t) // the build downloads the module
		list := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/spf13/pflag")
		dir = strings.TrimSpace(finish(t, list).exits(0).stdout)
	}
	if _, err := os.Stat(dir); err != nil {
		t.Logf("skipping a task in %s: scripts/bench-setup installs its code", language)
		return ""
	}
	return dir
}

func TestBenchTasks(t *testing.T) {
	agents := chosenContenders(t, allAgents)
	tokens, results, steps, times := newComparison(agents), newComparison(agents), newComparison(agents), newComparison(agents)
	for i, task := range benchTasks {
		code := benchCode(t, task.language)
		if code == "" {
			continue
		}
		label, recordings := task.language+": "+task.name, map[string]recording{}
		for _, agent := range agents {
			recordings[agent.name] = task.record(t, agent, code)
		}
		tokens.add(label, func(agent contender) float64 { return total(recordings[agent.name].uncached(t)) })
		results.add(label, func(agent contender) float64 { return recordings[agent.name].resultTokens(t) })
		steps.add(label, func(agent contender) float64 { return float64(len(recordings[agent.name].requests)) })
		if i < *prefillFlag {
			times.add(label, func(agent contender) float64 { return prefillSeconds(t, recordings[agent.name]) })
		}
	}
	printTable("Whole tasks: uncached prompt tokens", tokens.withTotal())
	printTable("Whole tasks: the part that is tool results", results.withTotal())
	printTable("Whole tasks: requests", steps.withTotal())
	if *prefillFlag > 0 {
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
