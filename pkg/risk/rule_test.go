package risk

import (
	"slices"
	"testing"

	"minion/pkg/chat"
)

// allowed reports whether rule allows every part of v that is not low.
func allowed(v Verdict, rules ...Rule) bool {
	return !slices.ContainsFunc(v, func(p Part) bool {
		return p.Risk > chat.Low && !slices.ContainsFunc(rules, func(r Rule) bool { return r.Allows(p) })
	})
}

func TestARuleAllowsItsOwnPartAndNoMore(t *testing.T) {
	j := newJudge(t)
	for _, test := range []struct {
		rule, command string
		want          bool
	}{
		{"go test", "go test ./...", true},
		{"go test *", "cd src && timeout 60 go test -v 2>&1 | tail", true},
		{"go test", "CGO_ENABLED=0 bash -c 'go test'", true},
		{"go test", "go testify", false},
		{"go test", "go build", false},
		{"go test", "./go test", false},
		{"go test", "go test && rm main.go", false},
		{"go test", "go test $(rm main.go)", false},
		{"go test", "go test > main.go", false},
		{"go test", "go test -o ~/bin/x", false},
		{"go test", "PATH=. go test", false},
		{"go test", "sudo go test", false},
		{"", "make", false},
		{"rm", "rm main.go", true},
		{"rm", "rm -rf ~", false},
		{"cat", "cat .env", false},
		{"cat .env", "cat .env", true},
		{"git", "git commit -m x && git push", true},
		{"git", "git reset --hard", false},
		{"git reset --hard", "git reset --hard HEAD~1", true},
		{"uv run", "uv run pytest -x", true},
		{"uv run", "uv run git push", false},
		{"python -m pytest", "python -m pytest -x", true},
		{"sudo apt-get update", "sudo apt-get update", true},
		{"timeout", "timeout 5 make", false},
		{"find", `find . -name '*.go' -exec rm {} \;`, false},
		{"bash", "bash -c 'rm main.go'", false},
		{"sh", "echo make | sh", false},
	} {
		if got := allowed(j.Command(test.command, nil), ParseRule(test.rule)); got != test.want {
			t.Errorf("rule %q allows %q: %v", test.rule, test.command, got)
		}
	}
}

func TestADenyRuleHoldsHoweverTheCommandIsSpelled(t *testing.T) {
	j := newJudge(t)
	rule := ParseRule("git push")
	for want, commands := range map[bool][]string{
		true: {
			"git push", "ls; git  'push' -f", "/usr/bin/git push", "git -C src --no-pager push", "env A=1 nice git push", "echo $(git push)",
			"sh -c 'git push'", "echo x | xargs git push", "g=git; $g push", "git $ACTION", "$(echo git) push", "git push\n)", "f() { git push; }; f",
			"trap 'git push' EXIT", "uv run git push", "sudo git push",
		},
		false: {"git pull", "git stash push", "echo git push", "git commit -m push", "git", "export A=/x/$B", "cat > a <<E\ngit push\nE"},
	} {
		for _, command := range commands {
			if got := slices.ContainsFunc(j.Command(command, nil), rule.Denies); got != want {
				t.Errorf("%q is denied: %v", command, got)
			}
		}
	}
}

func TestTheRuleOnOfferIsNarrow(t *testing.T) {
	j := newJudge(t)
	for _, test := range []struct{ command, shown, also, not string }{
		{"go test ./...", "go test ...", "go test -v", "go run ."},
		{"npm run lint -- --fix", "npm run lint ...", "npm run lint", "npm run deploy"},
		{"python src/app.py -v", "python src/app.py ...", "python src/app.py", "python other.py"},
		{"python -m pytest -x", "python -m pytest ...", "python -m pytest tests", "python -m pip install x"},
		{"python -c 'print(1)'", "python -c print(1) ...", "python -c 'print(1)'", "python -c 'print(2)'"},
		{"git checkout -b x", "git checkout ...", "git checkout main", "git checkout ."},
		{"rm main.go", "rm ...", "rm go.mod", "rm -r data"},
		{"git push origin x", "git push origin x", "git push origin x", "git push origin x --force"},
		{"ls > 'my notes'", `> "my notes"`, "date > 'my notes'", "ls > main.go"},
	} {
		v := j.Command(test.command, nil)
		rule, ok := v[slices.IndexFunc(v, func(p Part) bool { return p.Risk > chat.Low })].Rule()
		if !ok || rule.String() != test.shown || !allowed(v, rule) || !allowed(j.Command(test.also, nil), rule) || allowed(j.Command(test.not, nil), rule) {
			t.Errorf("%+v: the rule is %q, %v", test, rule, ok)
		}
	}
	for _, command := range []string{"echo ls | sh", `rm -r "$DIR"`, "kill $(cat pid)", "echo 'x"} {
		for _, p := range j.Command(command, nil) {
			if rule, ok := p.Rule(); ok && p.Risk == chat.High {
				t.Errorf("%s: %q is on offer, though it could mean anything", command, rule)
			}
		}
	}
}
