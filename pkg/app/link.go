package app

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"minion/pkg/backend"
	"minion/pkg/chat"
	"minion/pkg/config"
	"minion/pkg/session"
)

// A link is the way to the chosen source. It is the agent's chat.Model, and
// stays so when the source changes.
type link struct {
	source config.Source
	gone   error           // why a resumed session's source cannot be used
	absent error           // why no server was found
	quirks backend.Quirks  // learnt in earlier runs
	client *backend.Client // nil until there is a server
	mark   *os.File        // share-locked by every minion on this source
	warned bool
}

func (l *link) Complete(ctx context.Context, req chat.Request, emit func(chat.Event)) (chat.Reply, error) {
	if l.client == nil {
		return chat.Reply{}, cmp.Or(l.gone, l.absent)
	}
	return l.client.Complete(ctx, req, emit)
}

func (l *link) Window() int { return l.known().Window }

func (l *link) known() backend.Info {
	if l.client == nil {
		return backend.Info{Model: l.source.Model, Window: l.source.Context}
	}
	return l.client.Known()
}

func (l *link) close() {
	if l.mark != nil {
		l.mark.Close()
	}
}

// alone reports whether no other minion of this user is on the source.
func (l *link) alone() bool {
	if l.mark == nil {
		return false
	}
	fd := int(l.mark.Fd())
	alone := syscall.Flock(fd, syscall.LOCK_EX|syscall.LOCK_NB) == nil
	return syscall.Flock(fd, syscall.LOCK_SH) == nil && alone
}

// connect makes sure that there is a client, looking for a local server if
// the source names none.
func (a *App) connect(ctx context.Context) error {
	l, cfg := &a.link, a.Config
	if l.client != nil || l.gone != nil {
		return l.gone
	}
	if l.source.BaseURL == "" {
		found, err := backend.Detect(ctx, cfg.Detect)
		if l.absent = err; err != nil {
			return err
		}
		l.source = l.source.At(found.BaseURL)
	}
	l.client = backend.New(l.source, backend.Options{
		Session: a.Session.ID, Retries: cfg.Retries, Recovery: cfg.Recovery, Think: a.think,
		SendReasoning: cfg.SendReasoning, Quirks: l.quirks, Log: a.traffic,
	})
	l.mark = markSource(filepath.Join(cfg.Home, "run"), l.source.BaseURL)
	return nil
}

// markSource tells other minions that this one is using the server at url.
// It returns nil if it cannot, which only costs the warm-up.
func markSource(dir, url string) *os.File {
	if os.MkdirAll(dir, 0o700) != nil {
		return nil
	}
	f, err := os.OpenFile(fmt.Sprintf("%s/%.8x", dir, sha256.Sum256([]byte(url))), os.O_RDONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil
	}
	_ = syscall.Flock(int(f.Fd()), syscall.LOCK_SH) // alone fails in the same way
	return f
}

// How long minion waits to hear what the server serves. Discovery goes on after it.
const (
	startPatience = 300 * time.Millisecond
	inputPatience = 5 * time.Second // where the window decides whether a long input is cut
)

// Discover finds the server, and gives it a moment to say what it serves.
// A server that is slow to say is no error.
func (a *App) Discover(ctx context.Context) error { return a.discover(ctx, startPatience) }

func (a *App) discover(ctx context.Context, patience time.Duration) error {
	if err := a.connect(ctx); err != nil {
		return err
	}
	patient, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if _, err := a.link.client.Info(patient); patient.Err() == nil {
		return err
	}
	return context.Cause(ctx)
}

// warn passes on, once, what is wrong with the server's set-up.
func (a *App) warn() {
	if info := a.link.known(); !a.link.warned && a.link.client != nil && info.Window > 0 {
		a.link.warned = true
		for _, w := range info.Warnings {
			a.Notify("%s", w)
		}
	}
}

// Switch moves the conversation to another source, another model, or both.
// With no source it stays on this one; with no model it takes the source's own.
// The error, if the source exists, is Discover's: the switch has been made.
func (a *App) Switch(ctx context.Context, source, model string) (err error) {
	src := a.link.source
	if source != "" {
		if src, err = a.Config.Select(source); err != nil {
			return err
		}
	} else if a.link.gone != nil {
		return a.link.gone
	}
	src.Model = cmp.Or(model, src.Model)
	a.link.close()
	a.link = link{source: src}
	a.Agent.Load(a.Agent.Messages, 0) // another model counts differently
	err = a.Discover(ctx)
	a.warn()
	return err
}

// SetThink turns the model's reasoning on or off, or leaves it to the server.
func (a *App) SetThink(think config.Switch) {
	if a.think = think; a.link.client != nil {
		a.link.client.SetThink(think)
	}
}

// resumeLink returns the link on which s goes on: its own source and model,
// unless the command line says otherwise.
func (a *App) resumeLink(s *session.Session) link {
	start, _ := a.Config.Select("") // New has checked it
	l := link{source: start}
	if !a.KeepSource && s.Source != "" {
		l.source, l.gone = a.storedSource(s)
		if a.KeepModel {
			l.source.Model = start.Model
		}
		if a.KeepContext {
			l.source.Context = start.Context
		}
	}
	if l.source.BaseURL == s.URL && cmp.Or(l.source.Model, s.Model) == s.Model {
		_ = json.Unmarshal(s.Quirks, &l.quirks) // what is lost is learnt again
	}
	return l
}

// storedSource returns the source and the model that s last used.
func (a *App) storedSource(s *session.Session) (config.Source, error) {
	src, err := a.Config.Select(s.Source)
	switch {
	case s.Source == config.Unnamed && s.URL != "":
		src = config.Source{Name: s.Source, ToolCalls: "auto"}.At(s.URL)
	case err != nil:
		return config.Source{Name: s.Source, Model: s.Model},
			UsageError{fmt.Errorf("this session's source is gone, so nothing was sent; choose another with --source or /source (%w)", err)}
	case src.BaseURL == "" && s.URL != "":
		src = src.At(s.URL)
	}
	src.Model = cmp.Or(s.Model, src.Model)
	return src, nil
}

// Warm has a self-hosted server read the conversation so far into its cache,
// in the background. The next request cuts it short. Another minion on the
// source may have its own conversation there, so then it does nothing.
func (a *App) Warm(ctx context.Context) {
	client := a.link.client
	if !a.Config.Warm || client == nil || !a.link.alone() {
		return
	}
	a.prepare()
	req := a.Agent.Request()
	go func() { _ = client.Warm(ctx, req) }() // the real request will report what is wrong
}

// Doctor checks the source, with the tools that a task would use.
func (a *App) Doctor(ctx context.Context) []backend.Finding {
	if err := a.connect(ctx); err != nil {
		return []backend.Finding{{Topic: "server", Text: err.Error()}}
	}
	return a.link.client.Doctor(ctx, a.Agent.Specs)
}
