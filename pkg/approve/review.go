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
	judge := g.judge()
	judge.Lost = lostFinder(ctx, g.o.Workspace)
	r := &review{plan: p, level: g.Level(), verdict: judge.Files(p.Reads, p.Writes)}
	if p.Command != "" {
		r.verdict = append(r.verdict, judge.Command(p.Command, p.Env)...)
	}
	if p.Remote != nil {
		r.verdict = append(r.verdict, risk.Remote(p.Remote))
	}
	r.grant = r.verdict.Risk()
	r.changes = len(p.Writes) > 0 || r.grant > chat.Low && (p.Command != "" || p.Remote != nil)
	r.raised = slices.Clone(r.verdict)
	for i := range r.raised {
		// A high command runs outside the sandbox, and takes all its parts along.
		if part := &r.raised[i]; part.Opaque && part.Risk < chat.High && (!g.o.Sandboxed || r.grant == chat.High) {
			part.Risk, part.Reason = chat.High, part.Reason+", with no sandbox"
		}
	}
	if r.level == config.Yolo {
		r.grant = chat.High
	}
	r.refusal = g.refusal(r)
	g.settle(r)
	return r
}

// refusal returns why r's plan may not run at any level, or "".
func (g *Gate) refusal(r *review) string {
	for i, rule := range g.deny {
		if slices.ContainsFunc(r.verdict, rule.Denies) {
			return fmt.Sprintf("denied: the user's settings forbid `%s`, and any command that could be it. Do not try it another way.", g.o.Permissions.Deny[i])
		}
	}
	if (r.changes && strings.Contains(r.plan.Command, secret.Mask) || addsMask(r.plan.Diff)) && g.secrets.any() {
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
	part := r.verdict[i]
	allows := func(rule risk.Rule) bool { return rule.Allows(part) }
	switch {
	case r.isEdit(g.o.Workspace):
		return g.granted.edits
	case r.isRead():
		return slices.ContainsFunc(g.granted.dirs, func(dir string) bool { return workspace.Within(dir, r.plan.Reads[0]) })
	case g.o.Sandboxed && part.Risk < r.raised[i].Risk:
		// It was granted for the sandbox, and would now run outside.
		return slices.ContainsFunc(g.allow, allows)
	}
	return slices.ContainsFunc(g.allow, allows) || slices.ContainsFunc(g.granted.rules, allows)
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
func (r *review) reason() string {
	var open risk.Verdict
	for _, i := range r.open {
		open = append(open, r.raised[i])
	}
	if len(open) > 0 && open.Risk() == r.risk {
		return open.Reason()
	}
	return r.raised.Reason()
}
