//go:build !linux

package workspace

var newDraft = namedDraft
