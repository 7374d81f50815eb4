package cells

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func TestSafeWritesOutWhatATerminalWouldObey(t *testing.T) {
	for in, want := range map[string]string{
		"plain\ttext\ncafé 日本 👩‍💻":     "plain\ttext\ncafé 日本 👩‍💻",
		"\x1b[2J":                      "^[[2J",
		"\x1b]0;title\a":               "^[]0;title^G",
		"touch x\x1b[2K\rls":           "touch x^[[2K^Mls",
		"a\bb\x00\x7f":                 "a^Hb^@^?",
		"\u009b2J":                     "<U+009B>2J",
		"\x9b2J\xff":                   `\x9b2J\xff`,
		"if \u202eadmin\u2066 \u200b.": "if <U+202E>admin<U+2066> <U+200B>.",
		"\ufffd":                       "\ufffd",
	} {
		if got := Safe(in); got != want {
			t.Errorf("Safe(%q) = %q, want %q", in, got, want)
		}
	}
}

func FuzzSafeInPieces(f *testing.F) {
	f.Add("a\x1b", "[31m")
	f.Add("\xc2", "\x9b")
	f.Add("\xe2\x80", "\xae")
	f.Fuzz(func(t *testing.T, a, b string) {
		got := Safe(a) + Safe(b)
		obeyed := func(r rune) bool { return r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) }
		if !utf8.ValidString(got) || strings.ContainsFunc(got, obeyed) {
			t.Errorf("%q and %q give %q", a, b, got)
		}
	})
}

func TestLineFitsItsColumns(t *testing.T) {
	for _, tc := range []struct {
		in      string
		columns int
		want    string
	}{
		{" a \n\t b ", 10, "a b"},
		{"abcde", 5, "abcde"},
		{"abcdef", 5, "abcd…"},
		{"日本語です", 6, "日本…"},
		{"🙂！x", 4, "🙂…"},
		{"e\u0301e\u0301", 2, "e\u0301e\u0301"},
		{"\x1b[0m", 20, "^[[0m"},
		{"日本", 1, "…"},
		{"abc", 0, ""},
		{"abc", -3, ""},
	} {
		if got := Line(tc.in, tc.columns); got != tc.want {
			t.Errorf("Line(%q, %d) = %q, want %q", tc.in, tc.columns, got, tc.want)
		}
	}
}

func TestAfterFollowsTheCursor(t *testing.T) {
	for in, want := range map[string]Point{
		"abc":                {0, 3},
		"0123456789":         {0, 10},
		"0123456789\n":       {1, 0},
		"0123456789a":        {1, 1},
		"012345678日":         {1, 2},
		"a\tb":               {0, 9},
		"\x1b[31mred\x1b[0m": {0, 3},
	} {
		if got := (Point{}).After(in, 10); got != want {
			t.Errorf("after %q: %v, want %v", in, got, want)
		}
	}
}

func TestWrap(t *testing.T) {
	for s, want := range map[string]string{
		"":                    "",
		"one two three":       "one two|three",
		"a  b     c":          "a  b|c",
		"日本 語の 文":             "日本|語の 文",
		"a /very/long/path b": "a|/very/long/path|b",
	} {
		if got := strings.Join(Wrap(s, 7), "|"); got != want {
			t.Errorf("Wrap(%q) = %q, want %q", s, got, want)
		}
	}
}
