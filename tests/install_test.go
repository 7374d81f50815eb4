//go:build install

package tests

import (
	"crypto/sha256"
	"debug/buildinfo"
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"minion/tests/mock"
)

// succeed runs a command in dir, and returns its output without the last newline.
func succeed(t *testing.T, dir string, words ...string) string {
	t.Helper()
	need(t, words[0])
	cmd := exec.CommandContext(t.Context(), words[0], words[1:]...)
	cmd.Dir = dir
	return strings.TrimSpace(finish(t, cmd).exits(0).stdout)
}

// checkInstalled runs a task with the minion under prefix, and looks for the files beside it.
func checkInstalled(t *testing.T, prefix, version string) {
	t.Helper()
	server := mock.New(t, mock.Call("run_bash", `{"command":"cat note.txt"}`), mock.Say("It says plum."))
	u := newUser(t, server.URL)
	u.program = filepath.Join(prefix, "bin", "minion")
	u.write("note.txt", "plum\n")
	if r := u.run("What is in note.txt?").exits(0); r.stdout != "It says plum.\n" || !strings.Contains(server.Wait(2).Last().Text, "plum") {
		t.Errorf("the model was shown %q, and the run gave %s", server.Wait(2).Last().Text, r)
	}
	if got := u.run("--version").exits(0).stdout; !strings.Contains(got, version) {
		t.Errorf("--version prints %q, want %s", got, version)
	}
	for _, name := range []string{
		"bash-completion/completions/minion", "zsh/site-functions/_minion", "fish/vendor_completions.d/minion.fish",
		"doc/minion/README.md", "doc/minion/config.toml.example", "doc/minion/docs/benchmarks.md",
	} {
		if info, err := os.Stat(filepath.Join(prefix, "share", name)); err != nil || info.Size() == 0 {
			t.Errorf("share/%s is missing or empty: %v", name, err)
		}
	}
}

func TestInstallFromArchives(t *testing.T) {
	const version = "9.8.7"
	dist := t.TempDir()
	succeed(t, "..", "make", "dist", "VERSION="+version, "DIST="+dist)
	sums, err := os.ReadFile(filepath.Join(dist, "SHA256SUMS"))
	must(t, err)
	for _, platform := range []string{"linux-amd64", "linux-arm64", "darwin-amd64", "darwin-arm64"} {
		name, prefix := "minion-"+version+"-"+platform+".tar.gz", t.TempDir()
		archive, err := os.ReadFile(filepath.Join(dist, name))
		must(t, err)
		if line := fmt.Sprintf("%x  %s\n", sha256.Sum256(archive), name); !strings.Contains(string(sums), line) {
			t.Errorf("SHA256SUMS lacks %s", line)
		}
		succeed(t, dist, "tar", "-xzf", name, "--strip-components=1", "-C", prefix)
		checkPlatform(t, filepath.Join(prefix, "bin", "minion"), platform)
		if platform == runtime.GOOS+"-"+runtime.GOARCH {
			checkInstalled(t, prefix, version)
		}
	}
}

// checkPlatform checks that a binary is for the platform, and static on Linux.
// macOS has no static programs.
func checkPlatform(t *testing.T, program, platform string) {
	t.Helper()
	info, err := buildinfo.ReadFile(program)
	must(t, err)
	settings := map[string]string{}
	for _, s := range info.Settings {
		settings[s.Key] = s.Value
	}
	if settings["GOOS"]+"-"+settings["GOARCH"] != platform || settings["CGO_ENABLED"] != "0" {
		t.Errorf("the binary for %s was built with %v", platform, settings)
	}
	if settings["GOOS"] == "linux" {
		file, err := elf.Open(program)
		must(t, err)
		defer file.Close()
		if slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
			t.Errorf("the binary for %s is not static", platform)
		}
	}
}

func TestInstallFromAClone(t *testing.T) {
	if _, err := os.Stat("../.git"); err != nil {
		t.Skip("the sources are not a git checkout")
	}
	clone, prefix := t.TempDir(), filepath.Join(t.TempDir(), "with space")
	succeed(t, "..", "git", "clone", "--quiet", "file://"+succeed(t, "..", "git", "rev-parse", "--show-toplevel"), clone)
	succeed(t, clone, "make", "install", "PREFIX="+prefix)
	commit := succeed(t, clone, "git", "rev-parse", "--short", "HEAD")
	must(t, os.RemoveAll(clone))
	checkInstalled(t, prefix, "+"+commit)

	succeed(t, "..", "make", "uninstall", "PREFIX="+prefix)
	if left := succeed(t, prefix, "find", ".", "-type", "f"); left != "" {
		t.Errorf("make uninstall left:\n%s", left)
	}
}
