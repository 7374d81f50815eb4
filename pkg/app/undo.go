package app

import (
	"errors"
	"fmt"

	"minion/pkg/spell"
	"minion/pkg/undo"
)

// UndoTurn puts back the files that the last turn changed. The model is told
// with the next prompt.
func (a *App) UndoTurn() (undo.Report, error) { return a.revert("undid", a.Undo.Undo) }

// RedoTurn is the inverse of UndoTurn.
func (a *App) RedoTurn() (undo.Report, error) { return a.revert("restored", a.Undo.Redo) }

func (a *App) revert(verb string, apply func() (undo.Report, error)) (undo.Report, error) {
	const most = 20
	report, err := apply()
	if len(report.Restored) == 0 {
		return report, err
	}
	a.Agent.Notes = append(a.Agent.Notes, fmt.Sprintf("The user %s your changes to %s.", verb, spell.List(report.Restored, most)))
	a.Session.Notes = a.Agent.Notes
	return report, errors.Join(err, a.Session.Save())
}
