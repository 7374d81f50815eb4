//go:build bench

package tests

import (
	"flag"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

var (
	runsFlag = flag.Int("runs", 7, "how many runs a timed figure is the median of")
	showFlag = flag.Bool("show", false, "print each scripted call and its result")
)

const allAgents = "minion,pi,crush"

// A comparison is a table with a column for each agent, in which less is better.
type comparison struct {
	agents []contender
	rows   [][]string
	totals map[string]float64
}

func newComparison(agents []contender) *comparison {
	heading := []string{""}
	for _, agent := range agents {
		heading = append(heading, agent.name)
	}
	return &comparison{agents, [][]string{append(heading, "best peer / minion")}, map[string]float64{}}
}

// add measures one row.
func (c *comparison) add(label string, measure func(contender) float64) {
	row := []string{label}
	own, best := math.NaN(), math.Inf(1)
	for _, agent := range c.agents {
		value := measure(agent)
		c.totals[agent.name] += value
		if row = append(row, figure(value)); agent.name == "minion" {
			own = value
		} else {
			best = min(best, value)
		}
	}
	c.rows = append(c.rows, append(row, ratio(best, own)))
}

// withTotal returns the rows, and one that adds them up.
func (c *comparison) withTotal() [][]string {
	c.add("all", func(agent contender) float64 { return c.totals[agent.name] })
	return c.rows
}

func figure(value float64) string {
	if value >= 100 || value == math.Trunc(value) {
		return fmt.Sprintf("%.0f", value)
	}
	return fmt.Sprintf("%.1f", value)
}

func ratio(a, b float64) string {
	if r := a / b; !math.IsNaN(r) && !math.IsInf(r, 0) {
		return fmt.Sprintf("%.2f", r)
	}
	return "-"
}

func median(measure func() float64) float64 {
	values := make([]float64, max(*runsFlag, 1))
	for i := range values {
		values[i] = measure()
	}
	slices.Sort(values)
	return values[len(values)/2]
}

func millis(d time.Duration) float64 { return d.Seconds() * 1000 }

func mebibytes(bytes int64) float64 { return float64(bytes) / (1 << 20) }

func total(values []int) (sum float64) {
	for _, value := range values {
		sum += float64(value)
	}
	return sum
}

func goSources(t testing.TB) string {
	root := finish(t, exec.Command("go", "env", "GOROOT")).exits(0).stdout
	return filepath.Join(strings.TrimSpace(root), "src")
}

func TestBenchStart(t *testing.T) {
	table := newComparison(chosenContenders(t, allAgents))
	trials := map[string]*trial{} // the first run of each makes its files and is not timed
	hey := func(agent contender) recording { return trials[agent.name].perform("hey", func(*actor) {}) }
	table.add(`tokens for "hey"`, func(agent contender) float64 {
		trials[agent.name] = benchTrial(t, agent)
		return total(hey(agent).uncached(t))
	})
	table.add("ms to the first request", func(agent contender) float64 {
		return median(func() float64 { rec := hey(agent); return millis(rec.requests[0].Time.Sub(rec.Start)) })
	})
	table.add("peak RSS, MiB", func(agent contender) float64 {
		return median(func() float64 { return mebibytes(hey(agent).Peak) })
	})
	table.add("CPU ms a step that reads a file", func(agent contender) float64 {
		return stepCPU(trials[agent.name], func(a *actor, file string) { a.read(file) })
	})
	table.add("CPU ms a step that runs cat", func(agent contender) float64 {
		return stepCPU(trials[agent.name], func(a *actor, file string) { a.run("cat " + file) })
	})
	printTable("Start and steps", table.rows)
}

// stepCPU returns the CPU time that each of many steps adds to a run.
func stepCPU(tr *trial, step func(a *actor, file string)) float64 {
	const steps = 50
	var files []string
	for i := range steps {
		files = append(files, fmt.Sprintf("file%d.txt", i))
		tr.write(files[i], fmt.Sprintf("This is note %d.\n", i))
	}
	cpu := func(used []string) time.Duration {
		return tr.perform("Read "+strings.Join(files, " "), func(a *actor) {
			for i, file := range used {
				step(a, file)
				a.need("note " + strconv.Itoa(i))
			}
		}).CPU
	}
	return median(func() float64 { return millis(cpu(files)-cpu(nil)) / steps })
}

func TestBenchResults(t *testing.T) {
	table := newComparison(chosenContenders(t, allAgents))
	for _, tt := range []struct {
		label, fact string
		call        func(*actor) string
	}{
		{"read server.go", "ResponseWriter", func(a *actor) string { return a.read("server.go") }},
		{"search for Hijack", "Hijack", func(a *actor) string { return a.search("Hijack", "") }},
		{"seq 1 5000", "4999", func(a *actor) string { return a.run("seq 1 5000") }},
		{"5,000 log lines", "line 5000", func(a *actor) string {
			return a.run("seq -f 'line %g: ok some/package/path 0.01s' 1 5000")
		}},
	} {
		table.add(tt.label, func(agent contender) float64 {
			tr := benchTrial(t, agent)
			must(t, os.CopyFS(tr.dir, os.DirFS(filepath.Join(goSources(t), "net", "http"))))
			var result string
			tr.perform("Look at server.go.", func(a *actor) { result = tt.call(a); a.need(tt.fact) })
			return float64(benchTokens(t, result))
		})
	}
	printTable("Tokens in one result, in Go's net/http", table.rows)
}

// TestBenchSearch times minion's search from the call to the next request.
func TestBenchSearch(t *testing.T) {
	minion := chosenContenders(t, "minion")[0]
	need(t, "rg")
	tr := benchTrial(t, minion)
	must(t, os.CopyFS(tr.dir, os.DirFS(goSources(t))))
	rows := [][]string{{"pattern", "minion, ms", "ripgrep, ms", "minion / ripgrep", "as a run's first call"}}
	for _, pattern := range []string{"Hijack", "(?i)hijack", "Hijack|Pusher|Flusher", `func \w+Handler\(`, `[A-Z]{12}\d{2}`} {
		var firsts []float64 // a run's first call also looks for the project's secret files
		own := median(func() float64 {
			rec := tr.perform("Search.", func(a *actor) { a.search(pattern, ""); a.search(pattern, ""); a.need(".go") })
			firsts = append(firsts, millis(rec.requests[1].Time.Sub(rec.requests[0].Time)))
			return millis(rec.requests[2].Time.Sub(rec.requests[1].Time))
		})
		slices.Sort(firsts)
		ripgrep := median(func() float64 {
			start := time.Now()
			finish(t, tr.commandContext(t.Context(), "rg", "-n", pattern, ".")).exits(0)
			return millis(time.Since(start))
		})
		label := "`" + strings.ReplaceAll(pattern, "|", `\|`) + "`"
		rows = append(rows, []string{label, figure(own), figure(ripgrep), ratio(own, ripgrep), ratio(firsts[len(firsts)/2], ripgrep)})
	}
	printTable("Search in Go's src", rows)
}
