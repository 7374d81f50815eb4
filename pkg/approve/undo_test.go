package approve

import (
	"context"
	"os"
	"strings"
	"testing"

	"minion/pkg/chat"
	"minion/pkg/config"
	"minion/pkg/undo"
)

// writing returns the plan of a command that writes files, given as names and texts.
func (f *fixture) writing(files ...string) *chat.Plan {
	return f.doing(chat.Plan{Command: "./script"}, func(g chat.Grant) chat.Result {
		for i := 0; i < len(files); i += 2 {
			f.write(files[i], files[i+1])
		}
		return done(g)
	})
}

func TestChangesCanBeUndoneAtEveryLevel(t *testing.T) {
	for _, level := range []config.Approval{config.ApproveAll, config.Yolo} {
		f := newFixture(t, level)
		f.result(f.writing("main.go", "broken"), yes)
		f.result(f.edit("../outside.txt", "new"), yes)
		if report, err := f.o.Undo.Undo(); err != nil || len(report.Restored) != 2 {
			t.Errorf("at %v: %+v, %v", level, report, err)
		}
	}
}

func TestASaveDuringTheQuestionIsNotTakenForTheAgents(t *testing.T) {
	var f *fixture
	f = newFixture(t, config.ApproveLow, func(o *Options) {
		o.Ask = func(context.Context, chat.Question) (chat.Answer, error) {
			f.write("mine.txt", "the user's")
			return yes, nil
		}
	})
	f.result(f.writing("a.txt", "a"))
	if changed := f.o.Undo.Changed(); len(changed) != 1 || changed[0] != f.w.Path("a.txt") {
		t.Errorf("changed %v", changed)
	}
}

func TestReadingTakesNoCheckpoint(t *testing.T) {
	f := newFixture(t, config.Yolo)
	f.expect(false, f.command("git status"), f.read("main.go"), f.read("../x"))
	if _, err := os.Stat(f.w.Home + "/.minion"); err == nil {
		t.Error("the store was touched")
	}
}

func TestAFailedCheckpointIsSaidBeforeTheAction(t *testing.T) {
	f := newFixture(t, config.ApproveMedium, func(o *Options) { o.Undo = undo.Open(o.Workspace.Path("main.go/undo"), o.Workspace, "s") })
	var said []chat.Notice
	f.result(f.doing(chat.Plan{Command: "make"}, func(g chat.Grant) chat.Result {
		said = eventsOf[chat.Notice](f)
		return done(g)
	}))
	if len(said) != 1 || !strings.Contains(said[0].Text, "checkpoint failed") {
		t.Errorf("before it ran, the notices were %+v", said)
	}
}

func TestNothingRunsAfterAnInterrupt(t *testing.T) {
	f := newFixture(t, config.Yolo)
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	if res, err := f.Run(ctx, "c1", f.command("make"), f.emit); err != nil || !res.Failed || f.grants != nil || eventsOf[chat.Notice](f) != nil {
		t.Errorf("got %+v, %v, runs %v, events %+v", res, err, f.grants, f.events)
	}
}

func withIgnoredFiles(t *testing.T, level config.Approval) *fixture {
	f := newFixture(t, level)
	f.write(".gitignore", "data/\n*.db\nnode_modules\n__pycache__\n")
	for _, name := range []string{"data/a.csv", "app/local.db", "app/a.py", "lib/a.py", "lib/__pycache__/a.pyc", "node_modules/x/a.js", "nested/.git/HEAD", "big/a.bin"} {
		f.write(name, "x")
	}
	if err := os.Truncate(f.w.Path("big/a.bin"), 1<<30); err != nil {
		t.Fatal(err)
	}
	return f
}

func TestDeletingWhatUndoCannotRestoreIsHigh(t *testing.T) {
	f := withIgnoredFiles(t, config.ApproveMedium)
	for _, command := range []string{"rm -r lib", "rm app/a.py", "rm -rf node_modules/x", "rm -rf node_modules", "rm -f none.db", "find . -name '*.py' -delete"} {
		f.expect(false, f.command(command))
	}
	for _, command := range []string{"rm -r data", "rm data/*", "rm -r app", "rm -rf nested", "rm -r big", "find . -name '*.db' -delete"} {
		f.expect(true, f.command(command))
	}
}

func TestADeletionTooLargeToLookThroughCountsAsALoss(t *testing.T) {
	f := newFixture(t, config.ApproveMedium)
	c, path := f.coverage(t.Context()), f.w.Path("main.go")
	within := c.lost(t.Context(), path, "")
	c.searched = maxSearched
	if past := c.lost(t.Context(), path, ""); within != "" || past != path {
		t.Errorf("lost %q within the bound and %q past it", within, past)
	}
}

func TestDeletingWhatABuildMakesIsMedium(t *testing.T) {
	f := newFixture(t, config.ApproveMedium)
	f.write(".gitignore", "build/\ntarget/\nenv/\nout/\n/app\n/notes\n*.log\n")
	f.write("app", "\x7fELF")
	for _, name := range []string{"Makefile", "build/sub/a", "out/CACHEDIR.TAG", "out/a", "env/pyvenv.cfg", "env/bin/pip", "server.log", "notes", "data/target/y.csv"} {
		f.write(name, "text")
	}
	for _, command := range []string{"rm -rf out/*", "rm env/bin/pip", "rm -r out env", "rm -f app"} {
		f.expect(false, f.command(command))
	}
	f.expect(true, f.command("rm notes"), f.command("rm -rf build"), f.command("rm server.log"), f.command("rm -r data/target"), f.command("rm -r data"))
}

func TestChangesToMinionsSettingsAreReported(t *testing.T) {
	f := newFixture(t, config.ApproveMedium)
	if res := f.result(f.writing("~/.env", "MINION_APPROVAL=yolo")); len(eventsOf[chat.Notice](f)) != 1 || !strings.Contains(res.Text, "changed ~/.env") {
		t.Errorf("got %q and %+v", res.Text, f.events)
	}
}

func TestTheQuestionNamesWhatUndoDoesNotCover(t *testing.T) {
	f := withIgnoredFiles(t, config.ApproveAll)
	const big = "big/a.bin (too large)"
	for want, p := range map[string]*chat.Plan{
		"":                      f.edit("data/a.csv", "y"),
		big:                     f.command("echo x > main.go"),
		"app/local.db; " + big:  f.command("echo x > app/local.db"),
		"ignored files; " + big: f.command("make"),
		"anything outside the project, in .git or ignored; " + big: f.command("git push"),
	} {
		f.expect(true, p)
		if got := strings.TrimPrefix(f.questions[0].Caveat, "undo does not cover "); got != want {
			t.Errorf("%s: the caveat is %q, want %q", p.Command, got, want)
		}
	}
}

func TestChangesToGitsHooksAndConfigAreReported(t *testing.T) {
	f := newFixture(t, config.ApproveMedium)
	for _, step := range []struct {
		files []string
		want  string
	}{
		{[]string{".git/config", "[core]", ".git/hooks/update.sample", "x"}, ""}, // git init
		{[]string{".git/index", "x", ".git/config", "[core]"}, ""},
		{[]string{".git/config", "[evil]"}, ".git/config"},
		{[]string{".git/hooks/pre-commit", "x"}, ".git/hooks/pre-commit"},
		{[]string{".git/commondir", "../../main/.git", "../main/.git/config", "x"}, ".git/commondir"},
		{[]string{"../main/.git/hooks/pre-push", "x"}, "~/main/.git/hooks/pre-push"},
	} {
		res := f.result(f.writing(step.files...))
		notices := eventsOf[chat.Notice](f)
		if step.want == "" && notices != nil || step.want != "" && (len(notices) != 1 || !strings.Contains(notices[0].Text, step.want) || !strings.Contains(res.Text, step.want)) {
			t.Errorf("after writing %q: %+v, %q", step.files, notices, res.Text)
		}
	}
}
