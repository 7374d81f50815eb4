package tools

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"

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

// viewsBeforeReply is viewsOf without the reads that the latest reply asked
// for, which the model had not seen when it wrote its other calls.
func viewsBeforeReply(history []chat.Message, path string) fileViews {
	for i, m := range slices.Backward(history) {
		if m.Role == chat.RoleAssistant {
			own := slices.DeleteFunc(viewsOf(history[i:], path), func(v chat.View) bool { return v.From > 0 })
			return append(viewsOf(history[:i], path), own...)
		}
	}
	return nil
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
