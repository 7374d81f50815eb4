package agent

import (
	"context"
	"fmt"

	"minion/pkg/chat"
)

// A turn is the state of the work on one prompt. All but the trail starts
// afresh when tools have run, since that is progress.
type turn struct {
	answer string // grows when a cut-off answer is continued
	nudges [troubleKinds]int
	stuck  bool // the next request samples against repetition
	forced bool // the next reply must be the answer
	trail  trail
}

// The kinds of trouble, each with its own count of retries.
const (
	empty = iota
	reasoningOnly
	malformed
	troubleKinds
)

// A trouble is why a reply is neither an answer nor a call.
type trouble struct {
	kind    int
	retries int
	what    string // for the user
	advice  string // for the model
}

const finalDemand = "Stop and answer now, without tools: say briefly what is done, what is left, and what is in the way."

// diagnose returns what is wrong with reply, or nil.
func (a *Agent) diagnose(reply chat.Reply) *trouble {
	switch m, limits := reply.Message, a.Limits; {
	case len(m.Calls) > 0:
		return nil
	case reply.Fault != nil && reply.Finish == chat.CutByLength:
		return &trouble{malformed, limits.MalformedRetries, "the model's call was cut off",
			"Your call was cut off, so it was not run. Make it smaller: write a long file in several steps."}
	case reply.Fault != nil:
		return &trouble{malformed, limits.MalformedRetries, fmt.Sprintf("the model's call was malformed (%.200v)", reply.Fault),
			fmt.Sprintf("Your call was not run: %.300v. Send it again, whole, with valid JSON arguments.", reply.Fault)}
	case blank(m.Text) && !blank(m.Reasoning):
		return &trouble{reasoningOnly, limits.ReasoningRetries, "the model only reasoned",
			"You have thought enough. Now call a tool or answer."}
	case blank(m.Text):
		return &trouble{empty, limits.EmptyRetries, "the model's reply was empty",
			"Your reply was empty. Call a tool or answer."}
	case reply.Finish == chat.CutByLength:
		return &trouble{malformed, limits.MalformedRetries, "the answer was cut off by the length limit",
			"Your answer was cut off. Go on from exactly where it stopped, and finish briefly."}
	}
	return nil
}

// nudge asks the model to try again. When the retries are spent, a silent
// model is asked once for a final answer, and then the turn is given up.
func (a *Agent) nudge(t *turn, reply chat.Reply, tr *trouble) error {
	a.keep(reply.Message)
	if reply.Fault == nil && !blank(reply.Message.Text) {
		t.answer += reply.Message.Text
	}
	t.stuck = true
	t.nudges[tr.kind]++
	switch n := t.nudges[tr.kind]; {
	case !t.forced && n <= tr.retries:
		a.notify("%s; trying again (%d of %d)", tr.what, n, tr.retries)
		a.add(note(tr.advice))
	case !t.forced && tr.kind != malformed:
		a.notify("%s; asking for a final answer", tr.what)
		t.forced = true
		a.add(note(finalDemand))
	default:
		return fmt.Errorf("%w: %s", ErrLimit, tr.what)
	}
	return nil
}

// Recover is Run for a model that has lost its way. It demands an account of
// where things stand, with the user's hint if there is one.
func (a *Agent) Recover(ctx context.Context, hint string) (answer string, err error) {
	a.unsaved = nil
	a.add(note(finalDemand))
	if hint != "" {
		a.annotate("The user adds: " + hint)
	}
	return a.loop(ctx, &turn{stuck: true, forced: true})
}
