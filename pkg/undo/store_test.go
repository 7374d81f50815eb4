package undo

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"minion/pkg/workspace"
)

func (p *project) objects() int {
	paths, err := filepath.Glob(p.store.path("objects/*/*"))
	p.must(err)
	return len(paths)
}

func TestStoreIsBoundedAndKeepsTheNewestTurns(t *testing.T) {
	p := newProject(t, "echo start > a")
	p.limits.store = 8 * growthUnit
	for i := range 30 {
		p.Begin("turn")
		p.act(fmt.Sprintf("echo %d > a", i))
		if n := p.objects(); n > 12 {
			t.Fatalf("%d objects", n)
		}
	}
	undone := 0
	_, err := p.Undo()
	for ; err == nil; _, err = p.Undo() {
		undone++
	}
	if !errors.Is(err, errLost) || undone < 7 {
		t.Fatalf("undid %d turns, then: %v", undone, err)
	}
	p.sh(fmt.Sprintf("grep -x %d a", 29-undone))
}

func TestPruningSparesOpenCheckpointsAndIsNoticedByOthers(t *testing.T) {
	p := newProject(t, "echo 0 > a; echo untouched > b")
	other := p.reopen("other")
	c, err := p.Before(t.Context(), nil)
	p.must(err)
	p.must(other.store.prune(t.Context(), other.limits))
	p.sh("rm a")
	p.must(c.After())
	p.expect(p.Undo, "a", "")

	p.act("true")
	p.must(other.store.prune(t.Context(), other.limits))
	p.act("rm b")
	p.expect(p.Undo, "b", "")
}

func TestStoreThatWasRemovedIsFilledAgain(t *testing.T) {
	p := newProject(t, "echo 0 > a")
	p.act("true")
	p.act("true")
	p.must(os.RemoveAll(p.dir))
	p.act("rm a")
	p.expect(p.Undo, "a", "")
}

func TestCheckpointThatWouldFillTheDiskIsRefused(t *testing.T) {
	s := store(t.TempDir())
	if small, huge := s.checkRoom(1), s.checkRoom(1<<62); small != nil || huge == nil {
		t.Errorf("got %v and %v", small, huge)
	}
}

func TestDeleteFreesContentsAndLeftovers(t *testing.T) {
	p := newProject(t, "echo 0 > a")
	p.act("echo 1 > a")
	p.sh("cd ../.minion/undo/v1/objects; mkdir -p 00; touch 00/new123")
	p.must(p.Delete())
	if _, err := p.Undo(); !errors.Is(err, ErrNothing) || p.objects() != 0 {
		t.Errorf("got %v and %d objects", err, p.objects())
	}
}

func TestDamageIsNamedAndNeverRestored(t *testing.T) {
	p := newProject(t, "echo 0 > a")
	p.act("echo 1 > a")
	p.must(os.WriteFile(p.store.object(sumOf([]byte("0\n"))), []byte("\x00\x00"), 0o600))
	if r, err := p.Undo(); !errors.Is(err, errLost) || len(r.Skipped) != 1 {
		t.Errorf("got %+v, %v", r, err)
	}
	p.sh("grep 1 a")
	p.must(os.Truncate(p.journalPath(), 20))
	if _, err := p.Undo(); err == nil || !strings.Contains(err.Error(), p.journalPath()+" is damaged") {
		t.Errorf("got %v", err)
	}
}

func TestCacheSparesReadingAfterARestart(t *testing.T) {
	p := newProject(t, fmt.Sprintf("for i in $(seq %d); do echo $i > f$i; done", maxUnsaved))
	p.act("true")
	p = p.reopen("next")
	p.sh("echo 9 > f1")
	s, err := p.scan(t.Context(), scope{project: true})
	p.must(err)
	if s[p.root+"/f1"].Sum != "" || s[p.root+"/f2"].Sum != sumOf([]byte("2\n")) {
		t.Errorf("got %q and %q", s[p.root+"/f1"].Sum, s[p.root+"/f2"].Sum)
	}
}

func TestManySessionsShareAStore(t *testing.T) {
	p := newProject(t, "")
	var wg sync.WaitGroup
	for i := range 8 {
		root := fmt.Sprint(p.root, "/", i)
		p.sh("mkdir " + root + "; echo same > " + root + "/a")
		l := Open(p.dir, &workspace.Workspace{Dir: root, Root: root}, root)
		wg.Go(func() {
			for round := range 5 {
				l.Begin("turn")
				c, err := l.Before(t.Context(), nil)
				if err != nil {
					t.Error(err)
					return
				}
				err = errors.Join(os.WriteFile(root+"/a", fmt.Append(nil, round), 0o644), c.After(), l.store.prune(t.Context(), l.limits))
				_, undoErr := l.Undo()
				if data, _ := os.ReadFile(root + "/a"); string(data) != "same\n" || err != nil || undoErr != nil {
					t.Errorf("got %q, %v, %v", data, err, undoErr)
				}
			}
		})
	}
	wg.Wait()
}

func cpuTime() time.Duration {
	var total time.Duration
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var u syscall.Rusage
		_ = syscall.Getrusage(who, &u)
		total += time.Duration(u.Utime.Nano() + u.Stime.Nano())
	}
	return total
}

// BenchmarkCheckpoint runs on a copy of Go's source tree, with nothing changed.
func BenchmarkCheckpoint(b *testing.B) {
	goroot, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		b.Skip("needs go")
	}
	p := newProject(b, fmt.Sprintf("cp -R '%s/src/.' .", strings.TrimSpace(string(goroot))))
	before := func(p *project) *Checkpoint {
		c, err := p.Before(b.Context(), nil)
		p.must(err)
		return c
	}
	measure := func(name string, step func()) {
		b.Run(name, func(b *testing.B) {
			start := cpuTime()
			for b.Loop() {
				step()
			}
			b.ReportMetric((cpuTime()-start).Seconds()*1000/float64(b.N), "cpu-ms/op")
		})
	}
	start := cpuTime()
	before(p).lock.Close()
	first := cpuTime() - start
	b.Logf("the first checkpoint took %v of CPU", first)
	measure("list", func() { p.must(p.w.Files(b.Context(), p.root, func(string) error { return nil })) })
	measure("before", func() { before(p).lock.Close() })
	measure("before+after", func() { p.must(before(p).After()) })
	measure("restart", func() { before(p.reopen("next")).lock.Close() })
	measure("read-only turn", func() { p.Begin("turn"); p.Changed() })
}
