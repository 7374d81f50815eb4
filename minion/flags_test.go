package main

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"
)

func TestWordAfterResumeIsItsTarget(t *testing.T) {
	for line, want := range map[string][]string{
		"-r":                {""},
		"-r 3 task":         {"3", "task"},
		"--resume -v task":  {"", "task"},
		"task --resume":     {"", "task"},
		"--resume=3 task":   {"3", "task"},
		"task -qr":          {"", "task"},
		"-r -- -r":          {"", "-r"},
		"-vr title another": {"title", "another"},
	} {
		var o options
		err := o.parse(strings.Fields(line))
		if got := append([]string{o.resume}, o.args...); err != nil || !o.set.Changed("resume") || !slices.Equal(got, want) {
			t.Errorf("%s: got %q, %v; want %q", line, got, err, want)
		}
	}
}

func TestBadFlagsNameTheFix(t *testing.T) {
	for line, want := range map[string]string{
		"--approvl low":  "--approvl; did you mean --approval?",
		"--max_steps=3":  "--max_steps; did you mean --max-steps?",
		"-json":          "-json; did you mean --json?",
		"-x":             "-x; see minion --help",
		"--model":        "needs an argument",
		"-c --session a": "--continue and --session do not go together",
		"--check=":       "--check was given an empty value",
	} {
		var o options
		if err := o.parse(strings.Fields(line)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", line, err, want)
		}
	}
}

func TestManualListsTheFlagsAndCommands(t *testing.T) {
	data, err := os.ReadFile("../docs/cli.md")
	if err != nil {
		t.Fatal(err)
	}
	var want, listed []string
	for _, c := range commands() {
		want = append(want, "minion "+c.name)
	}
	new(options).flags().VisitAll(func(f *pflag.Flag) {
		want = append(want, strings.TrimPrefix("-"+f.Shorthand+", --"+f.Name, "-, "))
	})
	for _, row := range regexp.MustCompile("(?m)^\\| `(minion [a-z]+|(-., )?--[a-z-]+)").FindAllStringSubmatch(string(data), -1) {
		listed = append(listed, row[1])
	}
	if !slices.Equal(listed, want) {
		t.Errorf("the manual lists\n%q\nand the code has\n%q", listed, want)
	}
}

func TestCompletionsComplete(t *testing.T) {
	flags := flagInfos(new(options).flags())
	for _, test := range []struct{ shell, script, want string }{
		{"bash", bashScript(flags) + `try() { COMP_WORDS=(minion "$@"); COMP_CWORD=$#; _minion; echo "${COMPREPLY[*]}"; }
			try --appr; try --approval me; try do; try -f flags_; try completion z`, "--approval\nmedium\ndoctor\nflags_test.go\nzsh\n"},
		{"fish", fishScript(flags) + `for line in --appr '--approval me' do; complete -C "minion $line" | cut -f1; end`, "--approval\nmedium\ndoctor\n"},
		{"zsh", "compdef() { :; }; _arguments() { print -l -- $@ | grep -c -e '^--approval.*(all low' -e '^1:command:(sessions'; }\n" + zshScript(flags) + "_minion", "2\n"},
	} {
		t.Run(test.shell, func(t *testing.T) {
			cmd := exec.Command(test.shell, "-c", test.script)
			if cmd.Err != nil {
				t.Skipf("%s is not installed", test.shell)
			}
			cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir()}
			if out, err := cmd.CombinedOutput(); err != nil || string(out) != test.want {
				t.Errorf("got %q, %v; want %q", out, err, test.want)
			}
		})
	}
}
