package console

import (
	"errors"
	"io"
	"slices"

	"github.com/chzyer/readline"
)

// An engine is a readline that edits, yanks, and keeps and searches the
// history, but never sees the terminal: it would keep keys meant for others,
// and it draws neither wide characters nor several lines right. It is handed
// one key at a time, and the result is awaited.
type engine struct {
	line []rune
	pos  int

	rl      *readline.Instance
	keys    *io.PipeWriter
	changed chan struct{}
	keep    bool // line and pos replace readline's, instead of following them
}

// newEngine returns an engine with the given history, oldest first.
func newEngine(history [][]rune) *engine {
	stdin, keys := io.Pipe()
	e := &engine{keys: keys, changed: make(chan struct{}, 1)}
	nothing := func() error { return nil }
	e.rl, _ = readline.NewEx(&readline.Config{ // it has no way to fail
		Stdin:              stdin,
		Stdout:             io.Discard,
		Stderr:             io.Discard,
		HistoryLimit:       historyEntries + 1,
		HistorySearchFold:  true,
		Listener:           readline.FuncListener(e.onChange),
		FuncIsTerminal:     func() bool { return false },
		FuncGetWidth:       func() int { return 80 },
		FuncOnWidthChanged: func(func()) {},
		FuncMakeRaw:        nothing,
		FuncExitRaw:        nothing,
	})
	for _, line := range history {
		_ = e.rl.SaveHistory(string(line)) // it has no file to fail on
	}
	go func() {
		defer e.rl.Close()
		for {
			if _, err := e.rl.Readline(); errors.Is(err, io.EOF) {
				return
			}
		}
	}()
	e.press(readline.CharLineEnd) // makes the entry that a cancelled search returns to
	return e
}

func (e *engine) close() {
	e.set(nil, 0)
	e.keys.Close()
}

func (e *engine) onChange(line []rune, pos int, key rune) ([]rune, int, bool) {
	if key == 0 { // a new prompt
		return nil, 0, false
	}
	if !e.keep {
		e.line, e.pos = line, min(pos, len(line)) // Ctrl+T can overshoot
	}
	// Always hand back a copy: after a search, readline would edit the history itself.
	line, pos = slices.Clone(e.line), e.pos
	e.changed <- struct{}{}
	return line, pos, true
}

// press has readline act on a key. That must not be Ctrl+D on an empty line,
// Ctrl+Z, Esc or NUL.
func (e *engine) press(key rune) {
	text := string(key)
	switch key {
	case readline.MetaBackward:
		text = "\x1bb"
	case readline.MetaForward:
		text = "\x1bf"
	case readline.MetaDelete:
		text = "\x1bd"
	}
	if _, err := io.WriteString(e.keys, text); err == nil {
		<-e.changed
	}
}

// set replaces the line and the cursor's place in it, and ends a search.
func (e *engine) set(line []rune, pos int) {
	e.line, e.pos, e.keep = line, pos, true
	e.press(readline.CharLineEnd)
	e.keep = false
}

// replace puts text in place of the n characters before the cursor.
func (e *engine) replace(n int, text []rune) {
	e.set(slices.Concat(e.line[:e.pos-n], text, e.line[e.pos:]), e.pos-n+len(text))
}
