package undo

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"minion/pkg/workspace"
)

// randomPath draws from few names, so that changes collide.
func randomPath(rng *rand.Rand) string {
	parts := make([]string, 1+rng.IntN(3))
	for i := range parts {
		parts[i] = string(rune('a' + rng.IntN(3)))
	}
	return strings.Join(parts, "/")
}

// randomScript returns some commands, of which any may fail.
func randomScript(rng *rand.Rand, n int) string {
	commands := []string{
		"mkdir -p A", "mkdir -p A", "echo N > A", "echo N >> A", `printf 'N\r\n\000\377' > A`, ": > A",
		"rm -rf A", "mv -f A B", "cp -RPf A B", "ln -sfn $(basename B) A",
		"chmod 700 A", "chmod 751 A", "chmod u-w A", "test -f A && chmod 640 A",
	}
	script := "set +e; exec 2>/dev/null\n"
	for range n {
		fill := strings.NewReplacer(" A", " "+randomPath(rng), " B", " "+randomPath(rng), "N", fmt.Sprint(rng.IntN(5)))
		script += "(" + fill.Replace(commands[rng.IntN(len(commands))]) + ")\n"
	}
	return script + "true"
}

// write does what a file tool does, as far as the path allows.
func (p *project) write(name, content string) {
	path := p.w.Path(name)
	c, err := p.Before(p.Context(), []string{path})
	p.must(err)
	if os.MkdirAll(filepath.Dir(path), 0o755) == nil {
		_ = workspace.WriteFile(path, []byte(content), 0o644) // it may be a folder
	}
	p.must(c.After())
}

func TestRandomChangesAreUndoneAndRedoneExactly(t *testing.T) {
	for seed := range uint64(15) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 0))
			p := newProject(t, randomScript(rng, 20))
			states := []map[string]string{p.tree()}
			for range 4 {
				p.Begin("turn")
				for range 1 + rng.IntN(3) {
					if rng.IntN(3) == 0 {
						p.write(randomPath(rng), fmt.Sprint(rng.Int()))
					} else {
						p.act(randomScript(rng, 6))
					}
				}
				if now := p.tree(); !maps.Equal(now, states[len(states)-1]) {
					states = append(states, now)
				}
			}
			p = p.reopen("session")
			check := func(step func() (Report, error), want map[string]string) {
				if r, err := step(); err != nil || r.Skipped != nil {
					t.Fatalf("got %+v, %v", r, err)
				}
				p.expectTree(want)
			}
			for i := len(states) - 2; i >= 0; i-- {
				check(p.Undo, states[i])
			}
			for _, want := range states[1:] {
				check(p.Redo, want)
			}
		})
	}
}
