//go:build bench

package tests

import (
	"cmp"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"minion/tests/mock"
)

// A workload is one use of a feature.
type workload struct {
	task    string       // by default "go"
	replies []mock.Reply // those before the final answer
	window  int          // by default, room for everything
	resume  bool         // the replies make a session first, and the run goes on with it
	then    string       // a slash command after the task
}

// scaledFeatures make their input at size n, which is 1 or 10.
var scaledFeatures = []struct {
	name string
	make func(u *user, n int) workload
}{
	{"outline of a 0.3 MB file", onFile("read_file", `{"path":"big.go"}`)},
	{"one symbol of it", onFile("read_file", `{"path":"big.go","symbol":"f4999"}`)},
	{"edit in it", onFile("edit_file", `{"path":"big.go","old":"func f4999(","new":"func g("}`)},
	{"write 0.1 MB", func(_ *user, n int) workload {
		return calling("write_file", mock.Args("path", "new.go", "content", goFunctions(1700*n)))
	}},
	{"list 500 files", onTree("list_dir", `{"path":"."}`, "")},
	{"search 500 files", onTree("search", `{"pattern":"func f1\\("}`, "")},
	{"checkpoint 500 files", onTree("run_bash", `{"command":"touch new"}`, "")},
	{"delete 500 files and undo", onTree("run_bash", `{"command":"rm *.go"}`, "/undo")},
	{"200,000 lines of output", func(_ *user, n int) workload {
		return calling("run_bash", fmt.Sprintf(`{"command":"seq %d"}`, 200_000*n))
	}},
	{"a 30 KB prompt", func(_ *user, n int) workload { return workload{task: goFunctions(500 * n)} }},
	{"18 steps", func(u *user, n int) workload { return workload{replies: reads(u, 18*n)} }},
	{"18 steps in an 8K window", func(u *user, n int) workload { return workload{replies: reads(u, 18*n), window: 8192} }},
	{"resume 18 steps", func(u *user, n int) workload { return workload{replies: reads(u, 18*n), resume: true} }},
	{"3 KB of text, a byte at a time", func(_ *user, n int) workload {
		return bytewise(mock.Reply{Text: goFunctions(50 * n)}.And("list_dir", "{}"))
	}},
	{"3 KB of reasoning, likewise", func(_ *user, n int) workload {
		return bytewise(mock.Reply{Reasoning: goFunctions(50 * n)}.And("list_dir", "{}"))
	}},
	{"a 3 KB call, likewise", func(_ *user, n int) workload {
		return bytewise(mock.Call("write_file", mock.Args("path", "new.go", "content", goFunctions(50*n))))
	}},
}

// goFunctions returns a Go file of about 60 bytes a function.
func goFunctions(n int) string {
	var b strings.Builder
	b.WriteString("package p\n")
	for i := range n {
		fmt.Fprintf(&b, "\nfunc f%d(first, second int) int {\n\treturn first + %d\n}\n", i, i)
	}
	return b.String()
}

func calling(tool, args string) workload {
	return workload{replies: []mock.Reply{mock.Call(tool, args)}}
}

func bytewise(reply mock.Reply) workload {
	reply.Chunk = 1
	return workload{replies: []mock.Reply{reply}}
}

func onFile(tool, args string) func(*user, int) workload {
	return func(u *user, n int) workload {
		u.write("big.go", goFunctions(5000*n))
		return calling(tool, args)
	}
}

func onTree(tool, args, then string) func(*user, int) workload {
	return func(u *user, n int) workload {
		reads(u, 500*n)
		w := calling(tool, args)
		w.then = then
		return w
	}
}

// reads makes n files, and returns calls that read them.
func reads(u *user, n int) (calls []mock.Reply) {
	for i := range n {
		name := fmt.Sprintf("file%d.go", i)
		u.write(name, goFunctions(30)+"// "+name+"\n")
		calls = append(calls, mock.Call("read_file", mock.Args("path", name)))
	}
	return calls
}

func TestBenchScale(t *testing.T) {
	rows := [][]string{{"feature, at 1x", "way in", "CPU ms", "at 10x", "growth", "peak MiB", "at 10x", "growth"}}
	for _, feature := range scaledFeatures {
		t.Run(feature.name, func(t *testing.T) {
			for _, way := range []string{"REPL", "pipe", "--json"} {
				cpu, peak := map[int]float64{}, map[int]float64{}
				for _, n := range []int{1, 10} {
					cpu[n] = median(func() float64 {
						cost := runWorkload(t, way, func(u *user) workload { return feature.make(u, n) })
						peak[n] = max(peak[n], mebibytes(cost.Peak))
						return millis(cost.CPU)
					})
				}
				rows = append(rows, []string{
					feature.name, way, figure(cpu[1]), figure(cpu[10]), ratio(cpu[10], cpu[1]),
					figure(peak[1]), figure(peak[10]), ratio(peak[10], peak[1]),
				})
			}
		})
	}
	printTable("Growth with ten times the input", rows)
}

const finalAnswer = "Finito"

func runWorkload(t *testing.T, way string, prepare func(*user) workload) processCost {
	const room = 4 << 20
	tr := newTrial(t, contenders[0], "mock", room, 1<<20)
	w := prepare(tr.user)
	tr.setenv(fmt.Sprint("MINION_CONTEXT=", cmp.Or(w.window, room)))
	server := mock.New(t)
	server.SetWindow(cmp.Or(w.window, room))
	server.Handle(func(req mock.Request) (reply mock.Reply) {
		if last := req.Last(); last.CallID != "" && strings.HasPrefix(last.Text, "error") {
			t.Errorf("%s: %s", way, last.Text)
		}
		if req.Field("tool_choice") == `"none"` || len(w.replies) == 0 {
			return mock.Say(finalAnswer)
		}
		reply, w.replies = w.replies[0], w.replies[1:]
		return reply
	})
	run := func(way, answer string, args ...string) processCost {
		cmd, cost := tr.launch(t.Context(), server.Handler, tr.words(args...)...)
		output := w.drive(tr.user, way, cmd)
		spent := cost()
		if spent.Code != 0 || !strings.Contains(output, answer) {
			t.Fatalf("%s: exit %d:\n%s", way, spent.Code, output[max(len(output)-2000, 0):])
		}
		return spent
	}
	if w.resume {
		w.replies = append(w.replies, mock.Say("Stored"))
		run("pipe", "Stored")
		return run(way, finalAnswer, "--continue")
	}
	return run(way, finalAnswer)
}

// drive runs cmd on the workload's input, and returns its output.
func (w workload) drive(u *user, way string, cmd *exec.Cmd) string {
	task := cmp.Or(w.task, "go")
	if way == "REPL" {
		p := u.inPane(cmd).ready().press(bracketed(task) + "\r").see(finalAnswer).ready()
		if w.then != "" {
			p.do(w.then)
		}
		return p.press(ctrlD).exits(0).output()
	}
	if way == "--json" {
		cmd.Args = append(cmd.Args, way)
	}
	if w.then != "" {
		cmd.Args = append(cmd.Args, "--lines")
	}
	cmd.Stdin = strings.NewReader(task + "\n" + w.then)
	r := finish(u.t, cmd)
	return r.stderr + r.stdout
}
