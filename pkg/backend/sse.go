package backend

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

var errTooLarge = errors.New("the reply is larger than 16 MiB; lower max_tokens, or check the URL")

// An eventReader splits a reply into its JSON values. Besides server-sent
// events it reads what servers send in their place: bare JSON on one line or
// many, and events with no blank line between them.
type eventReader struct {
	lines    *bufio.Scanner
	stray    []byte // the start of what came outside events
	streamed bool   // an event has come
}

func newEventReader(r io.Reader) *eventReader {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, maxBytes)
	searched := 0 // so that a long line that trickles in is searched once
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		if !atEOF && bytes.IndexByte(data[searched:], '\n') < 0 {
			searched = len(data)
			return 0, nil, nil
		}
		searched = 0
		return bufio.ScanLines(data, atEOF)
	})
	return &eventReader{lines: lines}
}

// done is the event that ends a stream.
const done = "[DONE]"

// next returns the next value, or done. It is valid until the next call.
func (r *eventReader) next() ([]byte, error) {
	var pending []byte
	for r.lines.Scan() {
		line := bytes.TrimSpace(bytes.TrimPrefix(r.lines.Bytes(), []byte("\uFEFF")))
		field, value, _ := bytes.Cut(line, []byte(":"))
		switch string(field) {
		case "data":
			line, r.streamed = bytes.TrimSpace(value), true
		case "error": // older llama.cpp
			line = fmt.Appendf(nil, `{"error":%s}`, value)
		case "", "event", "id", "retry":
			if len(line) == 0 && len(pending) > 0 {
				return whole(pending)
			}
			continue
		default:
			r.stray = append(r.stray, line[:min(len(line), max(maxMessage-len(r.stray), 0))]...)
			if len(pending) == 0 && line[0] != '{' && line[0] != '[' {
				continue
			}
		}
		if len(pending) == 0 && (string(line) == done || json.Valid(line)) {
			return line, nil
		}
		if pending = append(pending, line...); len(pending) > maxBytes {
			return nil, errTooLarge
		}
	}
	switch err := r.lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return nil, errTooLarge
	case err != nil:
		return nil, &networkError{fmt.Errorf("the reply broke off: %w", err)}
	case len(pending) > 0:
		return whole(pending)
	}
	return nil, io.EOF
}

func whole(event []byte) ([]byte, error) {
	if !json.Valid(event) { // to pass over it would leave a hole in a file
		return nil, &networkError{fmt.Errorf("a part of the reply is not JSON: %.80q", event)}
	}
	return event, nil
}
