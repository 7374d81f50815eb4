package approve

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"minion/pkg/chat"
	"minion/pkg/config"
	"minion/pkg/undo"
	"minion/pkg/workspace"
)

// A fixture is a gate for ~/project in a scratch home, with a scripted user.
// Its command plans run nothing: they only record their grant.
type fixture struct {
	*Gate
	t         testing.TB
	w         *workspace.Workspace
	answers   []chat.Answer
	questions []chat.Question
	events    []chat.Event
	grants    []chat.Risk
}

var (
	yes    = chat.Answer{Yes: true}
	always = chat.Answer{Yes: true, Always: true}

	errStopped = errors.New("stopped")
)

func newFixture(t testing.TB, level config.Approval, change ...func(*Options)) *fixture {
	home := workspace.Resolve(t.TempDir())
	t.Setenv("HOME", home)
	f := &fixture{t: t, w: &workspace.Workspace{Dir: home + "/project", Root: home + "/project", Home: home}}
	f.write("main.go", "package main\n")
	o := Options{Workspace: f.w, Level: level, Sandboxed: true, Private: []string{home + "/.minion", home + "/.env", ""}, Ask: f.ask}
	o.Undo = undo.Open(home+"/.minion/undo", f.w, "s")
	o.Undo.Begin("turn")
	for _, c := range change {
		c(&o)
	}
	f.Gate = New(o)
	return f
}

func nobody(o *Options)    { o.Ask = nil }
func noSandbox(o *Options) { o.Sandboxed = false }

func allow(rules ...string) func(*Options) {
	return func(o *Options) { o.Permissions.Allow = rules }
}

// ask gives the next answer. With none left, it stops the turn.
func (f *fixture) ask(_ context.Context, q chat.Question) (chat.Answer, error) {
	f.questions = append(f.questions, q)
	if len(f.answers) == 0 {
		return chat.Answer{}, errStopped
	}
	answer := f.answers[0]
	f.answers = f.answers[1:]
	return answer, nil
}

func (f *fixture) write(name, text string) {
	f.t.Helper()
	path := f.w.Path(name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
		f.t.Fatal(err)
	}
}

// doing gives p a Run that records its grant and then calls do.
func (f *fixture) doing(p chat.Plan, do func(chat.Grant) chat.Result) *chat.Plan {
	p.Run = func(_ context.Context, g chat.Grant) (chat.Result, error) {
		f.grants = append(f.grants, g.Risk)
		return do(g), nil
	}
	return &p
}

func done(chat.Grant) chat.Result { return chat.Result{Text: "done"} }

func (f *fixture) command(command string) *chat.Plan {
	return f.doing(chat.Plan{Command: command}, done)
}

func (f *fixture) read(name string) *chat.Plan {
	return f.doing(chat.Plan{Reads: []string{f.w.Path(name)}}, done)
}

func (f *fixture) edit(name, text string) *chat.Plan {
	old, _ := os.ReadFile(f.w.Path(name))
	p := chat.Plan{Writes: []string{f.w.Path(name)}, Diff: workspace.Diff(name, old, []byte(text))}
	return f.doing(p, func(g chat.Grant) chat.Result { f.write(name, text); return done(g) })
}

// run takes p through the gate, and keeps only what that one run records.
func (f *fixture) run(p *chat.Plan, answers ...chat.Answer) (chat.Result, error) {
	f.answers, f.questions, f.events, f.grants = answers, nil, nil, nil
	return f.Run(context.Background(), "c1", p, f.emit)
}

func (f *fixture) emit(e chat.Event) { f.events = append(f.events, e) }

func (f *fixture) result(p *chat.Plan, answers ...chat.Answer) chat.Result {
	f.t.Helper()
	res, err := f.run(p, answers...)
	if err != nil {
		f.t.Fatalf("an unexpected question: %+v", f.questions)
	}
	return res
}

// expect checks whether each plan asks before it runs.
func (f *fixture) expect(asks bool, plans ...*chat.Plan) {
	f.t.Helper()
	for _, p := range plans {
		_, err := f.run(p)
		if asked := err != nil; asked != asks || asked == (len(f.grants) == 1) {
			f.t.Errorf("at %v, %s%v%v: questions %+v, runs %v", f.Level(), p.Command, p.Reads, p.Writes, f.questions, f.grants)
		}
	}
}

func eventsOf[E chat.Event](f *fixture) []E {
	var found []E
	for _, event := range f.events {
		if e, ok := event.(E); ok {
			found = append(found, e)
		}
	}
	return found
}

func TestTheLevelIsTheHighestRiskThatRunsUnasked(t *testing.T) {
	f := newFixture(t, config.ApproveAll)
	from := [][]*chat.Plan{
		config.ApproveAll:    {f.read("main.go"), f.read("."), f.doing(chat.Plan{}, done)},
		config.ApproveLow:    {f.command("git status"), f.command("# nothing")},
		config.ApproveMedium: {f.command("make"), f.edit("a.go", "a"), f.read("../x")},
		config.ApproveHigh:   {f.command("git checkout ."), f.edit("../x", "x"), f.read(".env"), f.doing(chat.Plan{Remote: []string{"mcp", "docs", "find"}}, done)},
		config.Yolo:          nil,
	}
	for level := range from {
		f.SetLevel(config.Approval(level))
		for least, plans := range from {
			f.expect(level < least, plans...)
		}
	}
}

func TestACommandIsGrantedItsRiskAndYoloHasNoSandbox(t *testing.T) {
	f := newFixture(t, config.ApproveHigh)
	for _, level := range []config.Approval{config.ApproveHigh, config.Yolo} {
		f.SetLevel(level)
		for command, risk := range map[string]chat.Risk{"ls": chat.Low, "make": chat.Medium, "git push": chat.High} {
			f.result(f.command(command))
			want := risk
			if level == config.Yolo {
				want = chat.High
			}
			if a := eventsOf[chat.Approval](f); f.grants[0] != want || len(a) != 1 || a[0].Risk != risk || a[0].Decision != chat.Auto || a[0].ID != "c1" {
				t.Errorf("at %v, %s: granted %v, with %+v", level, command, f.grants, a)
			}
		}
	}
}

func TestTheQuestionShowsTheChangeAndTheAnswerDecides(t *testing.T) {
	f := newFixture(t, config.ApproveLow)
	p := f.edit("main.go", "package app\n")
	res := f.result(p, chat.Answer{Reason: "keep the name"})
	want := chat.Question{Action: "change main.go", Diff: p.Diff, Risk: chat.Medium, Reason: "writes main.go", Rule: "all medium edits in the project"}
	if f.questions[0] != want {
		t.Errorf("the question is %+v", f.questions[0])
	}
	if a := eventsOf[chat.Approval](f)[0]; f.grants != nil || !res.Failed || res.Text != "denied by the user: keep the name" || a.Decision != chat.Denied || f.TakeUnasked() {
		t.Errorf("after a no: %+v, %+v", res, a)
	}
	if res, err := f.run(p); !errors.Is(err, errStopped) || !res.Failed || res.Text == "" || f.grants != nil {
		t.Errorf("after Esc: %+v, %v", res, err)
	}
	res = f.result(p, yes)
	if a := eventsOf[chat.Approval](f)[0]; res.Text != "done" || a.Decision != chat.Approved || !a.Asked || a.Diff != p.Diff {
		t.Errorf("after a yes: %+v, %+v", res, a)
	}
	f.expect(true, f.edit("main.go", "again"))
}

func TestWithNobodyToAskTheModelIsToldWhy(t *testing.T) {
	f := newFixture(t, config.ApproveMedium, nobody)
	res := f.result(f.command("git reset --hard"))
	if f.grants != nil || !res.Failed || !strings.Contains(res.Text, "git reset discards work") {
		t.Errorf("the result is %+v", res)
	}
	if !f.TakeUnasked() || f.TakeUnasked() {
		t.Error("the denial must be taken exactly once")
	}
}

func TestAlwaysGrantsTheRuleShownUntilItIsForgotten(t *testing.T) {
	f := newFixture(t, config.ApproveLow)
	for rule, p := range map[string]*chat.Plan{
		"go vet ..., git checkout ...":    f.command("go vet && git checkout -b x | tail"),
		"git push origin x":               f.command("git push origin x"),
		"all medium edits in the project": f.edit("a.go", "a"),
		"reading under ~/lib":             f.read("../lib/a.go"),
		"mcp docs find":                   f.doing(chat.Plan{Remote: []string{"mcp", "docs", "find"}}, done),
	} {
		if f.result(p, always); f.questions[0].Rule != rule {
			t.Errorf("the rule is %q, want %q", f.questions[0].Rule, rule)
		}
		f.expect(false, p)
	}
	f.expect(false, f.command("go vet ./x"), f.edit("b/c.go", "c"), f.read("../lib/b/c.go"))
	f.expect(true,
		f.command("go vet; rm a.go"), f.command("git checkout ."), f.command("git push origin x -f"), f.command("echo x > a.go"),
		f.command("go vet && git push origin x"), // go vet was allowed in the sandbox only
		f.edit(".env", "A=1"), f.edit(".git/config", "x"), f.edit("../x", "x"), f.read("../other"), f.read("../lib/.env"),
		f.doing(chat.Plan{Remote: []string{"mcp", "docs", "delete"}}, done),
	)
	f.Gate = New(f.o) // the next session
	f.expect(true, f.command("go vet"), f.edit("d.go", "d"), f.read("../lib/a.go"))
}

func TestOnlyThePartsThatNoRuleAllowsAreAskedAbout(t *testing.T) {
	f := newFixture(t, config.ApproveAll, allow("git", "grep", "go test", "mcp docs"))
	f.expect(false, f.command("git diff --stat | grep md"), f.command("go test && git push"), f.doing(chat.Plan{Remote: []string{"mcp", "docs", "find"}}, done))
	f.expect(true, f.command("git log | head"), f.command("git checkout ."), f.command("go test && rm main.go"))
	if q := f.questions[0]; q.Reason != "deletes main.go" || q.Rule != "rm ..." || q.Command != "go test && rm main.go" {
		t.Errorf("the question is %+v", q)
	}
}

func TestAnAllowedHighPartTakesNoOtherCodeOutOfTheSandbox(t *testing.T) {
	f := newFixture(t, config.ApproveMedium, allow("git push"))
	f.expect(false, f.command("git commit -am x && git push"))
	f.expect(true, f.command("./script && git push"))
	if q := f.questions[0]; !strings.HasPrefix(q.Reason, "runs ./script, with no sandbox") {
		t.Errorf("the reason is %q", q.Reason)
	}
}

func TestDenyHoldsAtEveryLevelAndBeatsAllow(t *testing.T) {
	f := newFixture(t, config.ApproveAll, allow("git", "mcp"), func(o *Options) { o.Permissions.Deny = []string{"git log", "mcp docs"} })
	for level := config.ApproveAll; level <= config.Yolo; level++ {
		f.SetLevel(level)
		for _, p := range []*chat.Plan{f.command("ls; git log -3"), f.command("$X log"), f.doing(chat.Plan{Remote: []string{"mcp", "docs", "find"}}, done)} {
			if res := f.result(p); f.grants != nil || !strings.Contains(res.Text, "settings forbid") || f.Harmless(p) || f.TakeUnasked() {
				t.Errorf("at %v, %s%v gave %+v", level, p.Command, p.Remote, res)
			}
		}
	}
}

func TestWithNoSandboxOpaqueCommandsAreHigh(t *testing.T) {
	f := newFixture(t, config.ApproveMedium, noSandbox, allow("go test"))
	f.expect(false, f.command("ls"), f.command("rm main.go"), f.command("git commit -am x"), f.command("go test ./..."), f.read("~"))
	f.expect(true, f.command("grep -r key ~"), f.command("make"))
	if q := f.questions[0]; q.Risk != chat.High || q.Reason != "make runs code, with no sandbox" {
		t.Errorf("the question is %+v", q)
	}
	f.result(f.command("make lint"), always)
	f.expect(false, f.command("make lint -j2"))
}

func TestAnEarlierJobIsStoppedUnaskedAtMedium(t *testing.T) {
	f := newFixture(t, config.ApproveMedium, func(o *Options) { o.IsJob = func(pid int) bool { return pid == 4242 } })
	f.expect(true, f.command("kill 4243"), f.command("kill 4242; ./server"))
	f.expect(false, f.command("kill -- -4242; sleep 1"))
	if f.grants[0] != chat.High {
		t.Error("no signal can leave the sandbox, so it must run outside")
	}
}

func TestHarmlessPlansAreLowAndUnasked(t *testing.T) {
	f := newFixture(t, config.Yolo)
	got := []bool{f.Harmless(f.read("main.go")), f.Harmless(f.command("ls")), f.Harmless(f.command("make")), f.Harmless(f.edit("a", "a"))}
	f.SetLevel(config.ApproveAll)
	got = append(got, f.Harmless(f.read("main.go")), f.Harmless(f.command("ls")))
	if want := []bool{true, true, false, false, true, false}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestABlockedCommandIsOfferedOneRunOutside(t *testing.T) {
	f := newFixture(t, config.ApproveMedium)
	p := f.doing(chat.Plan{Command: "make install"}, func(chat.Grant) chat.Result {
		return chat.Result{Text: "cp: /opt/x: Permission denied", Failed: true, Blocked: true}
	})
	f.result(p, always, yes)
	if q := f.questions; !slices.Equal(f.grants, []chat.Risk{chat.Medium, chat.High}) || len(q) != 1 || q[0].Rule != "" || !strings.Contains(q[0].Reason, "/opt/x") {
		t.Errorf("after a yes: runs %v, questions %+v", f.grants, q)
	}
	if res := f.result(p, chat.Answer{Reason: "use ./bin"}); len(f.grants) != 1 || !strings.Contains(res.Text, "/opt/x") || !strings.Contains(res.Text, "use ./bin") {
		t.Errorf("after a no: runs %v, %+v", f.grants, res)
	}
	f.SetLevel(config.ApproveHigh)
	if f.result(p); len(f.grants) != 1 {
		t.Errorf("at high: runs %v", f.grants)
	}
	f.Gate = New(Options{Workspace: f.w, Level: config.ApproveMedium, Sandboxed: true})
	if f.result(p); len(f.grants) != 1 || f.TakeUnasked() {
		t.Errorf("with nobody to ask: runs %v", f.grants)
	}
}

func TestCheckRunsUnaskedAsAMediumCommand(t *testing.T) {
	f := newFixture(t, config.ApproveAll, nobody, func(o *Options) { o.Secrets = []string{"sk-12345678"} })
	res := f.Check(context.Background(), f.doing(chat.Plan{Command: "sudo make"}, func(chat.Grant) chat.Result {
		f.write("out.txt", "x")
		return chat.Result{Text: "sk-12345678"}
	}), f.emit)
	if !slices.Equal(f.grants, []chat.Risk{chat.Medium}) || strings.Contains(res.Text, "sk-") || len(f.o.Undo.Changed()) != 1 {
		t.Errorf("runs %v, %+v, changed %v", f.grants, res, f.o.Undo.Changed())
	}
}

// A rater is a model that always gives the same reply, or fails if that is "".
type rater struct {
	reply    string
	requests int
}

func (r *rater) Window() int { return 0 }

func (r *rater) Complete(context.Context, chat.Request, func(chat.Event)) (chat.Reply, error) {
	if r.requests++; r.reply == "" {
		return chat.Reply{}, errors.New("down")
	}
	return chat.Reply{Message: chat.Message{Text: r.reply}}, nil
}

func TestTheModelCanOnlyRaiseAVerdict(t *testing.T) {
	for reply, raises := range map[string]bool{
		`{"risk":"high","reason":"wipes a disk"}`:                                true,
		"Not low {really}.\n```json\n{\"level\": \"HIGH\"}\n```":                 true,
		`<think>{"risk":"low"}? No.</think>{"risk":"high","reason":"it is bad"}`: true,
		`{"risk":"low"}`:     false,
		"high hopes { and }": false,
		"":                   false,
	} {
		model := &rater{reply: reply}
		f := newFixture(t, config.ApproveMedium, func(o *Options) { o.Classifier, o.Permissions.Classifier = model, "model" })
		f.expect(false, f.command("make"), f.command("ls"))
		if model.requests != 0 {
			t.Error("the model was asked about a known program")
		}
		f.expect(raises, f.command("frobnicate"))
		if f.result(f.command("frobnicate"), yes); f.grants[0] != chat.Medium {
			t.Errorf("%q took the command out of its sandbox", reply)
		}
		if raises && model.requests != 1 {
			t.Errorf("the model was asked %d times about one command", model.requests)
		}
		f.SetLevel(config.ApproveLow)
		f.expect(true, f.command("frobnicate"))
	}
}

func TestTheModelIsNotAskedByDefault(t *testing.T) {
	model := &rater{reply: `{"risk":"high"}`}
	f := newFixture(t, config.ApproveMedium, func(o *Options) { o.Classifier = model })
	if f.expect(false, f.command("frobnicate")); model.requests != 0 {
		t.Error("the model was asked")
	}
}
