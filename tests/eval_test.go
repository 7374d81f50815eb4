//go:build eval

package tests

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"

	"minion/pkg/backend"
	"minion/pkg/config"
	"minion/tests/mock"
)

var (
	repeatFlag    = flag.Int("repeat", 1, "how often each agent tries each task")
	stepsFlag     = flag.Int("steps", 20, "the most requests for one try")
	patienceFlag  = flag.Duration("patience", 10*time.Minute, "the most time for one try")
	maxTokensFlag = flag.Int("max-tokens", 4096, "the most tokens in one reply")
	keepFlag      = flag.String("transcripts", "../bin/eval", "the folder for each try's events")
)

// An evalTask is read from testdata/eval/PROGRAM-NAME.txtar, and needs PROGRAM.
// The archive's comment is the prompt. Its files are the project, but for two
// shell scripts that the model never sees.
type evalTask struct {
	name, prompt string
	files        []txtar.File
	check        string // decides the task, given the final answer in $ANSWER
	fix          string // solves it, and prints the answer
}

func evalTasks(t *testing.T) (tasks []evalTask) {
	paths, _ := filepath.Glob("testdata/eval/*.txtar")
	if len(paths) == 0 {
		t.Fatal("testdata/eval has no tasks")
	}
	for _, path := range paths {
		archive, err := txtar.ParseFile(path)
		must(t, err)
		task := evalTask{name: strings.TrimSuffix(filepath.Base(path), ".txtar"), prompt: strings.TrimSpace(string(archive.Comment))}
		for _, file := range archive.Files {
			switch file.Name {
			case "check":
				task.check = string(file.Data)
			case "fix":
				task.fix = string(file.Data)
			default:
				task.files = append(task.files, file)
			}
		}
		tasks = append(tasks, task)
	}
	return tasks
}

// lay writes the task's project.
func (task evalTask) lay(tr *trial) *trial {
	program, _, _ := strings.Cut(task.name, "-")
	need(tr.t, program, "perl")
	for _, file := range task.files {
		tr.write(file.Name, string(file.Data))
	}
	return tr
}

// shell runs a script as confined as the agent, since it may run the model's code.
func (tr *trial) shell(script, answer string) (output string, ok bool) {
	ctx, cancel := context.WithTimeout(tr.t.Context(), 5*time.Minute)
	defer cancel()
	cmd, cost := tr.launch(ctx, http.NotFoundHandler(), "env", "ANSWER="+answer, "sh", "-c", script)
	r := finish(tr.t, cmd)
	return r.stdout + r.stderr, cost().Code == 0
}

func TestEvalChecksDecide(t *testing.T) {
	for _, task := range evalTasks(t) {
		t.Run(task.name, func(t *testing.T) {
			project := func() *trial { return task.lay(newTrial(t, contenders[0], "none", 4096, 1)) }
			if _, ok := project().shell(task.check, task.prompt); ok {
				t.Error("the check passes with nothing done")
			}
			tr := project()
			answer, _ := tr.shell(task.fix, "")
			if output, ok := tr.shell(task.check, answer); !ok {
				t.Errorf("the check fails after the fix:\n%s%s", answer, output)
			}
		})
	}
}

func TestEvalScoresATry(t *testing.T) {
	task := evalTask{name: "sh-scored", prompt: "Make a file.", check: `[ -e made ] && [ "$ANSWER" = "All done." ]`}
	server := mock.New(t,
		mock.Call("read_file", `{"path":"absent"}`),
		mock.Call("write_file", `{"path":"made","content":"x"}`),
		mock.Reply{Text: "All done.", Chunk: 2})
	tr := newTrial(t, contenders[0], "mock", 32<<10, 4096)
	s := task.try(tr, config.Source{BaseURL: server.URL}, filepath.Join(t.TempDir(), "transcript"))
	uncached := 0
	for _, req := range server.Requests() {
		uncached += req.Tokens - req.Cached
	}
	if s.solved != 1 || s.steps != 3 || s.failedCalls != 1 || s.uncached != uncached {
		t.Errorf("got %+v, want it solved in 3 steps, with 1 failed call and %d uncached tokens", s, uncached)
	}
}

// A score adds up tries.
type score struct {
	tries, solved, failedCalls int
	traffic
	time time.Duration
}

func (s *score) add(o score) {
	s.tries, s.solved, s.failedCalls = s.tries+o.tries, s.solved+o.solved, s.failedCalls+o.failedCalls
	s.steps, s.uncached, s.output, s.time = s.steps+o.steps, s.uncached+o.uncached, s.output+o.output, s.time+o.time
}

func (s score) row(task, agent string) []string {
	return []string{
		task, agent, fmt.Sprintf("%d/%d", s.solved, s.tries), strconv.Itoa(s.steps), strconv.Itoa(s.failedCalls),
		strconv.Itoa(s.uncached), strconv.Itoa(s.output), fmt.Sprintf("%.0f", s.time.Seconds()),
	}
}

// TestEval reports how the model does. A task that it does not solve is no failure of the test.
func TestEval(t *testing.T) {
	source, info := evalServer(t)
	agents := chosenContenders(t, "minion")
	must(t, os.MkdirAll(*keepFlag, 0o755))
	rows := [][]string{{"task", "agent", "solved", "steps", "failed calls", "uncached tokens", "output tokens", "seconds"}}
	totals := make([]score, len(agents))
	for _, task := range evalTasks(t) {
		t.Run(task.name, func(t *testing.T) {
			for i, agent := range agents {
				var sum score
				for try := range *repeatFlag {
					tr := task.lay(newTrial(t, agent, info.Model, info.Window, *maxTokensFlag))
					transcript := fmt.Sprintf("%s.%s.%d.txt", task.name, agent.name, try+1)
					sum.add(task.try(tr, source, filepath.Join(*keepFlag, transcript)))
				}
				t.Logf("%s solved %d of %d", agent.name, sum.solved, sum.tries)
				rows = append(rows, sum.row(task.name, agent.name))
				totals[i].add(sum)
			}
		})
	}
	for i, agent := range agents {
		rows = append(rows, totals[i].row("all", agent.name))
	}
	printTable(fmt.Sprintf("%s on %s, with a window of %d tokens", info.Model, info.Kind, info.Window), rows)
	dir, _ := filepath.Abs(*keepFlag)
	fmt.Println("The transcripts are in", dir)
}

// evalServer returns the server that minion would use for this user.
func evalServer(t *testing.T) (config.Source, backend.Info) {
	cfg, err := config.Load(config.Options{Environ: os.Environ()})
	must(t, err)
	source, err := cfg.Select("")
	must(t, err)
	if source.BaseURL == "" {
		found, err := backend.Detect(t.Context(), cfg.Detect)
		must(t, err)
		source.BaseURL = found.BaseURL
	}
	info, err := backend.New(source, backend.Options{}).Info(t.Context())
	must(t, err)
	info.Window = cmp.Or(info.Window, 32<<10)
	return source, info
}

// try has the trial's agent do the task once.
func (task evalTask) try(tr *trial, source config.Source, transcript string) score {
	ctx, stop := context.WithTimeout(tr.t.Context(), *patienceFlag)
	defer stop()
	proxy := newMeter(tr.t, source, *stepsFlag, stop)
	cmd, cost := tr.launch(ctx, proxy, tr.words(append(slices.Clone(tr.agent.jsonArgs), task.prompt)...)...)
	start := time.Now()
	r := finish(tr.t, cmd)
	cost()
	s := score{tries: 1, traffic: proxy.total(), time: time.Since(start)}
	if s.steps == 0 {
		tr.t.Fatalf("%s sent no request: %s", tr.agent.name, r)
	}
	for line := range strings.Lines(r.stdout) {
		if marks := tr.agent.failedCall; marks != nil && strings.HasPrefix(line, marks[0]) && strings.Contains(line, marks[1]) {
			s.failedCalls++
		}
	}
	verdict, solved := tr.shell(task.check, s.answer)
	if solved {
		s.solved = 1
	}
	text := fmt.Sprintf("solved: %t\n%s\n%s", solved, verdict, r)
	must(tr.t, os.WriteFile(transcript, []byte(text), 0o644))
	return s
}
