package config

import (
	"fmt"
	"slices"
	"strings"

	"minion/pkg/spell"
)

// An Approval is the highest risk that runs without a question.
type Approval int

// The approval levels, from most careful to least.
const (
	ApproveAll    Approval = iota // asks before every write, edit and command
	ApproveLow                    // runs what only reads the project
	ApproveMedium                 // also runs what undo and the sandbox contain
	ApproveHigh                   // never asks
	Yolo                          // never asks, and has no sandbox
)

// approvalNames holds each level's name and then its aliases.
var approvalNames = [][]string{
	{"all", "prompt", "prompt-all", "strict", "none"},
	{"low", "l", "lo"},
	{"medium", "m", "med", "mid"},
	{"high", "h", "hi"},
	{"yolo"},
}

func (a Approval) String() string { return approvalNames[a][0] }

// ApprovalNames returns the name of each level, in order.
func ApprovalNames() []string { return firstSpellings(approvalNames) }

// ParseApproval returns the level with the given name or alias, in any case.
func ParseApproval(name string) (Approval, error) {
	i, err := choose(name, approvalNames)
	return Approval(i), err
}

// A Switch is a setting that can be left to the server.
type Switch int

// The positions of a Switch.
const (
	Auto Switch = iota
	On
	Off
)

var switchNames = [][]string{
	{"auto"},
	{"on", "true", "yes", "1"},
	{"off", "false", "no", "0"},
}

func (s Switch) String() string { return switchNames[s][0] }

// ParseSwitch reads auto, on or off, and the usual words for the last two.
func ParseSwitch(name string) (Switch, error) {
	i, err := choose(name, switchNames)
	return Switch(i), err
}

// choose returns the index of the choice that has word among its spellings.
// The error does not repeat word, which may be a key pasted in the wrong place.
func choose(word string, choices [][]string) (int, error) {
	word = strings.ToLower(strings.TrimSpace(word))
	if i := slices.IndexFunc(choices, func(spellings []string) bool { return slices.Contains(spellings, word) }); i >= 0 {
		return i, nil
	}
	names := firstSpellings(choices)
	return 0, fmt.Errorf("must be one of %s%s", strings.Join(names, ", "), spell.Hint(word, names))
}

func firstSpellings(choices [][]string) []string {
	names := make([]string, len(choices))
	for i, spellings := range choices {
		names[i] = spellings[0]
	}
	return names
}
