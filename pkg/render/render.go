// Package render turns events into text for people, or JSON lines for scripts.
//
// All of minion's output goes through it, under these rules: text from a
// model, a tool or a file passes through cells.Safe; what is printed stays in the
// scrollback and is never redrawn; only the status rows beneath it move; and
// colour and animation appear on a terminal alone.
package render

import (
	"io"

	"minion/pkg/cells"
	"minion/pkg/chat"
)

// JSON returns a function that writes each event to w as one line, in one
// write. It leaves out Progress, and Delta unless verbose.
func JSON(w io.Writer, verbose bool) func(chat.Event) {
	return func(e chat.Event) {
		if _, delta := e.(chat.Delta); chat.Transient(e) && (!delta || !verbose) {
			return
		}
		line, err := chat.MarshalEvent(e)
		if err != nil {
			line, _ = chat.MarshalEvent(chat.Notice{Text: "lost a " + e.Type() + " event: " + err.Error()})
		}
		_, _ = w.Write(cells.SafeJSON(line)) // a reader that has left is for the caller to notice
	}
}
