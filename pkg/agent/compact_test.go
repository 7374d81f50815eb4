package agent

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"minion/pkg/chat"
)

const goodSummary = "The parser is fixed in parse.go; the lexer's tests are left."

// longTask makes f work for the given steps, and give summary when asked for one.
func longTask(f *fake, steps int, summary chat.Reply, step func(n int) chat.Reply) (summaries *int) {
	n := 0
	summaries = new(int)
	f.then = func(req chat.Request) (chat.Reply, error) {
		if req.NoCalls {
			*summaries++
			return summary, nil
		}
		if n++; n > steps {
			return say("done"), nil
		}
		return step(n), nil
	}
	return summaries
}

// talk returns a step that is mostly the model's own words, which no stub can shorten.
func talk(n int) chat.Reply {
	reply := echo(fmt.Sprint(n))
	reply.Message.Text = words(200)
	return reply
}

func TestOldResultsAreDroppedWithoutAModelCall(t *testing.T) {
	a, f := setup(t)
	summaries := longTask(f, 20, say(goodSummary), fill)
	mustRun(t, a, "go", "done")
	if *summaries > 0 || f.overflows > 0 || f.misses() == 0 || f.misses() > 5 {
		t.Errorf("%d summaries, %d overflows, %d cache misses", *summaries, f.overflows, f.misses())
	}
	if m := a.Messages[3]; m.Text != stub || m.Views != nil {
		t.Errorf("the first result is %+v", m)
	}
}

func TestSummaryExtendsTheConversationAndKeepsRequests(t *testing.T) {
	a, f := setup(t, say("hi"))
	f.window = 4096
	a.Changed = func() []string { return []string{"parse.go"} }
	mustRun(t, a, "the first request", "hi")
	summaries := longTask(f, 60, say(goodSummary), talk)
	mustRun(t, a, "the newest request", "done")
	for i, req := range f.requests {
		if req.NoCalls && !extends(req, f.requests[i-1]) {
			t.Errorf("the summary request %d misses the cache", i)
		}
	}
	for _, want := range []string{"the first request\n", "the newest request\n", goodSummary, "Files changed: parse.go"} {
		if n := strings.Count(whole(f.last()), want); n != 1 {
			t.Errorf("the last request has %q %d times", want, n)
		}
	}
	if *summaries < 2 || f.misses() != *summaries {
		t.Errorf("%d summaries, %d cache misses", *summaries, f.misses())
	}
}

func TestUselessSummaryReplacesNothing(t *testing.T) {
	cut := say("Here are my notes on the work so far. First,")
	cut.Finish = chat.CutByLength
	for _, summary := range []chat.Reply{{}, say("OK."), say(strings.Repeat("the file ", 60)), echo("a"), cut} {
		a, f := setup(t)
		f.window = 4096
		longTask(f, 40, summary, talk)
		mustRun(t, a, "go", "done")
		if text := whole(f.last()); !strings.Contains(text, `- echo {"text":`) || f.overflows > 0 {
			t.Errorf("after %+v, the steps are not listed:\n%s", summary, text)
		}
		before := slices.Clone(a.Messages)
		if err := a.Compact(t.Context()); err == nil || !reflect.DeepEqual(a.Messages, before) {
			t.Errorf("after %+v, Compact = %v", summary, err)
		}
		if err := a.Prune(); err != nil || len(a.Messages) >= len(before) {
			t.Errorf("Prune = %v, leaving %d messages", err, len(a.Messages))
		}
	}
}

func TestShortHistoryIsNotCompacted(t *testing.T) {
	a, _ := setup(t, say("hi"))
	if err := a.Prune(); !errors.Is(err, ErrNothingToCompact) {
		t.Errorf("with no prompt: %v", err)
	}
	mustRun(t, a, "hey", "hi")
	if err := a.Compact(t.Context()); !errors.Is(err, ErrNothingToCompact) {
		t.Errorf("after one exchange: %v", err)
	}
}

func TestRandomTasksFitAnyWindow(t *testing.T) {
	for seed := range uint64(24) {
		r := rand.New(rand.NewPCG(seed, 2))
		a, f := setup(t)
		f.window, f.scale, f.hidden = []int{3072, 4096, 8192}[seed%3], 1+int(seed/3%2)*2, seed/6%4 == 3
		longTask(f, 80, []chat.Reply{say(goodSummary), {}}[seed/6%2], func(n int) chat.Reply {
			switch reply := fill(n); r.IntN(4) {
			case 0:
				return talk(n)
			case 1:
				reply.Message.Calls = slices.Repeat(reply.Message.Calls, 1+r.IntN(5))
				return reply
			case 2:
				return echo(fmt.Sprint(n, words(r.IntN(f.window/8))))
			default:
				return reply
			}
		})
		mustRun(t, a, "the task", "done")
		if !f.hidden && f.scale == 1 && f.overflows > 0 {
			t.Errorf("seed %d: %d overflows", seed, f.overflows)
		}
		if f.last().Messages[1].Text != "the task" {
			t.Errorf("seed %d: the task is lost", seed)
		}
	}
}

func TestOverflowCompactsEvenWithAutocompressOff(t *testing.T) {
	a, f := setup(t)
	f.window, a.Limits.CompactPercent = 4096, 0
	longTask(f, 30, say(goodSummary), talk)
	mustRun(t, a, "go", "done")
	if f.overflows == 0 {
		t.Error("it compacted before the server refused")
	}
}

func TestOverflowBoundsAnUnknownWindow(t *testing.T) {
	a, f := setup(t)
	f.window, f.hidden = 4096, true
	longTask(f, 120, say(goodSummary), talk)
	mustRun(t, a, "go", "done")
	if f.overflows > 2 || !strings.Contains(whole(f.last()), goodSummary) {
		t.Errorf("%d overflows:\n%s", f.overflows, f.notices())
	}
}

func TestServerThatFailsAtTheSummaryCostsNoHistory(t *testing.T) {
	errDown := errors.New("down")
	for _, staysDown := range []bool{true, false} {
		a, f := setup(t)
		f.window = 4096
		longTask(f, 40, chat.Reply{}, talk)
		work, down := f.then, false
		f.then = func(req chat.Request) (chat.Reply, error) {
			if down = req.NoCalls || down && staysDown; down {
				return chat.Reply{}, errDown
			}
			return work(req)
		}
		answer, err := a.Run(t.Context(), "go")
		if staysDown && (!errors.Is(err, errDown) || strings.Contains(f.notices(), "compacted")) {
			t.Errorf("got %v after:\n%s", err, f.notices())
		}
		if !staysDown && (answer != "done" || f.overflows > 0) {
			t.Errorf("with only summaries failing: %v, and %d overflows", err, f.overflows)
		}
	}
}

func TestUnreadResultOutlivesLongReasoning(t *testing.T) {
	result := words(100)
	step := echo(result)
	step.Message.Reasoning = words(3600)
	a, f := setup(t, step, say("done"))
	f.window = 4096
	mustRun(t, a, "go", "done")
	if newest(f.last()) != result || f.overflows > 0 {
		t.Errorf("after %d overflows the model was sent %q", f.overflows, newest(f.last()))
	}
}

func TestStepsBeforeAHugeCallAreStillSummarized(t *testing.T) {
	a, f := setup(t, talk(1), talk(2), echo(words(4000)), say(goodSummary), say("done"))
	f.window = 4096
	mustRun(t, a, "go", "done")
	if text := whole(f.last()); !strings.Contains(text, goodSummary+"\nAfter that:\n- echo") {
		t.Errorf("the model was sent:\n%s", text)
	}
}

func TestKeptRequestsDoNotLookUnanswered(t *testing.T) {
	a, _ := setup(t, say("gone"), say("built"), say("hi"), say("hi"))
	for _, prompt := range []string{"delete the logs", "build it", "hey", "hey again"} {
		if _, err := a.Run(t.Context(), prompt); err != nil {
			t.Fatal(err)
		}
		_ = a.Prune() // the first has nothing to compact
	}
	for i, m := range a.Messages {
		if m.IsRequest() && a.Messages[i+1].Role != chat.RoleAssistant || m.Text != folded && strings.Contains(m.Text, folded) {
			t.Errorf("message %d of %+v", i, a.Messages)
		}
	}
}

func TestOddCountsAreNotBelieved(t *testing.T) {
	for _, counted := range []int{0, -1, 3, 1e9} {
		a, _ := setup(t)
		history := append(a.Messages, chat.Message{Role: chat.RoleUser, Text: words(1000)})
		a.Load(history, 0)
		want := a.Size()
		if a.meter.correct(a.Specs, history, counted); a.Size() != want {
			t.Errorf("a count of %d made the size %d, want %d", counted, a.Size(), want)
		}
	}
}

func TestSystemPromptForALargerWindowIsShortened(t *testing.T) {
	for _, hidden := range []bool{false, true} {
		a, f := setup(t, say("ok"))
		f.window, f.hidden, a.Messages[0].Text = 4096, hidden, "the rules\n"+words(6000)
		mustRun(t, a, "go", "ok")
		if text := whole(f.last()); !strings.HasPrefix(text, "the rules") || !strings.Contains(text, "[cut: ") || newest(f.last()) != "go" {
			t.Errorf("sent %q", text)
		}
	}
}

func TestHopelessOverflowIsAnError(t *testing.T) {
	a, f := setup(t)
	f.window, a.Specs[0].Description = 512, words(1000)
	if _, err := a.Run(t.Context(), "go"); !errors.As(err, new(*chat.OverflowError)) || f.overflows > 2 {
		t.Errorf("got %v after %d tries", err, f.overflows)
	}
}

func TestPromptTooLongForTheWindowIsStashed(t *testing.T) {
	for _, hidden := range []bool{false, true} {
		a, f := setup(t, say("ok"))
		f.window, f.hidden = 4096, hidden
		prompt := "the start\n" + words(9000) + "the end"
		var stashed []string
		a.Stash = func(text string) (string, error) { stashed = append(stashed, text); return "/tmp/whole.txt", nil }
		mustRun(t, a, prompt, "ok")
		sent := newest(f.last())
		if !strings.HasPrefix(sent, "the start") || !strings.HasSuffix(sent, "the end") || !strings.Contains(sent, "/tmp/whole.txt") || stashed[0] != prompt {
			t.Errorf("sent %q", sent)
		}
	}
}

func TestSizeFollowsTheServersCount(t *testing.T) {
	a, f := setup(t, fill(1), say("ok"))
	f.scale = 3
	mustRun(t, a, words(1000), "ok")
	want := 3 * (estimate(a.Messages) + estimateSpecs(a.Specs))
	shares := 0
	for _, s := range a.Shares() {
		shares += s.Tokens
	}
	if got := a.Size(); got < want-10 || got > want+10 || shares > got || shares < got-10 {
		t.Errorf("Size = %d in shares of %d, want %d", got, shares, want)
	}
	if result := 3 * chat.Tokens(a.Messages[3].Text); result > f.window/5 {
		t.Errorf("the result took %d of the server's tokens", result)
	}
}
