package console

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/chzyer/readline"

	"minion/pkg/cells"
)

// Text past these sizes is folded: it stands in the line as one character, of
// the last private plane, which shows as a label.
const (
	foldLines = 10
	foldBytes = 2000
	firstFold = 0x100000
)

// An editor holds a message while it is written.
type editor struct {
	*engine
	folds     []string
	searching bool
	query     []rune
	remember  func(text string) // is given each message; may be nil
}

func newEditor() *editor { return &editor{engine: newEngine(nil)} }

// fold returns the characters that stand for text in the line.
func (e *editor) fold(text string) []rune {
	// A backslash at the end would make the next Enter a new line.
	if len(text) <= foldBytes && strings.Count(text, "\n") < foldLines && !strings.HasSuffix(text, `\`) &&
		cells.Safe(text) == text && !strings.ContainsFunc(text, isFold) {
		return []rune(text)
	}
	e.folds = append(e.folds, text)
	return []rune{firstFold + rune(len(e.folds)-1)}
}

func isFold(r rune) bool { return r >= firstFold }

// expand writes out line, with each folded text as show has it.
func (e *editor) expand(line []rune, show func(text string) string) string {
	var b strings.Builder
	for _, r := range line {
		if isFold(r) {
			b.WriteString(show(e.folds[r-firstFold]))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

func label(text string) string {
	if n := strings.Count(strings.TrimSuffix(text, "\n"), "\n") + 1; n > 1 {
		return fmt.Sprintf("[%d lines: %s]", n, cells.Line(text, 24))
	}
	return fmt.Sprintf("[%d characters: %s]", utf8.RuneCountInString(text), cells.Line(text, 24))
}

// display returns how a part of the line looks.
func (e *editor) display(line []rune) string { return cells.Safe(e.expand(line, label)) }

// handle acts on a key. If that ends the message, it returns it.
func (e *editor) handle(key rune, pasted string) (message string, done bool) {
	if e.search(key) {
		return "", false
	}
	switch key {
	case readline.CharEnter:
		if !e.continues() {
			return e.submit(), true
		}
		e.replace(1, []rune{'\n'})
	case '\n':
		e.replace(0, []rune{'\n'})
	case keyPaste:
		e.replace(0, e.fold(pasted))
	case keyDelete, readline.CharDelete:
		if e.pos < len(e.line) {
			e.press(readline.CharDelete)
		}
	case readline.CharPrev, readline.CharNext:
		if !e.moveLine(key == readline.CharPrev) {
			e.press(key)
		}
	case readline.CharInterrupt, readline.CharLineStart, readline.CharLineEnd, readline.CharBackward, readline.CharForward,
		readline.CharBackspace, readline.CharCtrlH, readline.CharKill, readline.CharCtrlU, readline.CharCtrlW,
		readline.CharCtrlY, readline.CharTranspose, readline.MetaBackward, readline.MetaForward, readline.MetaDelete:
		e.press(key)
	default:
		if isText(key) {
			e.press(key)
		}
	}
	return "", false
}

func isText(key rune) bool { return key >= ' ' && !unicode.IsControl(key) && !isFold(key) }

// continues reports whether the cursor follows a backslash that ends a line.
func (e *editor) continues() bool {
	return e.pos > 0 && e.line[e.pos-1] == '\\' && (e.pos == len(e.line) || e.line[e.pos] == '\n')
}

func (e *editor) submit() string {
	message := e.expand(e.line, func(text string) string { return text })
	e.press(readline.CharLineEnd) // readline files the line as it last noted it
	e.press(readline.CharEnter)
	if e.remember != nil {
		e.remember(message)
	}
	return message
}

// search follows readline's search of the history, and reports whether it took the key.
func (e *editor) search(key rune) bool {
	switch {
	case key == readline.CharBckSearch, key == readline.CharFwdSearch && e.searching:
		e.searching = true
	case !e.searching:
		return false
	case isText(key):
		e.query = append(e.query, key)
	case key == readline.CharBackspace || key == readline.CharCtrlH:
		e.query = e.query[:max(len(e.query)-1, 0)]
	case key == readline.CharInterrupt || key == readline.CharBell:
		e.searching, e.query, key = false, nil, readline.CharBell
	default:
		e.searching, e.query = false, nil
		e.set(e.line, len(e.line))
		return false
	}
	e.press(key)
	return true
}

// searchPrompt returns what stands before the line during a search.
func (e *editor) searchPrompt() string {
	prompt := "search"
	if !strings.Contains(strings.ToLower(string(e.line)), strings.ToLower(string(e.query))) {
		prompt = "no match"
	}
	return fmt.Sprintf("(%s: %s) ", prompt, cells.Safe(string(e.query)))
}

// moveLine moves the cursor to the line above or below, if the message has one.
func (e *editor) moveLine(up bool) bool {
	starts := []int{0}
	for i, r := range e.line {
		if r == '\n' {
			starts = append(starts, i+1)
		}
	}
	next, _ := slices.BinarySearch(starts, e.pos+1)
	column, target := e.pos-starts[next-1], next
	if up {
		target = next - 2
	}
	if target < 0 || target >= len(starts) {
		return false
	}
	starts = append(starts, len(e.line)+1)
	e.set(e.line, min(starts[target]+column, starts[target+1]-1))
	return true
}
