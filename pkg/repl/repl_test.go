package repl

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestTheManualListsExactlyTheCommands(t *testing.T) {
	manual, err := os.ReadFile("../../docs/usage.md")
	if err != nil {
		t.Fatal(err)
	}
	var got, want []string
	for _, row := range regexp.MustCompile("(?m)^\\| (`/.*?`) \\| ").FindAllStringSubmatch(string(manual), -1) {
		got = append(got, strings.NewReplacer("`", "", `\`, "").Replace(row[1]))
	}
	for _, c := range commands() {
		want = append(want, strings.Join(append([]string{c.usage()}, strings.Fields(c.names)[1:]...), ", /"))
	}
	if !slices.Equal(got, want) {
		t.Errorf("the manual has\n%s\n\nand the table\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestWhatCountsAsACommand(t *testing.T) {
	for line, want := range map[string]string{
		"/help":                "help|",
		" /model  a/b  ":       "model|a/b",
		"/fix-it now\nplease":  "fix-it|now\nplease",
		"/":                    "|",
		"/etc/hosts is wrong":  "",
		"/main.go is wrong":    "",
		"// a comment":         "",
		"/* a comment */":      "",
		"/ is full":            "",
		"what does /help list": "",
	} {
		name, args, ok := splitCommand(line)
		if got := name + "|" + args; ok != (want != "") || ok && got != want {
			t.Errorf("%q: got %q, %v; want %q", line, got, ok, want)
		}
	}
}

func TestPagingIsSpelledInManyWays(t *testing.T) {
	for args, want := range map[string]listing{
		"":                    {"", 1, 10},
		"page 2":              {"", 2, 10},
		"-n 3 the bug p 4":    {"the bug", 4, 3},
		"--page=2 --limit 50": {"", 2, 50},
		"page fault a=1":      {"page fault a=1", 1, 10},
	} {
		if got, err := parseListing(args); got != want || err != nil {
			t.Errorf("%q: got %+v, %v; want %+v", args, got, err, want)
		}
	}
	for _, args := range []string{"-p", "-p 0", "--limit=x"} {
		if _, err := parseListing(args); err == nil {
			t.Errorf("%q is accepted", args)
		}
	}
}
