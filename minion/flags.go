package main

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"minion/pkg/spell"
)

// options holds the command line.
type options struct {
	set  *pflag.FlagSet
	args []string

	resume, session, promptFile, transcript, check, dir, configFile string
	latest, lines, noStdin, json, verbose, quiet, yolo              bool
	sessions, help, version                                         bool
	page, limit                                                     int
}

// settingFlags are the flags that stand for a setting. Each is passed on to
// package config, with its dashes as underscores.
var settingFlags = []string{"source", "url", "model", "context", "approval", "max-steps"}

// flags is the one table of flags: parsing, --help and completions come from it.
func (o *options) flags() *pflag.FlagSet {
	f := pflag.NewFlagSet("minion", pflag.ContinueOnError)
	f.SortFlags = false
	f.SetOutput(io.Discard)
	f.String("source", "", "use the source with this `NAME`")
	f.String("url", "", "use the server at this `URL`")
	f.String("model", "", "use the model with this `ID`")
	f.String("context", "", "take the window to be `N` tokens")
	f.String("approval", "", "run up to this `LEVEL` unasked: all, low (default), medium, high, yolo")
	f.BoolVar(&o.yolo, "yolo", false, "never ask, and use no sandbox")
	f.StringVarP(&o.resume, "resume", "r", "", "resume the session `TARGET`, or with none the newest")
	f.BoolVarP(&o.latest, "continue", "c", false, "resume the newest session of this project")
	f.StringVar(&o.session, "session", "", "resume or start the session with exactly this `ID`")
	f.StringVarP(&o.promptFile, "prompt-file", "f", "", "read the task from `FILE`, or from stdin for -")
	f.BoolVar(&o.lines, "lines", false, "take each line of stdin as a prompt or a slash command")
	f.BoolVar(&o.noStdin, "no-stdin", false, "do not read stdin")
	f.BoolVar(&o.json, "json", false, "write events to stdout, one JSON object a line")
	f.StringVar(&o.transcript, "transcript", "", "append the same events to `FILE`")
	f.StringVar(&o.check, "check", "", "go on until `COMMAND` passes")
	f.String("max-steps", "", "make at most `N` requests for a prompt (default 200)")
	f.BoolVarP(&o.verbose, "verbose", "v", false, "show every call with its arguments and result")
	f.BoolVarP(&o.quiet, "quiet", "q", false, "show only the answer, questions and errors")
	f.StringVarP(&o.dir, "directory", "C", "", "work in `DIR`")
	f.StringVar(&o.configFile, "config", "", "read settings from `FILE`, not ~/.minion/config.toml")
	f.BoolVar(&o.sessions, "sessions", false, "the same as minion sessions")
	f.IntVarP(&o.page, "page", "p", 1, "for sessions: show page `N`")
	f.IntVarP(&o.limit, "limit", "n", 10, "for sessions: show `N` to a page")
	f.BoolVarP(&o.help, "help", "h", false, "show this help")
	f.BoolVar(&o.version, "version", false, "show the version")
	return f
}

// conflicts lists the sets of flags of which only one may be given.
var conflicts = [][]string{
	{"resume", "continue", "session"},
	{"lines", "prompt-file"},
	{"lines", "no-stdin"},
	{"verbose", "quiet"},
}

func (o *options) parse(args []string) error {
	o.set = o.flags()
	if err := o.set.Parse(fillResume(args)); err != nil {
		o.json = slices.Contains(args, "--json") // parsing may not have got that far
		return o.explain(err, args)
	}
	o.args = o.set.Args()
	for _, names := range conflicts {
		given := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !o.set.Changed(name) })
		if len(given) > 1 {
			return fmt.Errorf("--%s and --%s do not go together", given[0], given[1])
		}
	}
	// An unset variable in a script must not turn a check off, or pick another session.
	for _, name := range []string{"check", "session", "prompt-file", "transcript", "directory", "config"} {
		if o.set.Changed(name) && strings.TrimSpace(o.set.Lookup(name).Value.String()) == "" {
			return fmt.Errorf("--%s was given an empty value", name)
		}
	}
	return nil
}

// fillResume gives a bare --resume an empty value. With pflag's own optional
// values, a word after the flag would be taken for the task.
func fillResume(args []string) (filled []string) {
	for i, arg := range args {
		if arg == "--" {
			return append(filled, args[i:]...)
		}
		filled = append(filled, arg)
		short := strings.HasPrefix(arg, "-") && strings.TrimLeft(arg[1:], "qv") == "r"
		if (short || arg == "--resume") && (i+1 == len(args) || strings.HasPrefix(args[i+1], "-")) {
			filled = append(filled, "")
		}
	}
	return filled
}

// explain adds the nearest flag to the error for an unknown one.
func (o *options) explain(err error, args []string) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return fmt.Errorf("%w; see minion --help", err)
	}
	name := "--" + unknown.GetSpecifiedName()
	if rest := unknown.GetSpecifiedShortnames(); rest != "" {
		i := slices.IndexFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-") && strings.HasSuffix(arg, rest) })
		name, _, _ = strings.Cut(args[max(i, 0)], "=")
	}
	var names []string
	o.set.VisitAll(func(f *pflag.Flag) { names = append(names, f.Name) })
	if near := spell.Nearest(strings.TrimLeft(name, "-"), names); near != "" {
		return fmt.Errorf("unknown flag %s; did you mean --%s?", name, near) //nolint:staticcheck // it ends in a question
	}
	return fmt.Errorf("unknown flag %s; see minion --help, or put -- before a task that starts with a dash", name)
}

// settings returns the flags that were given for settings, by key.
func (o *options) settings() map[string]string {
	values := map[string]string{}
	for _, name := range settingFlags {
		if f := o.set.Lookup(name); f.Changed {
			values[strings.ReplaceAll(name, "-", "_")] = f.Value.String()
		}
	}
	if o.yolo {
		values["approval"] = "yolo"
	}
	return values
}

func (o *options) usage() string {
	var b strings.Builder
	b.WriteString("minion is a coding agent for models that you host.\n\nUsage:\n")
	line := func(usage, summary string) { fmt.Fprintf(&b, "  %-40s%s\n", usage, summary) }
	line("minion", "talk to it")
	line(`minion "task"`, "do one task, and print the answer")
	line(`git diff | minion "review this"`, "the same, with stdin as its material")
	line(`echo "task" | minion`, "take all of stdin as the task")
	for _, c := range commands() {
		line(strings.TrimSpace("minion "+c.name+" "+c.args), c.summary)
	}
	b.WriteString("\nFlags:\n")
	for _, f := range flagInfos(o.set) {
		line(strings.TrimSpace(strings.Join(f.spellings(), ", ")+" "+f.value), f.usage)
	}
	b.WriteString("\nExit codes: 0 done, 1 the server or disk failed, 2 bad usage, 3 approval was needed,\n4 gave up, 5 the check fails, 130 and 143 interrupted.\n")
	return b.String()
}
