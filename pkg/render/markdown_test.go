package render

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"minion/pkg/cells"
	"minion/pkg/chat"
)

// streamed returns what a terminal is sent for the pieces of an answer, with
// <b>, <c> and <d> before bold, code and dim, and </> after.
func streamed(pieces ...string) string {
	var out strings.Builder
	t := NewText(&out, Options{Answers: true})
	t.palette = true
	for _, piece := range pieces {
		t.Event(chat.Delta{Text: piece})
	}
	t.Event(chat.Assistant{Text: strings.Join(pieces, "")})
	s := strings.NewReplacer("\x1b[1m", "<b>", "\x1b[36m", "<c>", "\x1b[2m", "<d>", "\x1b[22m", "</>", "\x1b[0m", "</>").Replace(out.String())
	return strings.TrimSuffix(s, "\n\n")
}

func TestMarkdownIsLightAndLosesNothing(t *testing.T) {
	for in, want := range map[string]string{
		"## Plan\ntext":                  "<b>Plan</>\ntext",
		"#include <a.h>":                 "#include <a.h>",
		"use **this** and `that`.":       "use <b>this</> and <c>that</>.",
		"**see `x`**":                    "<b>see </><b><c>x</></>",
		"``a`b``":                        "<c>a`b</>",
		"2 ** 3 ** 4, f(**a, **b)":       "2 ** 3 ** 4, f(**a, **b)",
		"src/**/a and b/**/c\n* item":    "src/**/a and b/**/c\n* item",
		"a ` alone\nand ` again":         "a ` alone\nand ` again",
		"```sh\n# a\n\t`b` **c**\n```\n": "<d>```sh</>\n# a\n\t`b` **c**\n<d>```</>",
		"````\n```\n# a\n````\n# b":      "<d>````</>\n```\n# a\n<d>````</>\n<b>b</>",
		"\n\n  text\r\nmore\n\n\n":       "  text\nmore",
	} {
		if got := streamed(in); got != want {
			t.Errorf("%q shows as %q, want %q", in, got, want)
		}
	}
}

func TestAnySplittingShowsTheSameText(t *testing.T) {
	words := []string{"a", " ", "\n", "\r\n", "`", "```", "**", "*", "# ", "~~~", "日", "\x1b[2J", "\u202e", "\u009b", strings.Repeat("é", 70)}
	styles := regexp.MustCompile("<[bcd/]>")
	rng := rand.New(rand.NewPCG(5, 6))
	for range 2000 {
		var text string
		for range rng.IntN(16) {
			text += words[rng.IntN(len(words))]
		}
		var pieces []string
		for rest := text; rest != ""; {
			n := 1 + rng.IntN(min(len(rest), 5))
			pieces, rest = append(pieces, rest[:n]), rest[n:]
		}
		got, want := styles.ReplaceAllString(streamed(pieces...), ""), styles.ReplaceAllString(streamed(text), "")
		if got != want || cells.Safe(got) != got {
			t.Fatalf("%q shows as %q, but whole as %q", pieces, got, want)
		}
	}
}

func TestWordsAreShownAsTheyCome(t *testing.T) {
	m := markdown{palette: true}
	if got := m.write("Hel", false); got != "Hel" {
		t.Errorf("showed %q", got)
	}
	if open := " `" + strings.Repeat("x", maxSpan); m.write(open, false) != open {
		t.Errorf("an open mark holds back %d bytes", len(m.held))
	}
}
