package session

import (
	"errors"
	"fmt"
	"strings"
	"syscall"
	"testing"

	"minion/pkg/chat"
)

// loop is b.Loop around op. It also reports CPU time, which a busy machine does not inflate.
func loop(b *testing.B, op func()) {
	cpu := func() float64 {
		var u syscall.Rusage
		check(b, syscall.Getrusage(syscall.RUSAGE_SELF, &u))
		return float64(u.Utime.Nano()+u.Stime.Nano()) / 1e6
	}
	before := cpu()
	for b.Loop() {
		op()
	}
	b.ReportMetric((cpu()-before)/float64(b.N), "cpu-ms/op")
}

// grow adds steps to s until it holds about size bytes.
func grow(s *Session, size int) {
	code := strings.Repeat("\tif err := f(\"name\"); err != nil {\n\t\treturn err // é\n\t}\n", 40)
	for i := 0; i < size/len(code)*4/5; i++ {
		id := fmt.Sprint("call_", i)
		s.Messages = append(s.Messages,
			chat.Message{Role: chat.RoleAssistant, Text: "Next file.", Calls: []chat.Call{{ID: id, Name: "read_file", Args: `{"path":"a.go"}`}}},
			chat.Message{Role: chat.RoleTool, CallID: id, Text: code})
	}
}

func BenchmarkListing10000(b *testing.B) {
	store := newStore(b)
	s := start(b, store, "model", "fix the build")
	grow(s, 8<<10)
	text := string(must(s.encode()))
	for i := range 10_000 {
		id := fmt.Sprintf("20270102-%06d-abcdef", i)
		put(b, store, id+".json", text)
		put(b, store, id+".jsonl", content(store, "model.jsonl"))
	}
	for name, query := range map[string]string{"first page": "", "search that finds nothing": "zebra"} {
		b.Run(name, func(b *testing.B) {
			loop(b, func() {
				if _, more, err := store.List(query, 1, 10); err != nil || more != (query == "") {
					b.Fatal(more, err)
				}
			})
		})
	}
}

func BenchmarkResume5MB(b *testing.B) {
	store := newStore(b)
	s := start(b, store, "s", "fix the build")
	grow(s, 5<<20)
	check(b, errors.Join(s.Save(), s.Close()))
	b.SetBytes(int64(len(content(store, "s.json"))))
	loop(b, func() {
		check(b, must(store.Open(must(store.Find("")))).Close())
	})
}

func BenchmarkFirstSave(b *testing.B) {
	store := newStore(b)
	loop(b, func() {
		check(b, start(b, store, "", "hey").Close())
	})
}

func BenchmarkLaterSave(b *testing.B) {
	for _, size := range []int{0, 128 << 10, 5 << 20} {
		b.Run(fmt.Sprint(size>>10, "KiB"), func(b *testing.B) {
			s := start(b, newStore(b), "s", "hey")
			grow(s, size)
			check(b, s.Save())
			loop(b, func() {
				s.Messages[len(s.Messages)-1].Text += "."
				check(b, s.Save())
			})
		})
	}
}
