package tools

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"minion/pkg/chat"
)

// The file tools leave four kinds of View in the conversation:
//
//   - a read: the lines From to To;
//   - an outline of the lines From to To, with outlineSuffix on its Sum;
//   - a write: no lines, since the model gave all of them;
//   - an edit: no lines, and the Base that it changed.

const outlineSuffix = "/outline"

func contentSum(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:12])
}

// fileViews are the views of one file that are still in the conversation, oldest first.
type fileViews []chat.View

func viewsOf(history []chat.Message, path string) (views fileViews) {
	for _, m := range history {
		for _, v := range m.Views {
			if v.Path == path {
				views = append(views, v)
			}
		}
	}
	return views
}

// splitAtReply parts history before the latest reply. The model had not seen
// the results after it when it wrote that reply's other calls.
func splitAtReply(history []chat.Message) (before, since []chat.Message) {
	for i, m := range slices.Backward(history) {
		if m.Role == chat.RoleAssistant {
			return history[:i], history[i:]
		}
	}
	return nil, nil
}

// viewsBeforeReply is viewsOf without the reads that the latest reply asked for.
func viewsBeforeReply(history []chat.Message, path string) fileViews {
	before, since := splitAtReply(history)
	own := slices.DeleteFunc(viewsOf(since, path), func(v chat.View) bool { return v.From > 0 })
	return append(viewsOf(before, path), own...)
}

// wasPrinted reports whether a result that the model has seen is text and no
// more, as that of cat is. Being part of one is not enough: the file may have
// lost lines since.
func wasPrinted(history []chat.Message, text string) bool {
	before, _ := splitAtReply(history)
	return slices.ContainsFunc(before, func(m chat.Message) bool {
		return m.Role == chat.RoleTool && m.Views == nil && strings.TrimRight(m.Text, "\n") == strings.TrimRight(text, "\n")
	})
}

// A showingError is a refusal that shows the file, and so counts as a read.
type showingError struct {
	error
	view chat.View
}

// firstUnread returns the first line from the given one on that no read of the
// content with this sum has shown.
func (views fileViews) firstUnread(sum string, line int) int {
	for _, v := range slices.SortedFunc(slices.Values(views), func(a, b chat.View) int { return a.From - b.From }) {
		if v.Sum == sum && !v.Repeat && v.From <= line {
			line = max(line, v.To+1)
		}
	}
	return line
}

// redundant reports whether all of v is above, and the model has not been told
// so since it last got that text. One that asks twice has a reason.
func (views fileViews) redundant(v chat.View) bool {
	for _, earlier := range slices.Backward(views) {
		if earlier.Sum == v.Sum && earlier.From == v.From && earlier.To == v.To {
			if earlier.Repeat {
				return false
			}
			break
		}
	}
	return views.firstUnread(v.Sum, v.From) > v.To
}

// known reports whether the model has seen all of the content with this sum:
// it read or wrote it, or made it by editing content that it knew.
func (views fileViews) known(sum string) bool {
	known := map[string]bool{}
	for _, v := range views {
		switch {
		case v.Base != "":
			known[v.Sum] = known[v.Sum] || known[v.Base]
		case v.From == 0:
			known[v.Sum] = true
		case v.Lines > 0 && !known[v.Sum]:
			known[v.Sum] = views.firstUnread(v.Sum, 1) > v.Lines
		}
	}
	return known[sum]
}
