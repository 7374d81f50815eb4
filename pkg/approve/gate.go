// Package approve is the gate that every plan passes on its way to running:
// the verdict, the user's rules, the question, the checkpoint, and the masking
// of secrets in the result.
//
// It trusts a plan's description of itself. For a command, the sandbox holds
// the plan to the risk that it was granted.
package approve

import (
	"cmp"
	"context"
	"errors"
	"os"
	"sync"
	"time"

	"minion/pkg/chat"
	"minion/pkg/config"
	"minion/pkg/risk"
	"minion/pkg/undo"
	"minion/pkg/workspace"
)

// Options configure a Gate. Only Workspace is required.
type Options struct {
	Workspace   *workspace.Workspace
	Level       config.Approval
	Permissions config.Permissions
	Sandboxed   bool     // the system can confine commands
	Private     []string // minion's home, env file and config file
	Scratch     string   // saved output, readable unasked
	Inputs      string   // piped material, likewise
	Writable    []string // other folders that the sandbox opens to medium commands
	Secrets     []string // values to mask, beside those in secret files
	Undo        *undo.Log

	// Ask puts a question to a person. It is nil if there is nobody to ask.
	// Its error stops the turn.
	Ask func(context.Context, chat.Question) (chat.Answer, error)

	// Classifier is asked about unknown programs, if Permissions say so.
	// A request that fails is sent again, up to Retries times.
	Classifier chat.Model
	Retries    int
	RetryWait  time.Duration

	// IsJob reports whether one of minion's commands started the process.
	IsJob func(pid int) bool
}

// A Gate decides whether plans may run, and runs them. It is safe for
// concurrent use, but only Harmless plans should run side by side.
type Gate struct {
	o           Options
	allow, deny []risk.Rule
	judge       func() risk.Judge
	secrets     *secrets

	mu       sync.Mutex
	level    config.Approval
	granted  grants
	unasked  bool
	opinions map[string]string // by command: the classifier's reason to raise it, or ""
}

// New returns a Gate. It touches no file until it is used.
func New(o Options) *Gate {
	g := &Gate{o: o, level: o.Level, opinions: map[string]string{}, secrets: newSecrets(o)}
	for _, text := range o.Permissions.Allow {
		g.allow = append(g.allow, risk.ParseRule(text))
	}
	for _, text := range o.Permissions.Deny {
		g.deny = append(g.deny, risk.ParseRule(text))
	}
	g.judge = sync.OnceValue(func() risk.Judge {
		j := risk.Judge{
			Workspace: o.Workspace,
			Private:   resolve(o.Workspace, o.Private...),
			Temp:      resolve(o.Workspace, os.TempDir(), "/tmp"),
			Writable:  resolve(o.Workspace, o.Writable...),
			IsJob:     o.IsJob,
		}
		j.Scratch = cmp.Or(resolve(o.Workspace, o.Scratch)...)
		j.Inputs = cmp.Or(resolve(o.Workspace, o.Inputs)...)
		return j
	})
	return g
}

// resolve returns the real paths of the names that are not empty.
func resolve(w *workspace.Workspace, names ...string) []string {
	var paths []string
	for _, name := range names {
		if name != "" {
			paths = append(paths, w.Path(name))
		}
	}
	return paths
}

// Level returns the highest risk that runs unasked.
func (g *Gate) Level() config.Approval {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.level
}

// SetLevel changes the level for the plans that follow.
func (g *Gate) SetLevel(level config.Approval) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.level = level
}

// TakeUnasked reports whether, since it was last called, a plan was denied
// because there was nobody to ask.
func (g *Gate) TakeUnasked() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	unasked := g.unasked
	g.unasked = false
	return unasked
}

// Mask returns text with the secrets that minion knows of hidden.
func (g *Gate) Mask(text string) string { return g.secrets.masker()(text) }

// Harmless reports whether p only reads and would run unasked.
func (g *Gate) Harmless(p *chat.Plan) bool {
	r := g.review(context.Background(), p)
	return r.risk == chat.Low && r.refusal == "" && len(r.open) == 0
}

// Run takes p through the gate, and emits the Approval for the call id. The
// Result is always valid, also for a refusal. The error is Ask's.
func (g *Gate) Run(ctx context.Context, id string, p *chat.Plan, emit func(chat.Event)) (chat.Result, error) {
	mask := g.secrets.masker()
	r := g.review(ctx, p)
	g.classify(ctx, r, emit)
	approval := chat.Approval{ID: id, Risk: r.risk, Reason: mask(r.reason()), Decision: chat.Auto, Diff: mask(p.Diff)}
	var err error
	if r.refusal == "" && len(r.open) > 0 {
		approval.Decision, approval.Asked = chat.Approved, g.o.Ask != nil
		r.refusal, err = g.ask(ctx, r)
	}
	if r.refusal != "" {
		approval.Decision = chat.Denied
		emit(approval)
		return chat.Result{Text: mask(r.refusal), Summary: "denied", Failed: true}, err
	}
	emit(approval)
	res := g.do(ctx, p, chat.Grant{Risk: r.grant, Plain: !r.isOpaque()}, r.changes, mask, emit)
	if res.Blocked && r.grant < chat.High && ctx.Err() == nil {
		return g.offerOutside(ctx, id, r, res, emit)
	}
	return res, nil
}

// Check runs a command that the user gave: unasked, as a medium one.
func (g *Gate) Check(ctx context.Context, p *chat.Plan, emit func(chat.Event)) chat.Result {
	grant := chat.Grant{Risk: chat.Medium}
	if g.Level() == config.Yolo {
		grant.Risk = chat.High
	}
	return g.do(ctx, p, grant, true, g.secrets.masker(), emit)
}

// do runs p. If it may change files, it runs between checkpoints.
func (g *Gate) do(ctx context.Context, p *chat.Plan, grant chat.Grant, changes bool, mask func(string) string, emit func(chat.Event)) chat.Result {
	finish := func() string { return "" }
	if changes {
		finish = g.watch(ctx, p, emit)
	}
	var res chat.Result
	if ctx.Err() != nil {
		res = chat.Failure(errors.New("interrupted before it ran"))
	} else {
		grant.Output = func(line string) { emit(chat.Progress{Activity: "running", Line: mask(line)}) }
		res = p.Do(ctx, grant)
	}
	res.Text += finish()
	if changes {
		mask = g.secrets.masker() // it may have written a secret file
	}
	res.Text, res.Summary = mask(res.Text), mask(res.Summary)
	return res
}

// watch takes the checkpoint before p. The function that it returns records
// what p changed, and returns anything that the model should be told.
func (g *Gate) watch(ctx context.Context, p *chat.Plan, emit func(chat.Event)) (finish func() string) {
	var checkpoint *undo.Checkpoint
	if g.o.Undo != nil {
		var err error
		if checkpoint, err = g.o.Undo.Before(ctx, savedPaths(p)); err != nil {
			checkpoint = nil
			if ctx.Err() == nil {
				emit(chat.Notice{Text: "the checkpoint failed, so undo will not cover this action: " + err.Error()})
			}
		}
	}
	var before controls
	if len(p.Writes) == 0 {
		before = g.controls()
	}
	return func() string {
		if checkpoint != nil {
			if err := checkpoint.After(); err != nil {
				emit(chat.Notice{Text: "undo may not cover all of this action: " + err.Error()})
			}
		}
		if before == nil {
			return ""
		}
		changed := g.names(g.controls().changedSince(before))
		if changed == "" {
			return ""
		}
		emit(chat.Notice{Text: "this changed " + changed + ", which can make git or minion run code; undo may not cover it"})
		return "\n[this changed " + changed + "]"
	}
}

// savedPaths returns the paths of p's checkpoint, or nil for the whole project.
func savedPaths(p *chat.Plan) []string {
	if p.Command != "" {
		return nil
	}
	return p.Writes
}
