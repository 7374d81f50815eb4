package tools

import (
	"fmt"
	"slices"
	"sort"
	"strings"

	"minion/pkg/chat"
	"minion/pkg/outline"
	"minion/pkg/spell"
)

// minOutline is the fewest definitions that say more about a file than its first page.
const minOutline = 4

// everySymbol is the symbol that asks for the outline.
const everySymbol = "*"

func (r reader) definitions() []outline.Def {
	if !r.whole() {
		return nil
	}
	return outline.Parse(r.path, []byte(r.text))
}

// worthOutlining reports whether defs lead to the parts of their file. Those
// of minified code do not, nor do the variables of a script.
func worthOutlining(defs []outline.Def) bool {
	lines := map[int]bool{}
	for _, d := range defs {
		if d.Kind != outline.Value {
			lines[d.Line] = true
		}
	}
	return len(lines) >= minOutline
}

// outline lists defs, which begin at the line from, as far as they fit. It may
// run over Digest, since a second page would cost a whole step.
func (r reader) outline(defs []outline.Def, from int) chat.Result {
	format := func(n int) string { return strings.Join(outline.Format(defs[:n]), "\n") }
	room := min(r.in.Budget, r.in.Digest*3/2) - headerRoom
	most := min(len(defs), 4*max(room, 1))
	n := max(sort.Search(most, func(i int) bool { return !chat.Fits(format(i+1), room) }), 1)
	to, more := r.lines, ""
	if n < len(defs) {
		to = max(defs[n].Line-1, defs[0].Line)
		more = fmt.Sprintf("\n[more: symbol=%q, offset=%d]", everySymbol, to+1)
	}
	summary := "outline of " + spell.Plural(r.lines, "line")
	return chat.Result{
		Text:    "[" + summary + "; read by symbol or offset]\n" + format(n) + more,
		Summary: summary,
		Views:   []chat.View{{Path: r.path, Sum: r.sum + outlineSuffix, From: from, To: to}},
	}
}

// symbol gives the definitions that name stands for, or the outline from a line on.
func (r reader) symbol(name string, offset int) (chat.Result, error) {
	defs := r.definitions()
	if name == everySymbol {
		defs = slices.DeleteFunc(defs, func(d outline.Def) bool { return d.Line < offset })
	}
	if len(defs) == 0 {
		return chat.Result{}, fmt.Errorf("no definitions found in %s. Use offset and limit, or search", r.name)
	}
	if name == everySymbol {
		return r.outline(defs, max(offset, 1)), nil
	}
	found := outline.Find(defs, name)
	if len(found) == 0 {
		return chat.Result{}, r.unknownSymbol(defs, name)
	}
	// An offset picks among namesakes, or goes on within a long definition.
	if i := slices.IndexFunc(found, func(d outline.Def) bool { return d.Doc <= offset && offset <= d.End }); i >= 0 {
		return r.definition(found[i], offset)
	}
	if len(found) == 1 {
		return r.definition(found[0], found[0].Doc)
	}
	return r.namesakeDefinitions(found, name)
}

// definition gives d from a line on. Only if it is cut does it name a next offset.
func (r reader) definition(d outline.Def, from int) (chat.Result, error) {
	res, err := r.page(from, d.End-from+1, r.in.Budget)
	if header, text, _ := strings.Cut(res.Text, "\n"); header == "["+res.Summary+nextPage(d.End+1)+"]" {
		res.Text = "[" + res.Summary + "]\n" + text
	}
	return res, err
}

// namesakeDefinitions gives all of defs if they are short, and else a list to choose from.
func (r reader) namesakeDefinitions(defs []outline.Def, name string) (chat.Result, error) {
	all := chat.Result{Summary: fmt.Sprintf("%d definitions", len(defs))}
	room := min(r.in.Budget, 2*r.in.Digest)
	for _, d := range defs {
		res, err := r.definition(d, d.Doc)
		if err != nil {
			return res, err
		}
		all.Text, all.Views = all.Text+res.Text, append(all.Views, res.Views...)
		if !chat.Fits(all.Text, room) || len(res.Views) == 0 || res.Views[0].To < d.End {
			choices := []string{fmt.Sprintf("[%s of %s; pick one by symbol and offset]", all.Summary, name)}
			for _, d := range defs {
				choices = append(choices, fmt.Sprintf("%s %d", d.Symbol(), d.Doc))
			}
			return chat.Result{Text: strings.Join(choices, "\n"), Summary: all.Summary}, nil
		}
	}
	return all, nil
}

func (r reader) unknownSymbol(defs []outline.Def, name string) error {
	var symbols []string
	for _, d := range defs {
		symbols = append(symbols, d.Name, d.Symbol())
	}
	hint := spell.Hint(name, symbols)
	var inherited []string
	for _, d := range outline.Find(defs, name[strings.LastIndexAny(name, ".:#")+1:]) {
		inherited = append(inherited, d.Symbol())
	}
	if inherited != nil {
		hint = "; did you mean " + strings.Join(slices.Compact(inherited), " or ") + "?"
	}
	if hint == "" {
		hint = ". It has:\n" + strings.Join(outline.Format(defs), "\n")
	}
	if !chat.Fits(hint, r.in.Digest/4) {
		hint = fmt.Sprintf(". Search for it, or list the definitions with symbol=%q", everySymbol)
	}
	return fmt.Errorf("%s does not define %s%s", r.name, name, hint)
}
