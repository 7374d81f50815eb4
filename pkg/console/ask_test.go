package console

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"minion/pkg/chat"
)

func openPTY(t *testing.T) (c *Console, keyboard *os.File) {
	t.Setenv("TERM", "xterm")
	keyboard, terminal, err := pty.Open()
	if err != nil {
		t.Skip("no pty:", err)
	}
	t.Cleanup(func() { keyboard.Close(); terminal.Close() })
	if c, err = Open(terminal, terminal); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c, keyboard
}

// ask asks a question, and types each reply once a prompt for it is on the screen.
func ask(t *testing.T, c *Console, keyboard *os.File, rule string, replies ...string) (chat.Answer, error) {
	go func() {
		var seen string
		for buf := make([]byte, 4096); ; {
			n, err := keyboard.Read(buf)
			if err != nil {
				return
			}
			if seen += string(buf[:n]); len(replies) > 0 && strings.Contains(seen, "allow?") {
				fmt.Fprint(keyboard, replies[0])
				seen, replies = "", replies[1:]
			}
		}
	}()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	return c.Ask(ctx, chat.Question{Rule: rule}, func(chat.Question) {})
}

func TestAnswers(t *testing.T) {
	for _, tc := range []struct {
		rule    string
		replies []string
		want    chat.Answer
		err     error
	}{
		{"", []string{"y\r"}, chat.Answer{Yes: true}, nil},
		{"", []string{" YES \n"}, chat.Answer{Yes: true}, nil},
		{"", []string{"No, use Make\r"}, chat.Answer{Reason: "use Make"}, nil},
		{"", []string{"n " + pasteStart + "see this" + pasteEnd + "\r"}, chat.Answer{Reason: "see this"}, nil},
		{"go test", []string{"a\r"}, chat.Answer{Yes: true, Always: true}, nil},
		{"", []string{"a\r", "\r", "q\r", "\x1b[A\r", "yes but\r", "yikes\r", "now\r", "n\r"}, chat.Answer{}, nil},
		{"", []string{"\x1b"}, chat.Answer{}, ErrInterrupt},
		{"", []string{"y\x03"}, chat.Answer{}, ErrInterrupt},
		{"", []string{"\x04"}, chat.Answer{}, ErrInterrupt},
	} {
		c, keyboard := openPTY(t)
		if got, err := ask(t, c, keyboard, tc.rule, tc.replies...); got != tc.want || !errors.Is(err, tc.err) {
			t.Errorf("%q: got %+v, %v; want %+v, %v", tc.replies, got, err, tc.want, tc.err)
		}
	}
}

func TestAPasteIsNoAnswer(t *testing.T) {
	for _, paste := range [][]any{
		{pasteStart + "y" + pasteEnd}, {pasteStart + "y\r" + pasteEnd + "y\r"}, {"y\ry\r"}, {"y\nno\n"},
		{"y\r", 2 * enterWait, "and so on"},
	} {
		c, _ := openPTY(t)
		c.keys.read = link(append(paste, time.Minute, "\r")...)
		if line, err := c.Reply(t.Context(), "? "); line != "" || err != nil {
			t.Errorf("%q gave %q, %v", paste, line, err)
		}
	}
}

func TestTypeAheadGoesToTheNextMessage(t *testing.T) {
	c, keyboard := openPTY(t)
	c.keys.buf = []byte("y\r\x05the pla")
	got, err := ask(t, c, keyboard, "", "n\r")
	if got.Yes || err != nil || string(c.draft.line) != "the pla" {
		t.Errorf("got %+v, %v, with the draft %q", got, err, string(c.draft.line))
	}
}

func TestAQuestionWaitsForAPauseInTyping(t *testing.T) {
	c, _ := openPTY(t)
	c.keys.read = link("the pla", typingPause/10, "y\r", time.Minute, "n\r")
	var messages []string
	c.watcher = &Watcher{Stop: func() {}, Draft: func(string) {}, Message: func(m string) { messages = append(messages, m) }}
	c.stopWatch = func() {}
	got, err := c.Ask(t.Context(), chat.Question{}, func(chat.Question) {})
	if c.Unwatch(); got.Yes || err != nil || len(messages) != 1 || messages[0] != "the play" {
		t.Errorf("got %+v, %v, with the messages %q", got, err, messages)
	}
}

func TestLendRestoresTheModeForAWhile(t *testing.T) {
	c, _ := openPTY(t)
	echoes := func() bool {
		mode, err := unix.IoctlGetTermios(c.tty.fd, getTermios)
		return err == nil && mode.Lflag&unix.ECHO != 0
	}
	var during bool
	if err := c.lend(func() error { during = echoes(); return nil }); err != nil || !during || echoes() {
		t.Errorf("echo while lent: %v, afterwards: %v, error: %v", during, echoes(), err)
	}
}
