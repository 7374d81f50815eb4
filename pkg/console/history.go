package console

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"minion/pkg/chat"
	"minion/pkg/workspace"
)

const (
	historyEntries = 1000
	historyEntry   = 16 << 10 // the size of the largest message that is kept between runs
)

// KeepHistory loads earlier messages from the file at path, which holds one
// JSON string a line, and adds new ones to it. It is called before any is
// read. If the file fails, the first error goes to failed, and the history
// lasts as long as the Console.
func (c *Console) KeepHistory(path string, failed func(error)) {
	messages, err := loadHistory(path)
	e := c.draft
	lines := make([][]rune, len(messages))
	for i, message := range messages {
		lines[i] = e.fold(message)
	}
	e.close()
	if e.engine = newEngine(lines); err != nil {
		failed(err)
		return
	}
	e.remember = func(message string) {
		if err := appendHistory(path, message); err != nil {
			e.remember = nil
			failed(err)
		}
	}
}

func loadHistory(path string) ([]string, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	lines := bytes.SplitAfter(data, []byte("\n"))
	recent := lines[max(len(lines)-1-historyEntries, 0):]
	if len(lines) > 2*historyEntries {
		err = workspace.WriteFile(path, bytes.Join(recent, nil), 0o600)
	}
	var messages []string
	for _, line := range recent {
		var message string
		if json.Unmarshal(line, &message) == nil {
			messages = append(messages, message)
		}
	}
	return messages, err
}

func appendHistory(path, message string) error {
	if strings.TrimSpace(message) == "" || len(message) > historyEntry {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = f.WriteString(chat.Quote(message) + "\n")
	return errors.Join(err, f.Close())
}
