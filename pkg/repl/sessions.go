package repl

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"strconv"
	"strings"

	"minion/pkg/app"
	"minion/pkg/session"
)

func (r *repl) reset(ctx context.Context, _ string) error {
	old := r.app.Session
	if err := r.app.Open(""); err != nil {
		return err
	}
	_ = r.app.Start(ctx) // a turn meets the same error
	r.warm = false
	if r.text.Print("new session"); old.Saved() {
		r.text.Hint("go back with: /resume " + old.ID)
	}
	return nil
}

func (r *repl) save(_ context.Context, title string) error {
	s := r.app.Session
	s.Title = cmp.Or(strings.Join(strings.Fields(title), " "), s.Title)
	if err := r.app.Save(); err != nil {
		return err
	}
	r.text.Print(strings.TrimSpace("saved " + s.ID + "  " + s.Title))
	return nil
}

// A listing is the page of sessions that was asked for.
type listing struct {
	query       string
	page, limit int
}

func parseListing(args string) (listing, error) {
	l := listing{page: 1, limit: session.DefaultLimit}
	options := map[string]*int{"-p": &l.page, "--page": &l.page, "p": &l.page, "page": &l.page, "-n": &l.limit, "--limit": &l.limit}
	var query []string
	for words := strings.Fields(args); len(words) > 0; words = words[1:] {
		name, value, joined := strings.Cut(words[0], "=")
		if !joined && len(words) > 1 {
			value = words[1]
		}
		n, err := strconv.Atoi(value)
		switch option := options[name]; {
		case option == nil || err != nil && name[0] != '-':
			query = append(query, words[0])
		case err != nil || n < 1:
			return l, usagef("%s takes a number from 1 up", name)
		case joined:
			*option = n
		default:
			*option, words = n, words[1:]
		}
	}
	l.query = strings.Join(query, " ")
	return l, nil
}

// sessions lists, searches, or recaps the one session that args names.
func (r *repl) sessions(_ context.Context, args string) error {
	l, err := parseListing(args)
	if err != nil {
		return err
	}
	if args != "" && l.query == args {
		if id, err := r.find(args); err == nil {
			return r.recap(id)
		}
	}
	entries, more, err := r.app.Store.List(l.query, l.page, l.limit)
	if err != nil {
		return err
	}
	if len(entries) == 0 {
		r.text.Hint("no sessions found")
		return nil
	}
	for _, e := range entries {
		r.listed[strconv.Itoa(e.Number)] = e.ID
	}
	r.text.Sessions(entries)
	hint := "/resume NUMBER goes on with one"
	if more {
		hint += "; for more: " + strings.TrimSpace("/sessions "+l.query) + " -p " + strconv.Itoa(l.page+1)
	}
	if more && l.limit != session.DefaultLimit {
		hint += " -n " + strconv.Itoa(l.limit)
	}
	r.text.Hint(hint)
	return nil
}

func (r *repl) recap(id string) error {
	s, err := r.app.Store.Read(id)
	if err == nil {
		r.text.Recap(s)
	}
	return err
}

// find returns the session that target names. A number means what it did on
// the screen, although every save and deletion since has renumbered the store.
func (r *repl) find(target string) (string, error) {
	listed, isNumber := r.listed[session.Bare(target)]
	id, err := r.app.Store.Find(cmp.Or(listed, target))
	switch {
	case isNumber && id != listed:
		return "", usagef("session %s has been deleted", listed)
	case errors.Is(err, session.ErrNotFound):
		return "", usagef("%w; /sessions lists and searches them", err)
	case err != nil:
		return "", app.UsageError{Err: err}
	}
	return id, nil
}

func (r *repl) resume(ctx context.Context, target string) error {
	if target == "" {
		return r.sessions(ctx, "")
	}
	id, err := r.find(target)
	if err != nil {
		return err
	}
	if id == r.app.Session.ID {
		return usagef("%s is the current session", id)
	}
	if err := r.app.Open(id); err != nil {
		return err
	}
	return r.start(ctx)
}

func (r *repl) show(_ context.Context, target string) (err error) {
	id := r.app.Session.ID
	if target != "" {
		id, err = r.find(target)
	} else if !r.app.Session.Saved() {
		err = usagef("nothing has been said yet")
	}
	if err != nil {
		return err
	}
	events, err := r.app.Store.Events(id)
	r.text.Transcript(events)
	return err
}

func (r *repl) delete(_ context.Context, target string) error {
	id, err := r.find(target)
	if err != nil {
		return err
	}
	if err = r.app.Delete(id); err == nil {
		r.text.Print("deleted " + id)
	}
	return err
}

func (r *repl) transcript(_ context.Context, name string) error {
	name = cmp.Or(name, "minion-"+r.app.Session.ID+".jsonl")
	err := r.app.Transcribe(r.app.Workspace.Path(name))
	if errors.Is(err, fs.ErrExist) {
		return usagef("%s exists; name a new file", name)
	}
	if err == nil {
		r.text.Print("writing the events to " + name)
	}
	return err
}
