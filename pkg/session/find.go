package session

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"minion/pkg/chat"
	"minion/pkg/workspace"
)

// Find returns the id of the session that target names: by id, by number in
// the listing, by the start of its id, by the part after the last dash, or by
// title. "" names the newest.
func (s Store) Find(target string) (string, error) {
	if checkID(target) == nil {
		if _, err := os.Stat(s.contextFile(target)); err == nil {
			return target, nil
		}
	}
	stored, err := s.scan()
	if err != nil {
		return "", err
	}
	if len(stored) == 0 {
		return "", fmt.Errorf("%w has been saved yet", ErrNotFound)
	}
	if target == "" {
		return stored[0].id, nil
	}
	bare := Bare(target)
	n, err := strconv.Atoi(bare)
	if err == nil && n >= 1 && n <= len(stored) && bare == strconv.Itoa(n) {
		return stored[n-1].id, nil
	}
	// A number just past the listing must not pass for the start of a year.
	canBePrefix := bare != "" && (err != nil || len(bare) > len("2006"))
	return pick(target, stored,
		func(f stamp) bool { return f.id == strings.TrimSuffix(bare, ".json") },
		func(f stamp) bool { return canBePrefix && strings.HasPrefix(f.id, bare) },
		func(f stamp) bool { return bare != "" && f.id[strings.LastIndexByte(f.id, '-')+1:] == bare },
		func(f stamp) bool {
			title := s.entry(f).Title
			return title != "" && (strings.EqualFold(title, target) || strings.EqualFold(title, bare))
		})
}

// Bare returns a target without the brackets or quotes that were copied with it.
func Bare(target string) string { return strings.Trim(target, ` []<>"'`) }

// pick returns the one session that passes the first test that any passes.
func pick(target string, stored []stamp, tests ...func(stamp) bool) (string, error) {
	const shown = 3
	for _, test := range tests {
		var ids []string
		for _, f := range stored {
			if len(ids) <= shown && test(f) {
				ids = append(ids, f.id)
			}
		}
		if len(ids) > shown {
			ids[shown] = "and more"
		}
		if len(ids) == 1 {
			return ids[0], nil
		} else if len(ids) > 1 {
			return "", fmt.Errorf("%.80q matches several sessions (%s); give one's id", target, strings.Join(ids, ", "))
		}
	}
	return "", notFound(target)
}

// Latest returns the id of the newest session of the project at root, even if
// it is damaged: to go on with an older one unasked would be worse.
func (s Store) Latest(root string) (string, error) {
	stored, err := s.scan()
	if err != nil {
		return "", err
	}
	for _, f := range stored {
		e := s.entry(f)
		if e.Error != "" {
			_ = s.eachEvent(f.id, nil, func(event chat.Event) bool {
				start, _ := event.(chat.Start)
				e.Dir = start.Dir
				return false
			})
		}
		if inProject(root, e.Dir) {
			return f.id, nil
		}
	}
	return "", fmt.Errorf("%w has been saved in %s", ErrNotFound, root)
}

// inProject reports whether dir belongs to the project at root, and not to
// another that lies inside it.
func inProject(root, dir string) bool {
	if !workspace.Within(root, dir) || dir == root {
		return dir == root
	}
	w, err := workspace.Open(dir)
	return err == nil && w.Root == root
}
