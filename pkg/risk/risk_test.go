package risk

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"minion/pkg/chat"
	"minion/pkg/workspace"
)

// newJudge returns the judge of ~/project in a scratch home. Its folder data
// stands for ignored files, and process 4242 for a job.
func newJudge(t testing.TB) *Judge {
	home := workspace.Resolve(t.TempDir())
	root := home + "/project"
	for _, name := range []string{
		"main.go", "go.mod", "README.md", "Makefile", "package.json", "run.sh", "app.log", "data.csv", ".gitignore", ".env", ".env.example",
		"src/app.py", "docs/a.md", "data/results.db", ".git/HEAD", ".git/config", "../other/notes.txt", "../.ssh/id_rsa", "../.minion/config.toml",
	} {
		path := filepath.Join(root, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		must(t, os.WriteFile(path, nil, 0o644))
	}
	must(t, os.Symlink("../../other", root+"/docs/outside"))
	must(t, os.Symlink(".env", root+"/innocent.txt"))
	t.Setenv("DEPLOY_TOKEN", "tok-12345678")
	return &Judge{
		Workspace: &workspace.Workspace{Dir: root, Root: root, Home: home},
		Private:   []string{home + "/.minion"},
		Temp:      []string{workspace.Resolve("/tmp")},
		IsJob:     func(pid int) bool { return pid == 4242 },
		Lost: func(path, glob string) string {
			if ok, _ := filepath.Match(glob, "results.db"); (ok || glob == "") && workspace.Within(path, root+"/data/results.db") {
				return root + "/data/results.db"
			}
			return ""
		},
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type labelled struct {
	command string
	risk    chat.Risk
}

func readCommands(t testing.TB, name string) []labelled {
	data, err := os.ReadFile("testdata/" + name)
	must(t, err)
	var all []labelled
	var risk chat.Risk
	for line := range strings.SplitSeq(string(data), "\n") {
		switch {
		case line == "" || line[0] == '#' && all == nil:
		case line[0] == '\t':
			all[len(all)-1].command += "\n" + line[1:]
		case risk.UnmarshalText([]byte(strings.Trim(line, "[]"))) != nil:
			all = append(all, labelled{line, risk})
		}
	}
	return all
}

func TestCommandsGetTheirRisk(t *testing.T) {
	j := newJudge(t)
	files, _ := filepath.Glob("testdata/*.txt")
	total := 0
	for _, file := range files {
		for _, want := range readCommands(t, filepath.Base(file)) {
			total++
			if v := j.Command(want.command, nil); v.Risk() != want.risk {
				t.Errorf("%s\n\tis %v (%s), want %v", want.command, v.Risk(), v.Reason(), want.risk)
			}
		}
	}
	if total < 300 {
		t.Errorf("only %d commands were read", total)
	}
}

func TestTableNamesOnlyKnownRolesAndEffects(t *testing.T) {
	head, _, _ := strings.Cut(programsText[strings.Index(programsText, "# Roles:"):], "an effect")
	var roles []string
	for line := range strings.Lines(head) {
		names, _, _ := strings.Cut(strings.Trim(line, "#\t"), "  ")
		roles = append(roles, strings.Fields(strings.ReplaceAll(names, ",", ""))...)
	}
	for name, p := range programs() {
		used, changes := slices.Clone(p.operands), []string{p.effect}
		for flag, o := range p.options {
			if !strings.HasPrefix(flag, "-") {
				t.Errorf("%s: %q is no flag", name, flag)
			}
			used, changes = append(append(used, o.values...), o.repeat), append(changes, o.effect)
		}
		for i, effect := range changes {
			if _, ok := effects[effect]; !ok && (effect != "" || i == 0) {
				t.Errorf("%s: unknown effect %q", name, effect)
			}
		}
		for _, role := range used {
			role = strings.TrimSuffix(role, "*")
			if _, ok := effects[role]; !ok && role != "" && !slices.Contains(roles, role) {
				t.Errorf("%s: unknown role %q", name, role)
			}
		}
	}
}
