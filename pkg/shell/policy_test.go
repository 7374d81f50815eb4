package shell

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"minion/pkg/chat"
	"minion/pkg/sandbox"
	"minion/pkg/workspace"
)

// newSandboxed is newRunner for a test that needs the sandbox and some programs.
func newSandboxed(t *testing.T, o Options, programs ...string) *Runner {
	t.Helper()
	if ok, why := sandbox.Status(); !ok {
		t.Skip("sandbox:", why)
	}
	for _, name := range programs {
		if _, err := exec.LookPath(name); err != nil {
			t.Skip("needs", name)
		}
	}
	return newRunner(t, o)
}

func expectBlocked(t *testing.T, r *Runner, risk chat.Risk, scripts ...string) {
	t.Helper()
	for _, script := range scripts {
		if res, out := run(t, r, risk, script); res.Blocked == "" || strings.Contains(out, "hush") {
			t.Errorf("%s at %v was not blocked: %q", script, risk, out)
		}
	}
}

func TestEachRiskHasItsSandbox(t *testing.T) {
	r := newSandboxed(t, Options{Private: []string{"~/.minion"}, Writable: []string{"~/data"}})
	succeed(t, r, chat.High, "mkdir -p ~/.ssh ~/.minion ~/data ~/.cache; echo hush | tee ~/.ssh/key ~/.minion/config.toml ~/.env; echo x > ~/notes")
	outside := []string{"cat ~/.ssh/key", "cat ~/.minion/config.toml", "cat ~/.env", "touch ~/new", "echo y >> ~/notes", "mkdir ~/.cache/new"}

	succeed(t, r, chat.Low, "ls ~ >/dev/null && cat ~/notes <<< x && echo x > $(mktemp)")
	expectBlocked(t, r, chat.Low, append(outside, "touch a", "touch ~/data/a")...)

	succeed(t, r, chat.Medium, "mkdir d && touch a ~/data/a && mv a d && mv $(mktemp) b")
	expectBlocked(t, r, chat.Medium, append(outside, "touch ~/new 2>&1 | tail -1")...)
}

func TestOtherFailuresAreNotBlamedOnTheSandbox(t *testing.T) {
	r := newSandboxed(t, Options{Network: true})
	for script, risk := range map[string]chat.Risk{
		"touch x.sh; ./x.sh": chat.Medium,
		"echo 'git@host: Permission denied (publickey).'; false": chat.Medium,
		"echo 'curl: (7) Failed to connect'; false":              chat.Medium,
		"echo 'log: open x: Permission denied'":                  chat.Low,
		"echo 'x: Permission denied'; false":                     chat.High,
	} {
		if res, _ := run(t, r, risk, script); res.Blocked != "" {
			t.Errorf("%s was taken for blocked", script)
		}
	}
}

func TestProjectThatHoldsMinionsHome(t *testing.T) {
	r := newSandboxed(t, Options{Private: []string{"~/project/.minion"}})
	succeed(t, r, chat.High, "mkdir .minion src; echo hush > .minion/config.toml")
	succeed(t, r, chat.Medium, "echo x > src/new; cat src/new")
	expectBlocked(t, r, chat.Medium, "echo x >> .minion/config.toml")
	if res, _ := run(t, r, chat.Medium, "cat .minion/config.toml"); !strings.Contains(res.Blocked, "Beside .minion") {
		t.Errorf("got %q", res.Blocked)
	}
}

func TestTempFolderIsWritableUnlessItHoldsHome(t *testing.T) {
	r := newSandboxed(t, Options{})
	other := t.TempDir()
	t.Setenv("TMPDIR", other)
	succeed(t, r, chat.Medium, "touch "+other+"/a")
	t.Setenv("TMPDIR", r.o.Workspace.Home+"/..")
	expectBlocked(t, r, chat.Medium, "touch ~/a")
}

func TestGitCommitsInARepositoryAndALinkedWorktree(t *testing.T) {
	r := newSandboxed(t, Options{}, "git")
	const commit = "echo $RANDOM >> a && git add a && git commit -qm change"
	succeed(t, r, chat.High, "git config --global user.name test && git config --global user.email test@example.com")
	succeed(t, r, chat.Medium, "git init -q && "+commit)
	succeed(t, r, chat.High, "git worktree add -q ../linked")

	o, home := r.o, r.o.Workspace.Home
	o.Workspace = &workspace.Workspace{Dir: home + "/linked", Root: home + "/linked", Home: home}
	linked := New(o)
	defer linked.Close()
	t.Setenv("GIT_EDITOR", "sleep 300;")
	succeed(t, linked, chat.Medium, commit+" && git commit -q --amend && git pack-refs --all")
	succeed(t, linked, chat.Low, "git status && git log -p")
	expectBlocked(t, linked, chat.Medium, "touch ../project/b")
}

func TestGoBuildsFromAHomeWithNoCaches(t *testing.T) {
	r := newSandboxed(t, Options{}, "go")
	succeed(t, r, chat.Medium, "echo 'package a' > a.go && go mod init a && go build . && touch $(go env GOMODCACHE)/a")
	if entries, _ := os.ReadDir(r.o.Workspace.Home + "/.cache/go-build"); len(entries) == 0 {
		t.Error("the build cache is empty")
	}
}

func TestCachesFollowTheUsersSettings(t *testing.T) {
	r := newRunner(t, Options{})
	home := r.o.Workspace.Home
	succeed(t, r, chat.High, "mkdir -p ~/.config/go; echo GOPATH=$HOME/gopath:/other > ~/.config/go/env")
	t.Setenv("XDG_CACHE_HOME", home+"/xdg")
	t.Setenv("NPM_CONFIG_CACHE", home+"/npm")
	t.Setenv("GOCACHE", "off")
	writable := r.policy(chat.Medium).Writable
	for path, want := range map[string]bool{"/gopath/pkg/mod": true, "/xdg/pip": true, "/npm": true, "/xdg": false, "/.cache/pip": false, "/project/off": false} {
		if slices.Contains(writable, home+path) != want {
			t.Errorf("~%s: writable is not %t", path, want)
		}
	}
}

func TestPseudoTerminal(t *testing.T) {
	r := newSandboxed(t, Options{}, "script")
	if out := succeed(t, r, chat.Medium, "script -qec 'stty size && tty' /dev/null"); !strings.Contains(out, "/dev/pts/") {
		t.Errorf("got %q", out)
	}
}
