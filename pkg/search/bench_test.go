package search

import (
	"fmt"
	"go/build"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"minion/pkg/spell"
	"minion/pkg/workspace"
)

func goSource(t testing.TB, dir string) *Scope {
	w, err := workspace.Open(build.Default.GOROOT + "/src/" + dir)
	if err != nil {
		t.Skip("needs Go's source:", err)
	}
	return scopeOf(t, w, "")
}

// ripgrep returns the command that counts what a search of s would find.
func ripgrep(t testing.TB, s *Scope, pattern string) *exec.Cmd {
	if _, err := exec.LookPath("rg"); err != nil {
		t.Skip("needs rg")
	}
	return exec.Command("rg", "--no-config", "--no-unicode", "--hidden", "--no-require-git", "--count", "--null", "-e", pattern, s.Path)
}

// summarize turns ripgrep's counts into a result's summary, less secret files.
func summarize(s *Scope, out []byte) string {
	lines, files := 0, 0
	for row := range strings.Lines(string(out)) {
		if path, count, _ := strings.Cut(strings.TrimSpace(row), "\x00"); !s.isSecret(path) {
			n, _ := strconv.Atoi(count)
			lines, files = lines+n, files+1
		}
	}
	return fmt.Sprintf("%s in %s", spell.Plural(lines, "line"), spell.Plural(files, "file"))
}

func TestMatchesAreRipgreps(t *testing.T) {
	s := goSource(t, "net/http")
	for _, pattern := range []string{"Hijack", "(?i)deadline", "Flusher|Pusher|ErrAbort", `^func \(\w+ \*Server\)`, `\bok$`} {
		out, _ := ripgrep(t, s, pattern).Output()
		if got, want := run(t, s, pattern).Summary, summarize(s, out); got != want {
			t.Errorf("%s: %s, want %s", pattern, got, want)
		}
	}
}

func cpuTime() time.Duration {
	var u syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &u) // it cannot fail with these arguments
	return time.Duration(u.Utime.Nano() + u.Stime.Nano())
}

// BenchmarkAgainstRipgrep runs a whole search of Go's source, with its report,
// in turn with rg --count. It reports the ratios of their times.
func BenchmarkAgainstRipgrep(b *testing.B) {
	s := goSource(b, "")
	for _, c := range [][2]string{
		{"literal", "Hijack"},
		{"common-literal", "deadline"},
		{"any-case", "(?i)deadline"},
		{"alternation", "Hijack|Flusher|ErrShortWrite|Deadline"},
		{"regexp-with-literal", `func \w+Handler\(`},
		{"no-literal", `[A-Z]{5}[0-9]{3}[a-z]`},
		{"common-classes", `\w+\s+\w+\W\s\w$`},
	} {
		b.Run(c[0], func(b *testing.B) {
			var cpu, wall, rgCPU, rgWall time.Duration
			for b.Loop() {
				rg, start := ripgrep(b, s, c[1]), time.Now()
				out, _ := rg.Output()
				rgWall += time.Since(start)
				rgCPU += rg.ProcessState.UserTime() + rg.ProcessState.SystemTime()

				start, before := time.Now(), cpuTime()
				got := run(b, s, c[1]).Summary
				wall += time.Since(start)
				cpu += cpuTime() - before
				if want := summarize(s, out); got != want {
					b.Fatalf("%s, want %s", got, want)
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(cpu.Seconds()*1000/float64(b.N), "cpu-ms")
			b.ReportMetric(float64(cpu)/float64(rgCPU), "cpu/rg")
			b.ReportMetric(float64(wall)/float64(rgWall), "wall/rg")
		})
	}
}
