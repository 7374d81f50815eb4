package approve

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"minion/pkg/chat"
	"minion/pkg/config"
	"minion/pkg/risk"
	"minion/pkg/spell"
)

// ask puts r's open parts to the user. Unless the answer is yes, it returns
// what to tell the model.
func (g *Gate) ask(ctx context.Context, r *review) (refusal string, err error) {
	if g.o.Ask == nil {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.unasked = true
		return fmt.Sprintf("denied: this needs approval (%s risk: %s) and nobody can be asked. Go on without it, or finish and say what is left.", r.risk, r.reason()), nil
	}
	q := g.question(ctx, r)
	var offer grants
	q.Rule, offer = g.offer(r)
	answer, err := g.o.Ask(ctx, q)
	if err != nil || !answer.Yes {
		return refused(answer, err), err
	}
	if answer.Always {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.granted.rules = append(g.granted.rules, offer.rules...)
		g.granted.dirs = append(g.granted.dirs, offer.dirs...)
		g.granted.edits = g.granted.edits || offer.edits
	}
	return "", nil
}

func refused(answer chat.Answer, err error) string {
	switch {
	case err != nil:
		return "not run: the user stopped the turn"
	case answer.Reason != "":
		return "denied by the user: " + answer.Reason
	}
	return "denied by the user"
}

func (g *Gate) question(ctx context.Context, r *review) chat.Question {
	p := r.plan
	q := chat.Question{Command: p.Command, Diff: p.Diff, Risk: r.risk, Reason: r.reason(), Caveat: g.caveat(ctx, r)}
	switch {
	case p.Command != "":
		q.Action, q.Command = "run this", withEnv(p)
	case p.Remote != nil:
		q.Action, q.Command = "call "+strings.Join(p.Remote, " "), p.Title
	case len(p.Writes) > 0:
		q.Action = "change " + g.names(p.Writes)
	default:
		q.Action = "read " + g.names(p.Reads)
	}
	return q
}

// withEnv returns p's command with the data that it is given.
func withEnv(p *chat.Plan) string {
	var b strings.Builder
	for _, pair := range p.Env {
		name, value, _ := strings.Cut(pair, "=")
		fmt.Fprintf(&b, "%s=%s\n", name, chat.Quote(value))
	}
	return b.String() + p.Command
}

// maxNames bounds a list of files in a question or a notice.
const maxNames = 5

func (g *Gate) names(paths []string) string {
	return spell.List(g.o.Workspace.Names(paths), maxNames)
}

// caveat names what undo would not cover of r's plan.
func (g *Gate) caveat(ctx context.Context, r *review) string {
	if !r.changes || g.o.Undo == nil {
		return ""
	}
	var gaps []string
	if r.plan.Command != "" {
		if paths := r.covered.unsaved(r.verdict); paths != nil {
			gaps = append(gaps, g.names(paths))
		}
	}
	if len(r.plan.Writes) == 0 && r.risk == chat.High {
		gaps = append(gaps, "anything outside the project, in .git or ignored")
	} else if len(r.plan.Writes) == 0 && r.isOpaque() {
		gaps = append(gaps, "ignored files")
	}
	if gap := g.o.Undo.Uncovered(ctx, savedPaths(r.plan)); gap != "" {
		gaps = append(gaps, gap)
	}
	if gaps == nil {
		return ""
	}
	return "undo does not cover " + strings.Join(gaps, "; ")
}

// maxRules bounds the rules that one answer grants, so that all can be read.
const maxRules = 4

// offer returns what the answer "always" would grant, in words and in fact.
func (g *Gate) offer(r *review) (string, grants) {
	switch {
	case r.isEdit(g.o.Workspace):
		return "all medium edits in the project", grants{edits: true}
	case r.isRead():
		dir := r.plan.Reads[0]
		if info, err := os.Stat(dir); err != nil || !info.IsDir() {
			dir = filepath.Dir(dir)
		}
		return "reading under " + g.o.Workspace.Name(dir), grants{dirs: []string{dir}}
	}
	var rules []risk.Rule
	var shown []string
	for _, i := range r.open {
		part := g.ruled(r, i)
		if slices.ContainsFunc(rules, func(rule risk.Rule) bool { return rule.Allows(part) }) {
			continue
		}
		if rule, ok := part.Rule(); ok {
			rules = append(rules, rule)
			if !slices.Contains(shown, rule.String()) {
				shown = append(shown, rule.String())
			}
		}
	}
	if len(shown) > maxRules {
		return "", grants{}
	}
	return strings.Join(shown, ", "), grants{rules: rules}
}

// offerOutside lets a person run once more, with no sandbox, a command that
// the sandbox has blocked. Without a yes, the blocked result stands.
func (g *Gate) offerOutside(ctx context.Context, id string, r *review, blocked chat.Result, emit func(chat.Event)) (chat.Result, error) {
	if g.o.Ask == nil || r.level >= config.ApproveHigh {
		return blocked, nil
	}
	r.risk, r.changes = chat.High, true
	q := g.question(ctx, r)
	q.Action, q.Reason = "run it again, outside the sandbox", "the sandbox blocked it"
	if line := blockedLine(blocked.Text); line != "" {
		q.Reason += ": " + line
	}
	answer, err := g.o.Ask(ctx, q)
	approval := chat.Approval{ID: id, Risk: chat.High, Reason: q.Reason, Decision: chat.Approved, Asked: true}
	if err != nil || !answer.Yes {
		approval.Decision = chat.Denied
		emit(approval)
		blocked.Text += "\n[a run outside the sandbox was " + g.Mask(refused(answer, nil)) + "]"
		return blocked, err
	}
	emit(approval)
	res := g.do(ctx, r.plan, chat.Grant{Risk: chat.High}, true, g.secrets.masker(), emit)
	res.Text = "[the sandbox blocked this; the user ran it again outside]\n" + res.Text
	return res, nil
}

// blockedLine returns the first line of output that tells of a refusal, since
// the person has not seen the output yet.
func blockedLine(output string) string {
	for line := range strings.Lines(output) {
		if lower := strings.ToLower(line); strings.Contains(lower, "denied") || strings.Contains(lower, "not permitted") {
			return chat.Head(strings.TrimSpace(line), 60)
		}
	}
	return ""
}
