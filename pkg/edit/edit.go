// Package edit changes text inside a file's bytes. It finds the one place
// that a model means, forgiving slips of layout but never of wording, and
// leaves every other byte as it was: line endings, a byte order mark, text
// that is not UTF-8. It works in memory and does no I/O.
//
// Its errors are written for the model, and may quote the file.
package edit

import (
	"errors"
	"fmt"
	"strings"
)

// maxInserted bounds the text that ReplaceAll can multiply.
const maxInserted = 16 << 20

// A Change is the outcome of an edit.
type Change struct {
	Content  []byte // the whole file afterwards
	From, To int    // the lines that now hold the new text, counted from 1
	Loose    bool   // old did not match exactly, and new was fitted to the file
	Outdent  bool   // old left out its line's indentation, and the second line of new has less than that
}

// Replace returns content with new in place of the only occurrence of old.
func Replace(content []byte, old, new string) (Change, error) {
	f, err := open(content)
	if err != nil {
		return Change{}, err
	}
	old, new = plainEndings(old), plainEndings(new)
	if strings.HasSuffix(old, "\r") { // the first half of a CRLF
		old, new = old[:len(old)-1], strings.TrimSuffix(new, "\r")
	}
	switch old {
	case "":
		return Change{}, errors.New(`"old" is empty. To insert, give a neighbouring line as "old" and repeat it in "new"`)
	case new:
		return Change{}, errors.New(`"old" and "new" are the same`)
	}
	if new, err = f.spell(new); err != nil {
		return Change{}, err
	}
	old, _ = f.spell(old) // what the file cannot hold, it will not match
	m, err := locate(f.text, old, new)
	if err != nil {
		return Change{}, err
	}
	return f.apply(m)
}

// ReplaceAll is Replace for every exact occurrence of old.
func ReplaceAll(content []byte, old, new string) (Change, error) {
	f, err := open(content)
	if err != nil {
		return Change{}, err
	}
	text, old := plainEndings(shown(f.text)), plainEndings(old)
	n := strings.Count(text, old)
	if n < 2 || old == "" {
		return Replace(content, old, new)
	}
	if n*len(new) > maxInserted {
		return Change{}, fmt.Errorf("%d copies of the new text come to over %d MiB. Use run_bash", n, maxInserted>>20)
	}
	// The stretch from the first occurrence to the last is there only once.
	stretch := text[strings.Index(text, old) : strings.LastIndex(text, old)+len(old)]
	return Replace(content, stretch, strings.ReplaceAll(stretch, old, new))
}

// Rewrite returns text as the whole of a file that now holds content, in the
// file's encoding and with its line endings. Text that has a CRLF of its own
// keeps the endings that it was given.
func Rewrite(content []byte, text string) ([]byte, error) {
	f, err := open(content)
	if err != nil {
		return nil, err
	}
	if len(f.mark) > 0 {
		text = strings.TrimPrefix(text, "\ufeff")
	}
	if text, err = f.spell(text); err != nil {
		return nil, err
	}
	m := match{end: len(f.text), old: plainEndings(f.text), new: text, verbatim: strings.Contains(text, "\r\n")}
	c, err := f.apply(m)
	return c.Content, err
}

// apply puts m's new text in place of the bytes that m covers.
func (f *file) apply(m match) (Change, error) {
	before, found, after := f.text[:m.start], f.text[m.start:m.end], f.text[m.end:]
	if err := refusePlaceholder(m.old, m.new); err != nil {
		return Change{}, err
	}
	text := m.new
	if !m.verbatim {
		text = splice(f.text, m)
	}
	text, err := restoreBytes(text, found)
	if err != nil {
		return Change{}, err
	}
	c := Change{From: 1 + strings.Count(before, "\n"), Loose: m.loose}
	c.To = c.From + strings.Count(strings.TrimSuffix(text, "\n"), "\n")
	if indent := before[strings.LastIndexByte(before, '\n')+1:]; isBlank(indent) && !m.loose {
		_, rest, _ := strings.Cut(m.new, "\n")
		second, _, _ := strings.Cut(rest, "\n")
		c.Outdent = !strings.Contains(m.old, "\n") && !isBlank(second) && width(indentOf(second)) < width(indent)
	}
	c.Content, err = f.encode(before + text + after)
	return c, err
}

func plainEndings(s string) string { return strings.ReplaceAll(s, "\r\n", "\n") }
