// Package search finds the lines of a project that match a pattern, or its
// files by name, and tells a model of them in few tokens.
//
// A first pass counts the matches in every file, in parallel and keeping no
// text. A second reads only the files that there is room to show. Patterns
// have the syntax of package regexp, and match within one line.
package search

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"time"

	"minion/pkg/chat"
	"minion/pkg/spell"
)

// Limits on a search. Past the last two it reports what it has found so far.
const (
	maxPattern = 8 << 10
	maxFiles   = 500_000
	maxTime    = 30 * time.Second
)

var (
	errTooMany = fmt.Errorf("after %d files", maxFiles)
	errTooLong = fmt.Errorf("after %v", maxTime)
)

// A Query is what to look for, and how much may be said of it.
type Query struct {
	Pattern string // one that matches anything asks for the names of the files
	AnyCase bool
	Budget  int // the most tokens that the result may take
	Digest  int // the tokens to aim for when there is much to tell
}

// Run searches the scope.
func Run(ctx context.Context, s *Scope, q Query) (chat.Result, error) {
	if len(q.Pattern) > maxPattern {
		return chat.Result{}, fmt.Errorf("the pattern is longer than %d KiB; search for a part of it", maxPattern>>10)
	}
	q.Digest = min(cmp.Or(q.Digest, q.Budget), q.Budget)
	run := findLines
	if !s.isFile && slices.Contains([]string{"", ".", ".*", ".+", "^", "$", "^.*$", "*", "**", "**/*"}, q.Pattern) {
		run = findFiles
	}
	res, err := run(ctx, s, q)
	if err := cmp.Or(ctx.Err(), err); err != nil {
		return chat.Result{}, err
	}
	res.Text = chat.Head(strings.TrimRight(res.Text, "\n"), q.Budget)
	return res, nil
}

const noFiles = "no files"

func findFiles(ctx context.Context, s *Scope, q Query) (chat.Result, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, maxTime, errTooLong)
	defer cancel()
	var files []*file
	stopped, err := walk(ctx, s, func(path string) { files = append(files, &file{name: s.name(path)}) })
	notes := (&tally{stopped: stopped}).notes(s)
	if len(files) == 0 {
		return chat.Result{Text: notes + "no files match; ignored files are left out unless the path names their folder", Summary: noFiles}, err
	}
	tokens := q.Budget - chat.Tokens(notes)
	if !allFit(files, tokens) {
		tokens = q.Digest - chat.Tokens(notes)
		slices.SortStableFunc(files, func(a, b *file) int { return strings.Count(a.name, "/") - strings.Count(b.name, "/") })
	}
	return chat.Result{Text: notes + list(files, tokens), Summary: spell.Plural(len(files), "file")}, err
}

func findLines(ctx context.Context, s *Scope, q Query) (chat.Result, error) {
	limited, cancel := context.WithTimeoutCause(ctx, maxTime, errTooLong)
	defer cancel()
	var t *tally
	tries := readings(q.Pattern)
	for _, r := range tries {
		if q.AnyCase {
			r.expr = "(?i)" + r.expr
		}
		p, err := compile(r.expr)
		if err != nil {
			return chat.Result{}, err
		}
		if t, err = scan(limited, s, p); err != nil {
			return chat.Result{}, err
		}
		if len(t.files) > 0 {
			return t.result(ctx, s, p, q, r.note), nil
		}
	}
	if named := *s; mayNameFiles(q.Pattern) && !s.isFile && named.Narrow(q.Pattern) == nil {
		const note = "no line matches, so the pattern was taken as a glob:\n"
		q.Budget, q.Digest = q.Budget-chat.Tokens(note), q.Digest-chat.Tokens(note)
		if res, err := findFiles(ctx, &named, q); res.Summary != noFiles || looksLikeGlob(q.Pattern) {
			res.Text = note + res.Text
			return res, err
		}
	}
	return chat.Result{Text: t.nothing(q) + "\n" + tries[0].note + t.notes(s), Summary: "no matches"}, nil
}

// A reading is a way to understand a pattern.
type reading struct {
	expr string
	note string // tells the model that it was understood so
}

// readings returns the ways to understand a pattern. Each is tried only if
// those before it find nothing.
func readings(pattern string) []reading {
	plain := regexp.QuoteMeta(strings.ToValidUTF8(pattern, "\uFFFD"))
	var invalid *syntax.Error
	if _, err := syntax.Parse(pattern, syntax.Perl); errors.As(err, &invalid) {
		note := fmt.Sprintf("searched as plain text, since it is no valid regexp (%s)\n", invalid.Code)
		if looksLikeGlob(pattern) {
			note = "searched as plain text; to find files, give the glob as path and an empty pattern\n"
		}
		return []reading{{plain, note}}
	}
	tries := []reading{{expr: pattern}}
	if strings.Contains(pattern, `\|`) { // as grep has it
		either := strings.ReplaceAll(pattern, `\|`, "|")
		if _, err := syntax.Parse(either, syntax.Perl); err == nil {
			tries = append(tries, reading{either, "searched with \\| taken as |\n"})
		}
	}
	isRegexp := strings.ContainsAny(pattern, `\|`) || strings.Contains(pattern, "(?") || strings.Contains(pattern, ".*")
	if !isRegexp && strings.ContainsAny(pattern, "([$?+*") { // such as f(x) or a[0]
		tries = append(tries, reading{plain, "searched as plain text, since the regexp matches nothing\n"})
	}
	return tries
}

// mayNameFiles reports whether pattern could be a file's name or a glob.
func mayNameFiles(pattern string) bool {
	return !strings.ContainsAny(pattern, " \\\n") && strings.ContainsAny(pattern, "./*")
}

// looksLikeGlob reports whether pattern could be little else.
func looksLikeGlob(pattern string) bool {
	return mayNameFiles(pattern) &&
		(strings.HasPrefix(pattern, "*.") || strings.Contains(pattern, "/*.") || strings.Contains(pattern, "**/"))
}

func (t *tally) result(ctx context.Context, s *Scope, p *pattern, q Query, note string) chat.Result {
	note += t.notes(s)
	whole := q.Digest
	if len(t.files) == 1 { // there is no narrower path to ask for
		whole = q.Budget
	}
	total := 0
	for _, f := range t.files {
		total += f.count
	}
	return chat.Result{
		Text:    note + describe(ctx, s, p, t.files, whole-chat.Tokens(note), q.Digest-chat.Tokens(note)),
		Summary: spell.Plural(total, "line") + " in " + spell.Plural(len(t.files), "file"),
	}
}

// nothing says that nothing was found, and the likeliest reason.
func (t *tally) nothing(q Query) string {
	text := "no matches in " + spell.Plural(t.searched, "file")
	switch {
	case t.searched == 0 && t.binary > 0:
		return text + "; binary files are not searched"
	case t.searched == 0 && t.secret == nil && t.unreadable == nil && t.stopped == nil:
		return "no matches: there is no file to search at that path"
	case t.searched == 0:
	case strings.Contains(q.Pattern, "\n") || strings.Contains(q.Pattern, `\n`):
		return text + "; a pattern matches within one line"
	case !q.AnyCase && !strings.HasPrefix(q.Pattern, "(?i)") && strings.ToLower(q.Pattern) != strings.ToUpper(q.Pattern):
		return text + "; start the pattern with (?i) to ignore case"
	}
	return text
}

// notes returns a line for each way in which the search was not complete.
func (t *tally) notes(s *Scope) (text string) {
	if t.stopped != nil {
		text = fmt.Sprintf("stopped %v, so there may be more; narrow the path\n", t.stopped)
	}
	return text + passedOver(s, "secret file", t.secret) + passedOver(s, "unreadable file", t.unreadable)
}

func passedOver(s *Scope, kind string, paths []string) string {
	const most, tokens = 3, 15
	if len(paths) == 0 {
		return ""
	}
	var names []string
	for _, path := range paths[:min(len(paths), most)] {
		if name := s.name(path); chat.Tokens(strings.Join(names, ", ")+name) <= tokens {
			names = append(names, name)
		}
	}
	if len(names) < len(paths) {
		names = append(names, "…")
	}
	return fmt.Sprintf("passed over %s: %s\n", spell.Plural(len(paths), kind), strings.Join(names, ", "))
}
