package agent

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"minion/pkg/chat"
)

func TestHistoryIsSavedAtEveryMessage(t *testing.T) {
	a, f := setup(t, echo("a", "b"), say("done"))
	var saves []string
	a.Save = func() error {
		saves = append(saves, fmt.Sprintf("%d/%d", len(a.Messages), len(f.requests)))
		return nil
	}
	mustRun(t, a, "go", "done")
	if want := []string{"2/0", "3/1", "4/1", "5/1", "6/2"}; !slices.Equal(saves, want) {
		t.Errorf("saved at messages/requests %v, want %v", saves, want)
	}
}

func TestFailedSaveStopsBeforeTheRequest(t *testing.T) {
	a, _ := setup(t)
	full := errors.New("disk full")
	a.Save = func() error { return full }
	if _, err := a.Run(t.Context(), "go"); !errors.Is(err, full) {
		t.Errorf("got %v", err)
	}
}

func TestBadCallsAreAnsweredWithARightOne(t *testing.T) {
	reply := echo("", "", "")
	reply.Message.Calls[0].Name = "teleport"
	reply.Message.Calls[1].Args = `{"txt":"a"}`
	a, _ := setup(t, reply, say("done"))
	mustRun(t, a, "go", "done")
	for i, want := range []string{`echo {"text":"..."}`, `echo {"text":"..."}`, "(no output)"} {
		if got := a.Messages[3+i].Text; !strings.Contains(got, want) {
			t.Errorf("result %d is %q, want %s", i, got, want)
		}
	}
}

func TestHarmlessCallsRunSideBySideAndReportInOrder(t *testing.T) {
	a, f := setup(t, echo("first", "second"), say("done"))
	secondRan := make(chan struct{})
	a.Gate = gate{true, func(_ context.Context, p *chat.Plan) error {
		if p.Title == "first" {
			<-secondRan
		} else {
			close(secondRan)
		}
		return nil
	}}
	mustRun(t, a, "go", "done")
	var got []string
	for _, e := range f.events[2:8] {
		got = append(got, e.Type())
	}
	want := []string{"tool_call", "approval", "tool_result", "tool_call", "approval", "tool_result"}
	if !slices.Equal(got, want) || a.Messages[3].Text != "first" {
		t.Errorf("events %v, first result %q", got, a.Messages[3].Text)
	}
}

func TestStoppedTurnRunsNoMoreCalls(t *testing.T) {
	a, _ := setup(t, echo("a", "b"), say("again"))
	stopped, ran := errors.New("stopped"), 0
	a.Gate = gate{false, func(context.Context, *chat.Plan) error { ran++; return stopped }}
	if _, err := a.Run(t.Context(), "go"); !errors.Is(err, stopped) || ran != 1 {
		t.Fatalf("got %v after %d calls", err, ran)
	}
	mustRun(t, a, "go on", "again")
}

func TestRecovery(t *testing.T) {
	empty, thought := chat.Reply{}, chat.Reply{Message: chat.Message{Reasoning: "hm"}, Finish: chat.Overthought}
	broken := chat.Reply{Fault: errors.New("bad JSON")}
	cut := func(text string) chat.Reply {
		return chat.Reply{Message: chat.Message{Text: text}, Finish: chat.CutByLength}
	}
	for name, test := range map[string]struct {
		script []chat.Reply
		answer string
		forced bool
		err    error
	}{
		"an empty reply is not the end":      {[]chat.Reply{empty, say("ok")}, "ok", false, nil},
		"progress renews the retries":        {[]chat.Reply{empty, empty, empty, echo("a"), empty, say("ok")}, "ok", false, nil},
		"a silent model is made to answer":   {[]chat.Reply{empty, empty, empty, empty, say("ok")}, "ok", true, nil},
		"a mute model is given up on":        {[]chat.Reply{empty, empty, empty, empty, empty}, "", true, ErrLimit},
		"reasoning alone lets the work go":   {[]chat.Reply{thought, echo("a"), say("ok")}, "ok", false, nil},
		"endless reasoning is ended":         {[]chat.Reply{thought, thought, say("ok")}, "ok", true, nil},
		"a forced answer cannot call":        {[]chat.Reply{thought, thought, echo("a")}, "", true, ErrLimit},
		"a malformed call is asked again":    {[]chat.Reply{broken, broken, say("ok")}, "ok", false, nil},
		"malformed calls are bounded":        {[]chat.Reply{broken, broken, broken}, "", false, ErrLimit},
		"a cut answer is continued":          {[]chat.Reply{cut("one "), say("two")}, "one two", false, nil},
		"a cut answer is not called a whole": {[]chat.Reply{cut("a"), cut("b"), cut("c")}, "abc", false, ErrLimit},
	} {
		t.Run(name, func(t *testing.T) {
			a, f := setup(t, test.script...)
			answer, err := a.Run(t.Context(), "go")
			if answer != test.answer || !errors.Is(err, test.err) || len(f.script) > 0 || f.last().NoCalls != test.forced {
				t.Errorf("got %q, %v, with %d replies unused and NoCalls %v", answer, err, len(f.script), f.last().NoCalls)
			}
			if f.requests[0].Unstick || !f.requests[1].Unstick || f.misses() > 0 || f.notices() == "" {
				t.Errorf("the retry must be visible, use the recovery sampler and extend the history")
			}
		})
	}
}

func TestCycleIsWarnedOfThenStopped(t *testing.T) {
	a, f := setup(t)
	f.then = func(chat.Request) (chat.Reply, error) { return echo([]string{"A", "B"}[len(f.requests)%2]), nil }
	if _, err := a.Run(t.Context(), "go"); !errors.Is(err, ErrLimit) || len(f.requests) != 10 {
		t.Fatalf("got %v after %d requests", err, len(f.requests))
	}
	if strings.Contains(whole(f.requests[5]), "same calls") || !strings.Contains(newest(f.requests[6]), "same calls") {
		t.Error("the warning must follow the third round")
	}
}

func TestOnlyNewResultsCountAsProgress(t *testing.T) {
	for format, want := range map[string]error{"%d tests fail": nil, "FAIL pkg 0.0%ds": ErrLimit, "whole output in /tmp/x/%d.log": ErrLimit} {
		a, f := setup(t, append(slices.Repeat([]chat.Reply{echo("test")}, 12), say("ok"))...)
		a.Tools[0] = textTool("echo", func(chat.Input) string { return fmt.Sprintf(format, len(f.requests)) })
		if _, err := a.Run(t.Context(), "go"); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", format, err, want)
		}
	}
}

func TestStepLimit(t *testing.T) {
	a, f := setup(t, echo("a"), echo("b"), echo("c"))
	a.Limits.Steps = 2
	if _, err := a.Run(t.Context(), "go"); !errors.Is(err, ErrLimit) || len(f.requests) != 2 {
		t.Errorf("got %v after %d requests", err, len(f.requests))
	}
}

func TestComplaintSendsTheModelBackToWork(t *testing.T) {
	a, f := setup(t, say("done?"), echo("fix"), say("done"))
	complaints := []string{"tests fail", ""}
	a.Verify = func(context.Context) (complaint string, err error) {
		complaint, complaints = complaints[0], complaints[1:]
		return complaint, nil
	}
	mustRun(t, a, "go", "done")
	if !strings.Contains(newest(f.requests[1]), "tests fail") {
		t.Errorf("the model was told %q", newest(f.requests[1]))
	}
}

func TestEveryRequestExtendsTheLast(t *testing.T) {
	for seed := range uint64(15) {
		r := rand.New(rand.NewPCG(seed, 1))
		a, f := setup(t)
		f.window = 1 << 30
		var interrupt context.CancelFunc
		f.then = func(chat.Request) (chat.Reply, error) {
			half := echo("x")
			half.Fault = errors.New("cut")
			replies := []chat.Reply{
				{}, say("ok"), echo("a"), echo("a"), echo("a", "b", "c"), half, {Fault: half.Fault},
				{Message: chat.Message{Reasoning: "hm"}}, {Message: chat.Message{Text: "part"}, Finish: chat.CutByLength},
			}
			if errs := []error{errors.New("down"), &chat.GarbledError{Err: half.Fault}, context.Canceled}; r.IntN(6) == 0 {
				return say("par"), errs[r.IntN(len(errs))]
			}
			return replies[r.IntN(len(replies))], nil
		}
		a.Gate = gate{false, func(context.Context, *chat.Plan) error {
			if r.IntN(10) == 0 {
				interrupt()
			}
			return nil
		}}
		a.Steer = func() []string { return []string{"steer"}[:r.IntN(8)/7] }
		for range 30 {
			var ctx context.Context
			ctx, interrupt = context.WithCancel(t.Context())
			a.Notes = []string{"undone"}[:r.IntN(2)]
			if r.IntN(8) == 0 && len(a.Messages) > 1 {
				_, _ = a.Recover(ctx, "hint")
			} else {
				_, _ = a.Run(ctx, "go")
			}
			interrupt()
		}
		if f.misses() > 0 || len(f.requests) < 30 {
			t.Errorf("seed %d: %d of %d requests did not extend the last", seed, f.misses(), len(f.requests))
		}
	}
}
