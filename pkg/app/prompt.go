package app

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"minion/pkg/chat"
	"minion/pkg/secret"
	"minion/pkg/workspace"
)

const (
	basePrompt = "You are a coding agent in %s. Use the tools: look before you edit, then check your work. Paths are relative. Finish with a brief answer."

	maxFolderTokens = 12
	maxGuideBytes   = 32 << 10 // for each file of instructions
	maxGuideTokens  = 8000     // for all of them, and at most a sixth of the window
)

// guideNames are the names of a folder's instructions for agents, best first.
var guideNames = []string{"AGENTS.md", "agents.md", "Agents.md", "AGENTS.MD", "CLAUDE.md", "claude.md", "Claude.md"}

// systemPrompt returns the prompt for a new session. It holds nothing that
// changes from run to run, so that sessions share a server's cache.
func (a *App) systemPrompt() string {
	parts := []string{cmp.Or(a.Config.SystemPrompt, fmt.Sprintf(basePrompt, a.folder()))}
	if a.Config.AppendPrompt != "" {
		parts = append(parts, a.Config.AppendPrompt)
	}
	room := min(cmp.Or(a.link.Window()/6, maxGuideTokens), maxGuideTokens)
	for _, path := range a.guides() {
		name := a.Workspace.Name(path)
		text, err := workspace.ReadTextFile(path, maxGuideBytes)
		tooLarge := errors.Is(err, workspace.ErrTooLarge)
		if err != nil && !tooLarge {
			a.Notify("%s was left out of the prompt: %v", name, err)
			continue
		}
		text = strings.TrimSpace(text)
		if head := chat.Head(text, room); tooLarge || head != text {
			a.Notify("%s is too long for the prompt, so the model is given its start and told to read the rest", name)
			text = head[:strings.LastIndexByte(head, '\n')+1] + "[cut: read " + name + " for the rest]"
		}
		if room -= chat.Tokens(text); text != "" {
			parts = append(parts, name+":\n"+text)
		}
	}
	return strings.Join(parts, "\n\n")
}

// folder names the working folder in a few tokens.
func (a *App) folder() string {
	dir := a.Workspace.Dir
	if chat.Tokens(dir) > maxFolderTokens {
		return "the folder " + chat.Head(filepath.Base(dir), maxFolderTokens-2)
	}
	return dir
}

// guides returns the files of instructions from the project's root down to
// the working folder. A link cannot bring in a secret or an outside file.
func (a *App) guides() (paths []string) {
	w := a.Workspace
	for dir := w.Dir; ; dir = filepath.Dir(dir) {
		for _, name := range guideNames {
			path := workspace.Resolve(filepath.Join(dir, name))
			if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
				continue
			}
			if !workspace.Within(w.Root, path) || secret.IsFile(path) {
				a.Notify("%s was left out of the prompt: it links to %s, which is secret or outside the project", name, w.Name(path))
				continue
			}
			paths = append([]string{path}, paths...)
			break
		}
		if dir == w.Root {
			return paths
		}
	}
}
