package app

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"minion/pkg/agent"
	"minion/pkg/approve"
	"minion/pkg/chat"
	"minion/pkg/config"
	"minion/pkg/mcp"
	"minion/pkg/sandbox"
	"minion/pkg/session"
	"minion/pkg/shell"
	"minion/pkg/tools"
	"minion/pkg/undo"
	"minion/pkg/workspace"
)

// Open makes the session with the given id the current one: the stored one if
// there is one, or else a new one. With "" it starts a new session under a
// fresh id. After an error the current session is unchanged.
func (a *App) Open(id string) error {
	var s *session.Session
	err := session.ErrNotFound
	if id != "" {
		s, err = a.Store.Open(id)
	}
	if errors.Is(err, session.ErrNotFound) {
		s, err = a.Store.New(id)
	}
	if err != nil {
		return err
	}
	level := a.Config.Approval
	if a.Session != nil {
		level = a.Gate.Level()
		a.closeSession()
	}
	a.Session, a.journal.recording, a.journal.waiting = s, false, nil
	if s.Saved() {
		a.link.close()
		a.link = a.resumeLink(s)
	} else if a.link.client != nil {
		a.link.client.SetSession(s.ID)
	} else if a.link.gone != nil { // that concerned the session before
		a.link = a.resumeLink(s)
	}
	a.build(level)
	return nil
}

// Start announces the session that was opened, with all that the user should
// know about it. Its error is Discover's, and a Turn will try again.
func (a *App) Start(ctx context.Context) error {
	err := a.Discover(ctx)
	a.emit(a.start())
	for _, w := range a.Config.Warnings {
		a.Notify("%s", w)
	}
	a.Config.Warnings = nil
	a.warn()
	s := a.Session
	if dir := a.Workspace.Dir; s.Dir != "" && s.Dir != dir {
		a.Notify("this session was in %s; it now works in %s", s.Dir, dir)
		a.Agent.Notes = append(a.Agent.Notes, "The working folder is now "+dir)
	}
	if s.Tools != nil && !sameSpecs(s.Tools, a.Agent.Specs) {
		a.Notify("the tools in the settings have changed, so the server will read this conversation again")
	}
	return err
}

// build makes the parts that belong to one session.
func (a *App) build(level config.Approval) {
	cfg, s := a.Config, a.Session
	private, inputs := a.private(), a.inputs(s.ID)
	a.scratch = filepath.Join(workspace.Resolve(os.TempDir()), "minion-"+strings.ToLower(rand.Text()[:8]))
	a.shell = shell.New(shell.Options{
		Workspace: a.Workspace, Scratch: a.scratch, Inputs: inputs, HideEnv: cfg.HiddenEnv(), Secrets: cfg.Secrets(),
		Private: private, Writable: cfg.Sandbox.Writable, Network: cfg.Sandbox.Network,
	})
	a.Undo = undoLog(cfg, a.Workspace, s.ID)
	gate := approve.Options{
		Workspace: a.Workspace, Level: level, Permissions: cfg.Permissions, Private: private,
		Scratch: a.scratch, Inputs: inputs, Writable: cfg.Sandbox.Writable, Secrets: cfg.Secrets(), Undo: a.Undo, IsJob: a.shell.IsJob,
		Classifier: &a.link, Retries: cfg.RiskRetries, RetryWait: time.Duration(cfg.RiskRetrySeconds) * time.Second,
	}
	gate.Sandboxed, _ = sandbox.Status()
	if a.Ask != nil {
		gate.Ask = a.ask
	}
	a.Gate = approve.New(gate)

	all, specs := a.tools()
	percent := cfg.AutocompressPercent
	if a.Agent != nil {
		percent = a.Agent.Limits.CompactPercent
	}
	a.Agent = &agent.Agent{
		Model: &a.link, Tools: all, Specs: specs, Gate: a.Gate, Notes: s.Notes,
		Emit: a.emit, Save: a.Save, Steer: a.TakeSteering, Changed: a.changed, Stash: a.stash,
		Limits: agent.Limits{
			Steps: cfg.MaxSteps, ReplyTokens: cfg.MaxTokens, FinalTokens: cfg.ForcedFinalMaxTokens,
			ResultTokens: cfg.ToolResultChars * 2 / 7, ReasoningChars: cfg.ReasoningOnlyChars,
			EmptyRetries: cfg.EmptyTurnRetries, ReasoningRetries: cfg.ReasoningOnlyRetries,
			MalformedRetries: cfg.MalformedStreamRetries, CompactPercent: percent,
		},
	}
	a.prepared = s.Tools != nil
	a.Agent.Load(s.Messages, s.Usage.Context)
}

// private returns minion's own files, which are not for the model.
func (a *App) private() []string {
	return []string{a.Config.Home, a.Config.SessionsDir, a.Config.File, a.Config.EnvFile}
}

// inputs returns the folder that holds what was too long for a session's window.
func (a *App) inputs(id string) string { return filepath.Join(a.Config.Home, "inputs", id) }

func undoLog(cfg *config.Config, w *workspace.Workspace, id string) *undo.Log {
	return undo.Open(filepath.Join(cfg.Home, "undo"), w, id)
}

// tools returns the tools, and how the model is shown them. The user's own are
// as the settings have them now. The built-in ones stay as the session has
// seen them, so that a new version of minion does not spoil the cache.
func (a *App) tools() ([]*chat.Tool, []chat.Spec) {
	cfg := a.Config
	all := tools.Builtin(tools.Env{Workspace: a.Workspace, Shell: a.shell, ReadLines: cfg.ReadFileLines, Linters: cfg.Linters, Private: a.private()})
	builtin := len(all)
	for _, t := range cfg.Tools {
		all = append(all, tools.Custom(t, a.shell))
	}
	if a.mcp != nil {
		all = append(all, tools.MCP(a.mcp))
	}
	specs := chat.Specs(all)
	for _, seen := range a.Session.Tools {
		if i := slices.IndexFunc(specs[:builtin], func(s chat.Spec) bool { return s.Name == seen.Name }); i >= 0 {
			specs[i] = seen
		}
	}
	return all, specs
}

func sameSpecs(x, y []chat.Spec) bool {
	first, _ := chat.Marshal(x) // both have been JSON before
	second, _ := chat.Marshal(y)
	return bytes.Equal(first, second)
}

// NewMCP returns a client of the MCP servers in the settings.
func NewMCP(cfg *config.Config, w *workspace.Workspace) *mcp.Client {
	servers, hidden := slices.Clone(cfg.MCP), cfg.HiddenEnv()
	for i := range servers {
		if servers[i].InProject {
			servers[i].Dir = w.Dir
		}
	}
	return mcp.New(servers, slices.DeleteFunc(os.Environ(), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return slices.Contains(hidden, name)
	}))
}

// prepare gives a session its system prompt, which then never changes. It
// waits for the first need, by when the window is known. A session of the
// Python minion has that program's prompt, which describes other tools, and
// may have results in the user's role, which compaction must not keep as requests.
func (a *App) prepare() {
	if a.prepared {
		return
	}
	a.prepared = true
	rest := a.Agent.Messages
	if len(rest) > 0 && rest[0].Role == chat.RoleSystem {
		rest = rest[1:]
	}
	for i, m := range rest {
		if m.Role == chat.RoleUser && strings.HasPrefix(m.Text, "Observation (") {
			rest[i].Note = true
		}
	}
	a.Agent.Load(append([]chat.Message{{Role: chat.RoleSystem, Text: a.systemPrompt()}}, rest...), 0)
}

// Save writes the session to disk. Turns do so at every step.
func (a *App) Save() error {
	a.prepare()
	s, l := a.Session, &a.link
	s.Messages, s.Tools, s.Notes = a.Agent.Messages, a.Agent.Specs, a.Agent.Notes
	s.Dir, s.Changed, s.Usage.Context = a.Workspace.Dir, a.changed(), a.Agent.Size()
	if l.client != nil {
		s.Source, s.URL, s.Model = l.source.Name, l.source.BaseURL, l.known().Model
		s.Quirks, _ = chat.Marshal(l.client.Quirks()) // plain fields always encode
	}
	return s.Save()
}

// changed names the files that the conversation has changed.
func (a *App) changed() []string {
	const most = 1000
	names := slices.Concat(a.Session.Changed, a.Workspace.Names(a.Undo.Changed()))
	slices.Sort(names)
	names = slices.Compact(names)
	return names[:min(len(names), most)]
}

// stash keeps a text that is too long for the window where the model can read it.
func (a *App) stash(text string) (string, error) {
	dir := a.inputs(a.Session.ID)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	path := fmt.Sprintf("%s/%.5x.txt", dir, sha256.Sum256([]byte(text)))
	return a.Workspace.Name(path), workspace.Write(path, strings.NewReader(text), 0o600)
}

// Delete removes a stored session, with its inputs and its undo history.
func (a *App) Delete(id string) error {
	if id == a.Session.ID {
		return fmt.Errorf("%s is the current session; start another with /new first", id)
	}
	if err := a.Store.Delete(id); err != nil {
		return err
	}
	return errors.Join(os.RemoveAll(a.inputs(id)), undoLog(a.Config, a.Workspace, id).Delete())
}

// closeSession ends the session's jobs and lets go of it. It is already saved.
func (a *App) closeSession() {
	a.shell.Close()
	os.RemoveAll(a.scratch)
	a.Session.Close()
}
