package approve

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"minion/pkg/chat"
	"minion/pkg/config"
	"minion/pkg/risk"
	"minion/pkg/secret"
	"minion/pkg/workspace"
)

// A review is what the rules make of a plan.
type review struct {
	plan    *chat.Plan
	level   config.Approval
	covered *coverage
	verdict risk.Verdict // as judged
	raised  risk.Verdict // the same parts, at the risk that they have here
	open    []int        // the parts that need a person's yes
	risk    chat.Risk
	grant   chat.Risk // the sandbox to run in
	changes bool      // it may change files
	refusal string    // if set, it may not run, and the model is told this
}

// grants are what the user has allowed for the rest of the session.
type grants struct {
	rules []risk.Rule
	edits bool     // medium edits in the project
	dirs  []string // folders outside the project that may be read
}

func (g *Gate) review(ctx context.Context, p *chat.Plan) *review {
	judge, covered := g.judge(), g.coverage(ctx)
	judge.Lost = func(path, glob string) string { return covered.lost(ctx, path, glob) }
	r := &review{plan: p, level: g.Level(), covered: covered, verdict: judge.Files(p.Reads, p.Writes)}
	if p.Command != "" {
		r.verdict = append(r.verdict, judge.Command(p.Command, p.Env)...)
	}
	if p.Remote != nil {
		r.verdict = append(r.verdict, risk.Remote(p.Remote))
	}
	r.grant = r.verdict.Risk()
	r.changes = len(p.Writes) > 0 || r.grant > chat.Low && (p.Command != "" || p.Remote != nil)
	r.raise(g.o.Sandboxed)
	if r.level == config.Yolo {
		r.grant = chat.High
	}
	r.refusal = g.refusal(r)
	g.settle(r)
	return r
}

// raise makes the opaque parts high if the command would run with no sandbox.
// One part that runs outside takes all the others along.
func (r *review) raise(sandboxed bool) {
	why := ", with no sandbox"
	if sandboxed && r.grant < chat.High && slices.ContainsFunc(r.verdict, func(p risk.Part) bool { return p.Unconfined }) {
		r.grant, why = chat.High, why+" unless kill is a command of its own"
	}
	r.raised = slices.Clone(r.verdict)
	for i, part := range r.raised {
		if part.Opaque && part.Risk < chat.High && (!sandboxed || r.grant == chat.High) {
			r.raised[i].Risk, r.raised[i].Reason = chat.High, part.Reason+why
		}
	}
}

// isOpaque reports whether r has a part that the rules cannot see through.
func (r *review) isOpaque() bool {
	return slices.ContainsFunc(r.verdict, func(p risk.Part) bool { return p.Opaque })
}

// refusal returns why r's plan may not run at any level, or "".
func (g *Gate) refusal(r *review) string {
	for i, rule := range g.deny {
		at := slices.IndexFunc(r.verdict, rule.Denies)
		if at < 0 {
			continue
		}
		if part := r.verdict[at]; part.Opaque && part.Risk == chat.High {
			return fmt.Sprintf("denied: the user's settings forbid `%s`, and this could be it: it %s", g.o.Permissions.Deny[i], part.Reason)
		}
		return fmt.Sprintf("denied: the user's settings forbid `%s`. Do not try it another way.", g.o.Permissions.Deny[i])
	}
	if (r.changes && strings.Contains(withEnv(r.plan)+r.plan.Title, secret.Mask) || addsMask(r.plan.Diff)) && g.secrets.any() {
		return "denied: " + secret.Mask + " stands for a value that is hidden from you, so writing it would lose that value. Edit around it."
	}
	return ""
}

// addsMask reports whether a unified diff leaves more masks than there were.
func addsMask(diff string) bool {
	added := 0
	for line := range strings.Lines(diff) {
		switch line[0] {
		case '+':
			added += strings.Count(line, secret.Mask)
		case '-':
			added -= strings.Count(line, secret.Mask)
		}
	}
	return added > 0
}

// settle works out r's risk, and which of its parts are open.
func (g *Gate) settle(r *review) {
	g.mu.Lock()
	defer g.mu.Unlock()
	r.risk, r.open = r.raised.Risk(), nil
	for i, part := range r.raised {
		if !unasked(r.level, part.Risk, r.plan) && !g.allows(r, i) {
			r.open = append(r.open, i)
		}
	}
}

// unasked reports whether level lets a part of p with the given risk run.
func unasked(level config.Approval, risk chat.Risk, p *chat.Plan) bool {
	switch level {
	case config.ApproveAll:
		return risk == chat.Low && p.Command == "" && len(p.Writes) == 0
	case config.ApproveLow:
		return risk == chat.Low
	case config.ApproveMedium:
		return risk <= chat.Medium
	}
	return true
}

// allows reports whether a rule grants r's part i. The caller holds g.mu.
func (g *Gate) allows(r *review, i int) bool {
	allows := func(rule risk.Rule) bool { return rule.Allows(g.ruled(r, i)) }
	switch {
	case r.isEdit(g.o.Workspace):
		return g.granted.edits
	case r.isRead():
		return workspace.WithinAny(g.granted.dirs, r.plan.Reads[0])
	}
	return slices.ContainsFunc(g.allow, allows) || slices.ContainsFunc(g.granted.rules, allows)
}

// ruled returns r's part i as the rules see it. What was granted for the
// sandbox does not hold outside it, unless there never is one.
func (g *Gate) ruled(r *review, i int) risk.Part {
	if g.o.Sandboxed {
		return r.raised[i]
	}
	return r.verdict[i]
}

// isEdit reports whether r is of a medium change by a file tool, in the project.
func (r *review) isEdit(w *workspace.Workspace) bool {
	outside := func(path string) bool { return !workspace.Within(w.Root, path) }
	return r.isFileTool() && len(r.plan.Writes) > 0 && !slices.ContainsFunc(r.plan.Writes, outside)
}

// isRead reports whether r is of a file tool's read outside the project.
func (r *review) isRead() bool {
	return r.isFileTool() && len(r.plan.Writes) == 0 && len(r.plan.Reads) == 1
}

func (r *review) isFileTool() bool {
	return r.plan.Command == "" && r.plan.Remote == nil && r.risk == chat.Medium
}

// reason says why r needs an answer or, if it does not, why it has its risk.
// The want of a sandbox is given only if nothing else is as bad.
func (r *review) reason() string {
	var judged, raised risk.Verdict
	for _, i := range r.open {
		judged, raised = append(judged, r.verdict[i]), append(raised, r.raised[i])
	}
	for _, v := range []risk.Verdict{judged, raised, r.verdict} {
		if len(v) > 0 && v.Risk() == r.risk {
			return v.Reason()
		}
	}
	return r.raised.Reason()
}
