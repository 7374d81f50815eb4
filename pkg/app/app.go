// Package app puts one conversation together: a source, a session, the tools,
// the gate and the agent. The REPL and pipe mode both drive it.
package app

import (
	"context"
	"errors"
	"io"
	"os"
	"sync"

	"minion/pkg/agent"
	"minion/pkg/approve"
	"minion/pkg/chat"
	"minion/pkg/config"
	"minion/pkg/mcp"
	"minion/pkg/sandbox"
	"minion/pkg/session"
	"minion/pkg/shell"
	"minion/pkg/undo"
	"minion/pkg/workspace"
)

// Options say how to build an App.
type Options struct {
	Config    *config.Config
	Workspace *workspace.Workspace

	KeepSource  bool   // the command line chose the source, which beats a resumed session's
	KeepModel   bool   // likewise the model
	KeepContext bool   // likewise the window
	Check       string // a command that must pass before an answer counts

	// Emit is given every event, one at a time.
	Emit func(chat.Event)
	// Ask puts a question to the user. It is nil if there is nobody to ask.
	// An error stops the turn.
	Ask func(context.Context, chat.Question) (chat.Answer, error)
}

// An App is a conversation and all that serves it. Apart from Steer and
// TakeSteering, its methods are not safe for concurrent use.
type App struct {
	Options
	Store session.Store

	// These belong to the open session.
	Session  *session.Session
	Agent    *agent.Agent
	Gate     *approve.Gate
	Undo     *undo.Log
	shell    *shell.Runner
	scratch  string // holds saved output and TMPDIR
	prepared bool   // the system prompt is in place

	link    link
	mcp     *mcp.Client
	think   config.Switch
	traffic io.WriteCloser // nil if no log is kept

	mu       sync.Mutex // guards the rest, and serialises Emit
	steering []string
	journal  journal
}

// New returns an App. Call Open and then Start before the first Turn.
func New(o Options) (*App, error) {
	source, err := o.Config.Select("")
	if err != nil {
		return nil, err
	}
	a := &App{Options: o, link: link{source: source}, think: o.Config.Think}
	a.Store = session.Store{Dir: o.Config.SessionsDir, MetricsURL: o.Config.MetricsURL}
	if len(o.Config.MCP) > 0 {
		a.mcp = NewMCP(o.Config, o.Workspace)
	}
	if path := o.Config.TrafficLog; path != "" {
		f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
		if err != nil {
			return nil, err
		}
		a.traffic = f
	}
	return a, nil
}

// Close ends the jobs and servers that the conversation started, and lets go
// of its session, which is already saved.
func (a *App) Close() error {
	if a.Session != nil {
		a.closeSession()
	}
	a.link.close()
	err := a.journal.close()
	if a.mcp != nil {
		a.mcp.Close()
	}
	if a.traffic != nil {
		err = errors.Join(err, a.traffic.Close())
	}
	return err
}

// A Status says how things stand, for a banner.
type Status struct {
	Session   string
	Source    string
	URL       string
	Model     string   // "" while it is unknown
	Models    []string // all that the server offers
	Window    int      // 0 while it is unknown
	Approval  config.Approval
	Sandbox   string
	Sandboxed bool
	Think     config.Switch
}

// Status does not block.
func (a *App) Status() Status {
	info := a.link.known()
	s := Status{
		Session: a.Session.ID, Source: a.link.source.Name, URL: a.link.source.BaseURL,
		Model: info.Model, Models: info.Models, Window: info.Window,
		Approval: a.Gate.Level(), Think: a.think,
	}
	if s.Sandboxed, s.Sandbox = sandbox.Status(); s.Approval == config.Yolo {
		s.Sandboxed, s.Sandbox = false, "off"
	}
	return s
}
