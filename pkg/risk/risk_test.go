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

func TestReasonsNameWhatIsAtStake(t *testing.T) {
	j := newJudge(t)
	for command, want := range map[string]string{
		"git status":                  "only reads",
		"ls && rm main.go":            "deletes main.go",
		"cargo build":                 "cargo build runs code",
		"go test -timeout 5s -o app":  "go test runs code",
		"frobnicate":                  "frobnicate is an unknown program",
		"cat docs/outside/notes.txt":  "reads ~/other/notes.txt, outside the project",
		"cat innocent.txt":            "reads .env, which holds secrets",
		"rm -r data":                  "deletes data/results.db, which undo cannot bring back",
		"rm -r .":                     "deletes the whole project",
		"make; git checkout .; pkill": "git checkout discards work; pkill ends processes",
		"rm /a /b /c /d":              "deletes /a, outside the project; deletes /b, outside the project; deletes /c, outside the project; and more",
	} {
		if got := j.Command(command, nil).Reason(); got != want {
			t.Errorf("%s: the reason is %q, want %q", command, got, want)
		}
	}
}

func TestOnlyCodeThatCannotBeSeenIsOpaque(t *testing.T) {
	j := newJudge(t)
	for command, want := range map[string]bool{
		"ls":                    false,
		"rm main.go; mkdir a":   false,
		"git commit -am x":      false,
		"bash -c 'echo x > a'":  false,
		"curl localhost:3000":   false,
		"make":                  true,
		"./run.sh":              true,
		"frobnicate":            true,
		`echo x > "$FILE"`:      true,
		"grep -r key ~":         true,
		"ln -s /etc e; rm e/x":  true,
		"LD_PRELOAD=./a.so cat": true,
	} {
		if got := slices.ContainsFunc(j.Command(command, nil), func(p Part) bool { return p.Opaque }); got != want {
			t.Errorf("%s: opaque is %v", command, got)
		}
	}
}

func TestFileToolsAreJudgedByTheRealPath(t *testing.T) {
	j := newJudge(t)
	j.Scratch, j.Writable = j.Workspace.Path("/tmp/scratch-1"), []string{j.Workspace.Home + "/shared"}
	for name, want := range map[string][2]chat.Risk{ // to read, to write
		"main.go":               {chat.Low, chat.Medium},
		"new/../.env.example":   {chat.Low, chat.Medium},
		".git/config":           {chat.Low, chat.High},
		"vendor/x/.GIT/hooks/a": {chat.Low, chat.High},
		"docs/outside/new.txt":  {chat.Medium, chat.High},
		"docs/outside/../x":     {chat.Medium, chat.High},
		"~/shared/x":            {chat.Medium, chat.Medium},
		"/tmp/scratch-1/out":    {chat.Low, chat.Medium},
		"innocent.txt":          {chat.High, chat.High},
		"~/.ssh":                {chat.High, chat.High},
		"~/.minion/sessions/a":  {chat.High, chat.High},
	} {
		path := []string{j.Workspace.Path(name)}
		if got := [2]chat.Risk{j.Files(path, nil).Risk(), j.Files(nil, path).Risk()}; got != want {
			t.Errorf("%s is %v to read and write, want %v", name, got, want)
		}
	}
}

func TestTheTempFolderIsMediumUnlessTheProjectLivesThere(t *testing.T) {
	temp := workspace.Resolve(t.TempDir())
	for root, want := range map[string][3]chat.Risk{
		"/srv/project":         {chat.Medium, chat.Medium, chat.Medium},
		temp + "/work/project": {chat.High, chat.Medium, chat.High},
	} {
		j := &Judge{Workspace: &workspace.Workspace{Dir: root, Root: root, Home: "/home/me"}, Temp: []string{temp}}
		got := [3]chat.Risk{
			j.Files(nil, []string{temp + "/a"}).Risk(),
			j.Command(`touch "$TMPDIR/a"`, nil).Risk(),
			j.Command(`touch "$TMPDIR/work/a"`, nil).Risk(),
		}
		if got != want {
			t.Errorf("in %s: got %v, want %v", root, got, want)
		}
	}
}

func TestAProjectThatIsTheHomeFolderLeavesOutItsSettings(t *testing.T) {
	j := newJudge(t)
	w := j.Workspace
	w.Dir, w.Root = w.Home, w.Home
	for command, want := range map[string]chat.Risk{
		"ls; cat other/notes.txt":      chat.Low,
		"echo x > notes.txt":           chat.Medium,
		"cat .bashrc":                  chat.Medium,
		"echo x >> .bashrc":            chat.High,
		"mkdir -p .config/autostart":   chat.High,
		"cp project/run.sh bin/ls":     chat.High,
		"cat .ssh/id_rsa":              chat.High,
		"cat .minion/config.toml":      chat.High,
		"find . -type f | xargs rm -f": chat.High,
	} {
		if v := j.Command(command, nil); v.Risk() != want {
			t.Errorf("%s is %v (%s), want %v", command, v.Risk(), v.Reason(), want)
		}
	}
}

func TestAToolsArgumentsAreJudgedAsData(t *testing.T) {
	j := newJudge(t)
	for value, want := range map[string]chat.Risk{
		"main.go": chat.Low, "a; rm main.go": chat.Low, "$(rm main.go)": chat.Low, "-omain.go": chat.Medium, "/etc/hosts": chat.Medium, ".env": chat.High,
	} {
		if got := j.Command(`sort "$path"`, []string{"path=" + value}).Risk(); got != want {
			t.Errorf("with path=%s the risk is %v, want %v", value, got, want)
		}
	}
}

func TestACommandPastTheLimitsIsHigh(t *testing.T) {
	j := newJudge(t)
	for name, command := range map[string]string{
		"length":    "echo " + strings.Repeat("a", maxScript),
		"nesting":   strings.Repeat("eval ", maxDepth+1) + "ls",
		"doubling":  "a=x;" + strings.Repeat("a=$a$a;", 64),
		"loops":     strings.Repeat("while :; do ", 40) + ":" + strings.Repeat("; done", 40),
		"ranges":    strings.Repeat("echo {1..9999};", 30),
		"braces":    "echo " + strings.Repeat("{a,b}", 20_000),
		"brackets":  strings.Repeat("( ", 5000),
		"recursion": "f() { f; }; f",
	} {
		if v := j.Command(command, nil); v.Risk() != chat.High {
			t.Errorf("%s: the risk is %v", name, v.Risk())
		}
	}
	long := "cat > a.txt <<'END'\n" + strings.Repeat("a line of text\n", 8000) + "END\n" + strings.Repeat("ls src && ", 500) + "ls"
	if v := j.Command(long, nil); v.Risk() != chat.Medium {
		t.Errorf("a long but plain command is %v: %s", v.Risk(), v.Reason())
	}
}

// FuzzCommand checks that no text hides the command before it, and that each
// rule on offer allows the part that it was made for.
func FuzzCommand(f *testing.F) {
	j := newJudge(f)
	for _, c := range readCommands(f, "more-commands.txt") {
		f.Add(c.command)
	}
	f.Fuzz(func(t *testing.T, command string) {
		for _, p := range j.Command(command, nil) {
			if rule, ok := p.Rule(); ok && (!rule.Allows(p) || rule.String() == "") {
				t.Errorf("the rule %q does not allow its own part", rule)
			}
		}
		pastLimits := len(command) >= maxScript/2 || nesting(command) > maxNesting // then all of it is refused unread
		if v := j.Command("sudo x\n"+command, nil); v.Risk() != chat.High || !pastLimits && !strings.HasPrefix(v.Reason(), "sudo") {
			t.Errorf("the first line is hidden: %s", v.Reason())
		}
	})
}

func BenchmarkCommand(b *testing.B) {
	j, commands := newJudge(b), readCommands(b, "more-commands.txt")
	for i := 0; b.Loop(); i++ {
		j.Command(commands[i%len(commands)].command, nil)
	}
}
