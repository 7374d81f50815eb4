package repl

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"minion/pkg/app"
	"minion/pkg/config"
	"minion/pkg/render"
	"minion/pkg/spell"
)

// usualPercent is what "/autocompress on" means when the settings turn it off.
const usualPercent = 85

func (r *repl) approval(_ context.Context, name string) error {
	if name == "" {
		r.text.Print("approval " + r.app.Gate.Level().String())
		r.text.Hint("the levels: " + strings.Join(config.ApprovalNames(), ", "))
		return nil
	}
	level, err := config.ParseApproval(name)
	if err != nil {
		return app.UsageError{Err: err}
	}
	if level != config.Yolo {
		r.careful = level
	}
	r.app.Gate.SetLevel(level)
	r.banner()
	return nil
}

func (r *repl) yolo(ctx context.Context, _ string) error {
	if r.app.Gate.Level() == config.Yolo {
		return r.approval(ctx, r.careful.String())
	}
	return r.approval(ctx, config.Yolo.String())
}

func (r *repl) think(_ context.Context, name string) error {
	if name != "" {
		think, err := config.ParseSwitch(name)
		if err != nil {
			return app.UsageError{Err: err}
		}
		r.app.SetThink(think)
	}
	r.text.Print("think " + r.app.Status().Think.String())
	return nil
}

func (r *repl) autocompress(_ context.Context, value string) error {
	percent := &r.app.Agent.Limits.CompactPercent
	switch strings.ToLower(value) {
	case "":
	case "on", "enable":
		*percent = cmp.Or(r.app.Config.AutocompressPercent, usualPercent)
	case "off", "disable":
		*percent = 0
	default:
		n, err := strconv.Atoi(strings.TrimSuffix(value, "%"))
		if err != nil || n < 0 || n > 100 {
			return usagef("%q is not on, off or a percentage from 0 to 100", value)
		}
		*percent = n
	}
	if *percent == 0 {
		r.text.Print("autocompress off: only an overflow compresses")
	} else {
		r.text.Print("autocompress at " + strconv.Itoa(*percent) + "% of the window")
	}
	return nil
}

func (r *repl) source(ctx context.Context, args string) error {
	if name, model, _ := strings.Cut(args, " "); name != "" {
		return r.switchTo(ctx, name, strings.TrimSpace(model))
	}
	now := r.app.Status()
	rows := [][]string{sourceRow("* "+now.Source, now.Model, now.URL, now.Window)}
	for _, s := range r.app.Config.Sources {
		if s.Name != now.Source {
			rows = append(rows, sourceRow(s.Name, s.Model, s.BaseURL, s.Context))
		}
	}
	r.text.Table(rows)
	return nil
}

func sourceRow(name, model, baseURL string, window int) []string {
	if u, err := url.Parse(baseURL); err == nil {
		u.User, u.RawQuery = nil, "" // either can hold a key
		baseURL = u.String()
	}
	row := []string{name, cmp.Or(model, "auto"), cmp.Or(baseURL, "auto")}
	if window > 0 {
		row = append(row, render.Count(window))
	}
	return row
}

func (r *repl) model(ctx context.Context, name string) error {
	err := r.work(ctx, "asking the server", r.app.Discover)
	s := r.app.Status()
	switch {
	case name != "":
		model, ok := pick(name, s.Models)
		if !ok && len(s.Models) > 0 { // not every server lists all that it serves
			r.text.Hint("the server does not list " + name + spell.Hint(name, s.Models))
		}
		return r.switchTo(ctx, "", model)
	case len(s.Models) > 0:
		r.listModels(s.Models, s.Model)
		return nil
	case err == nil:
		r.text.Print(cmp.Or(s.Model, "the server has not named its models yet"))
	}
	return err
}

func (r *repl) listModels(models []string, current string) {
	rows := make([][]string, len(models))
	for i, model := range models {
		if rows[i] = []string{strconv.Itoa(i + 1), model}; model == current {
			rows[i] = append(rows[i], "(in use)")
		}
	}
	r.text.Table(rows)
}

// pick returns the model that a name or a number in the listing stands for.
func pick(name string, models []string) (string, bool) {
	if slices.Contains(models, name) {
		return name, true
	}
	if n, err := strconv.Atoi(name); err == nil && n >= 1 && n <= len(models) {
		return models[n-1], true
	}
	return name, false
}

// chooseModel asks which of several models to use.
func (r *repl) chooseModel(ctx context.Context, models []string) error {
	r.text.Print("the server has several models, and none is loaded:")
	r.listModels(models, "")
	for {
		reply, err := r.console.Reply(ctx, "which model? [1-"+strconv.Itoa(len(models))+"] ")
		if err != nil {
			return err
		}
		if model, ok := pick(strings.TrimSpace(reply), models); ok {
			return r.switchTo(ctx, "", model)
		}
	}
}

func (r *repl) switchTo(ctx context.Context, source, model string) error {
	if _, err := r.app.Config.Select(source); err != nil {
		return app.UsageError{Err: err}
	}
	err := r.work(ctx, "asking the server", func(ctx context.Context) error { return r.app.Switch(ctx, source, model) })
	r.warm = false
	r.banner()
	return r.offerModels(ctx, err)
}
