package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"minion/pkg/config"

	"github.com/spf13/pflag"
)

// A flagInfo is what the help and the completion scripts need to know of a flag.
type flagInfo struct {
	name, short string
	value       string // the placeholder of its value; "" for a switch
	usage       string // has no single quote, which would end a script's string
}

// flagWords holds the words that a flag's value can be, by placeholder.
var flagWords = map[string]string{"LEVEL": strings.Join(config.ApprovalNames(), " ")}

// commandWords holds the words that can follow a command.
var commandWords = [][2]string{{"completion", "bash zsh fish"}, {"mcp", "list call"}}

// completion prints the completion script for a shell.
func (r *run) completion(_ context.Context, args []string) error {
	scripts := map[string]func([]flagInfo) string{"bash": bashScript, "zsh": zshScript, "fish": fishScript}
	script := scripts[strings.Join(args, " ")]
	if script == nil {
		return usage(errors.New("completion needs a shell: bash, zsh or fish"))
	}
	fmt.Fprint(r.stdout, script(flagInfos(r.set)))
	return nil
}

func flagInfos(set *pflag.FlagSet) (flags []flagInfo) {
	set.VisitAll(func(f *pflag.Flag) {
		value, usage := pflag.UnquoteUsage(f)
		flags = append(flags, flagInfo{f.Name, f.Shorthand, value, usage})
	})
	return flags
}

func (f flagInfo) spellings() []string {
	if f.short == "" {
		return []string{"--" + f.name}
	}
	return []string{"-" + f.short, "--" + f.name}
}

func commandNames() string {
	var names []string
	for _, c := range commands() {
		names = append(names, c.name)
	}
	return strings.Join(names, " ")
}

func bashScript(flags []flagInfo) string {
	var b strings.Builder
	var all []string
	b.WriteString("_minion() {\n  local word=${COMP_WORDS[COMP_CWORD]} from=(-W '')\n  case ${COMP_WORDS[COMP_CWORD-1]} in\n")
	for _, f := range flags {
		all = append(all, f.spellings()...)
		from := map[string]string{"FILE": "-f", "DIR": "-d", "COMMAND": "-c"}[f.value]
		if from == "" {
			from = "-W '" + flagWords[f.value] + "'"
		}
		if f.value != "" {
			fmt.Fprintf(&b, "    %s) from=(%s) ;;\n", strings.Join(f.spellings(), "|"), from)
		}
	}
	for _, c := range commandWords {
		fmt.Fprintf(&b, "    %s) from=(-W '%s') ;;\n", c[0], c[1])
	}
	fmt.Fprintf(&b, "    *) from=(-W '%s')\n       [[ $word == -* ]] && from=(-W '%s') ;;\n  esac\n", commandNames(), strings.Join(all, " "))
	b.WriteString("  local IFS=$' \\t\\n' found\n  found=$(compgen \"${from[@]}\" -- \"$word\")\n")
	b.WriteString("  IFS=$'\\n' read -r -d '' -a COMPREPLY <<<\"$found\"\n  return 0\n}\ncomplete -o filenames -F _minion minion\n")
	return b.String()
}

func zshScript(flags []flagInfo) string {
	var b strings.Builder
	b.WriteString("#compdef minion\n_minion() {\n  case $words[CURRENT-1] in\n")
	for _, c := range commandWords {
		fmt.Fprintf(&b, "    %s) compadd %s; return ;;\n", c[0], c[1])
	}
	b.WriteString("  esac\n  _arguments -s \\\n")
	for _, f := range flags {
		action := map[string]string{"FILE": "_files", "DIR": "_files -/", "COMMAND": "_command_names"}[f.value]
		if words := flagWords[f.value]; words != "" {
			action = "(" + words + ")"
		}
		if f.value != "" {
			action = ":" + f.value + ":" + action
		}
		for _, spelling := range f.spellings() {
			fmt.Fprintf(&b, "    '%s[%s]%s' \\\n", spelling, f.usage, action)
		}
	}
	fmt.Fprintf(&b, "    '1:command:(%s)' '*:task:'\n}\n", commandNames())
	b.WriteString("if [[ $funcstack[1] == _minion ]]; then _minion \"$@\"; else compdef _minion minion; fi\n")
	return b.String()
}

func fishScript(flags []flagInfo) string {
	var b strings.Builder
	b.WriteString("complete -c minion -f\n")
	for _, c := range commands() {
		fmt.Fprintf(&b, "complete -c minion -n __fish_use_subcommand -a %s -d %q\n", c.name, c.summary)
	}
	for _, c := range commandWords {
		fmt.Fprintf(&b, "complete -c minion -n '__fish_seen_subcommand_from %s' -a '%s'\n", c[0], c[1])
	}
	for _, f := range flags {
		fmt.Fprintf(&b, "complete -c minion -l %s -d '%s'", f.name, f.usage)
		if f.short != "" {
			b.WriteString(" -s " + f.short)
		}
		if f.value == "FILE" || f.value == "DIR" {
			b.WriteString(" -r -F")
		} else if f.value != "" {
			b.WriteString(" -x -a '" + flagWords[f.value] + "'")
		}
		b.WriteString("\n")
	}
	return b.String()
}
