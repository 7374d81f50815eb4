package render

import (
	"fmt"
	"strings"

	"minion/pkg/cells"
	"minion/pkg/spell"
	"minion/pkg/undo"
)

// Reverted shows what an undo or a redo did.
func (t *Text) Reverted(verb string, r undo.Report) {
	if len(r.Restored) > 0 {
		t.Print(fmt.Sprintf("%s “%s”: %s", verb, cells.Line(r.Label, 60), spell.Plural(len(r.Restored), "file")))
		t.Hint("  " + strings.Join(r.Restored, "\n  "))
	}
	if len(r.Skipped) > 0 {
		t.say(yellow, "left alone, since they have changed or were not saved:\n  "+strings.Join(r.Skipped, "\n  "))
	}
}
