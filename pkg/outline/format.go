package outline

import (
	"slices"
	"strconv"
	"strings"
)

// perLine is the most names on a line of an outline, so that it can be paged.
const perLine = 24

// Format returns an outline in few tokens. Each name is followed by its line.
// A type or other parent starts a line and its members follow a colon:
//
//	Server 40: Serve 52 Close 90
//	NewServer 45 listen 120
//	values: ErrClosed maxConns
//
// Values come last and by name alone. Of overloads it gives the first, and
// a declaration only if the body is not there.
func Format(defs []Def) []string {
	var lines []string
	for _, g := range groups(defs) {
		if len(g.members) == 0 {
			lines = append(lines, g.head)
		}
		for members := range slices.Chunk(g.members, perLine) {
			line := strings.Join(members, " ")
			if g.head != "" {
				line = g.head + ": " + line
			}
			lines = append(lines, line)
		}
	}
	return lines
}

type group struct {
	head    string // "" for a run of definitions that have no parent and no members
	members []string
}

func groups(defs []Def) []*group {
	var list []*group
	loose, values := &group{}, &group{head: "values"}
	parents := map[string]*group{}
	hasBody := map[string]bool{}
	for _, d := range defs {
		hasBody[d.Symbol()] = hasBody[d.Symbol()] || d.Kind == Func
		if d.Parent != "" && d.Kind != Section {
			parents[d.Parent] = &group{head: d.Parent}
		}
	}
	placed, seen := map[*group]bool{}, map[string]bool{}
	place := func(g *group) {
		if !placed[g] {
			placed[g], list = true, append(list, g)
		}
	}
	for _, d := range defs {
		if d.Kind == Decl && hasBody[d.Symbol()] {
			continue
		}
		entry := d.Name + " " + strconv.Itoa(d.Line)
		switch own := parents[d.Name]; {
		case d.Kind == Section:
			place(&group{head: entry})
		case seen[d.Symbol()]:
		case d.Parent != "":
			place(parents[d.Parent])
			parents[d.Parent].members = append(parents[d.Parent].members, entry)
		case own != nil:
			own.head = entry
			place(own)
		case d.Kind == Value:
			values.members = append(values.members, d.Name)
		default:
			place(loose)
			loose.members = append(loose.members, entry)
		}
		seen[d.Symbol()] = true
	}
	if values.members != nil {
		place(values)
	}
	return list
}
