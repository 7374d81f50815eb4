package config

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// A setting ties a key to the field that it fills.
type setting struct {
	key    string
	field  any    // a pointer; its type says how a value is read
	preset string // the default, as a variable would give it
}

// settings is the table of plain keys. Each is a key of config.toml and,
// as variableName spells it, a variable. Those that describe a server go to local.
func (c *Config) settings(local *Source) []setting {
	return append(local.settings(), []setting{
		{"source", &c.Source, ""},
		{"detect", &c.Detect, "http://localhost:8080,http://localhost:8000,http://localhost:30000,http://localhost:11434,http://localhost:1234"},
		{"think", &c.Think, "auto"},
		{"send_reasoning", &c.SendReasoning, "true"},
		{"warm", &c.Warm, "true"},
		{"retries", &c.Retries, "5"},

		{"approval", &c.Approval, "low"},
		{"permissions.allow", &c.Permissions.Allow, ""},
		{"permissions.deny", &c.Permissions.Deny, ""},
		{"permissions.classifier", oneOf{&c.Permissions.Classifier, "rules model"}, "rules"},
		{"risk_retries", &c.RiskRetries, "3"},
		{"risk_retry_seconds", &c.RiskRetrySeconds, "1"},
		{"sandbox.writable", (*paths)(&c.Sandbox.Writable), ""},
		{"sandbox.network", &c.Sandbox.Network, "true"},

		{"system_prompt", &c.SystemPrompt, ""},
		{"append_prompt", &c.AppendPrompt, ""},
		{"max_steps", (*positive)(&c.MaxSteps), "200"},
		{"check_rounds", (*positive)(&c.CheckRounds), "5"},
		{"max_tokens", &c.MaxTokens, "16000"},
		{"read_file_lines", &c.ReadFileLines, "400"},
		{"tool_result_chars", &c.ToolResultChars, "20000"},
		{"autocompress_percent", (*percent)(&c.AutocompressPercent), "85"},

		{"forced_final_max_tokens", &c.ForcedFinalMaxTokens, "2048"},
		{"reasoning_only_chars", &c.ReasoningOnlyChars, "36000"},
		{"reasoning_only_retries", &c.ReasoningOnlyRetries, "1"},
		{"malformed_stream_retries", &c.MalformedStreamRetries, "2"},
		{"empty_turn_retries", &c.EmptyTurnRetries, "3"},
		{"recovery.temperature", &c.Recovery.Temperature, "1.0"},
		{"recovery.top_p", &c.Recovery.TopP, "0.95"},
		{"recovery.min_p", &c.Recovery.MinP, "0.02"},
		{"recovery.repeat_penalty", &c.Recovery.RepeatPenalty, "1.2"},
		{"recovery.repeat_last_n", (*signed)(&c.Recovery.RepeatLastN), "512"},
		{"recovery.dry_multiplier", &c.Recovery.DryMultiplier, "0.8"},
		{"recovery.dry_base", &c.Recovery.DryBase, "1.75"},
		{"recovery.dry_allowed_length", &c.Recovery.DryAllowedLength, "2"},

		{"sessions_dir", (*path)(&c.SessionsDir), ""},
		{"session_desc_refresh", &c.SessionDescRefresh, "0"},
		{"metrics_url", &c.MetricsURL, ""},
		{"traffic_log", (*path)(&c.TrafficLog), ""},
	}...)
}

// settings lists the keys of a source that variables can set too.
func (s *Source) settings() []setting {
	return []setting{
		{"base_url", &s.BaseURL, ""},
		{"api_key", &s.APIKey, ""},
		{"model", &s.Model, ""},
		{"context", &s.Context, ""},
		{"tool_calls", oneOf{&s.ToolCalls, "auto native text"}, ""},
	}
}

// variableName returns the variable for a key.
func variableName(key string) string {
	return "MINION_" + strings.ToUpper(strings.ReplaceAll(key, ".", "_"))
}

// The types of fields that need more than their Go type says. A plain int is
// a count, for which anything below zero means zero.
type (
	positive int
	percent  int
	signed   int
	path     string
	paths    []string
	words    []string // a program and its arguments
	oneOf    struct {
		field   *string
		choices string
	}
)

// set stores a value from TOML, or the text of a variable or flag, in field.
// abs makes a path absolute. No error repeats the value, since a key may have
// been put in the wrong place.
func set(field, value any, abs func(string) string) (err error) {
	switch f := field.(type) {
	case *[]string:
		*f, err = list(value)
	case *paths:
		*f, err = list(value)
		for i, name := range *f {
			(*f)[i] = abs(name)
		}
	case *words:
		*f, err = command(value)
	case *map[string]string:
		*f, err = stringTable(value)
	case *map[string]any:
		*f, err = table(value)
	default:
		text, err := scalar(value)
		if err != nil {
			return err
		}
		return setScalar(field, strings.TrimSpace(text), abs)
	}
	return err
}

func setScalar(field any, text string, abs func(string) string) (err error) {
	switch f := field.(type) {
	case *string:
		*f = text
	case *path:
		*f = path(abs(text))
	default:
		if text != "" {
			err = parse(field, text)
		}
	}
	return err
}

func parse(field any, text string) (err error) {
	switch f := field.(type) {
	case *Approval:
		*f, err = ParseApproval(text)
	case *Switch:
		*f, err = ParseSwitch(text)
	case *bool:
		s, err := ParseSwitch(text)
		if *f = s == On; err != nil || s == Auto {
			return errors.New("must be true or false")
		}
	case oneOf:
		var choices [][]string
		for name := range strings.FieldsSeq(f.choices) {
			choices = append(choices, []string{name})
		}
		i, err := choose(text, choices)
		*f.field = choices[i][0]
		return err
	case *float64:
		if *f, err = strconv.ParseFloat(text, 64); err != nil || math.IsNaN(*f) || math.IsInf(*f, 0) {
			return errors.New("must be a number, such as 0.95")
		}
	default:
		return parseInteger(field, text)
	}
	return err
}

func parseInteger(field any, text string) error {
	number, err := strconv.ParseInt(strings.ReplaceAll(text, "_", ""), 10, 32)
	if err != nil {
		return fmt.Errorf("must be a whole number in plain digits, at most %d", math.MaxInt32)
	}
	n := int(number)
	switch f := field.(type) {
	case *int:
		*f = max(n, 0)
	case *signed:
		*f = signed(n)
	case *percent:
		*f = percent(min(max(n, 0), 100))
	case *positive:
		*f, err = positive(n), atLeastOne(n)
	case *time.Duration:
		*f, err = time.Duration(n)*time.Second, atLeastOne(n)
	default:
		panic(fmt.Sprintf("config: a setting of type %T", field))
	}
	return err
}

func atLeastOne(n int) error {
	if n < 1 {
		return errors.New("must be 1 or more")
	}
	return nil
}

func scalar(value any) (string, error) {
	switch v := value.(type) {
	case string, bool, int64:
		return fmt.Sprint(v), nil
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64), nil
	}
	return "", errors.New("must be one value, not a list, a table or a date")
}

// list reads a TOML array, or a text with commas between the items.
func list(value any) (items []string, err error) {
	var texts []string
	if text, ok := value.(string); ok {
		texts = strings.Split(text, ",")
	} else if texts, err = array(value); err != nil {
		return nil, err
	}
	for _, text := range texts {
		if text = strings.TrimSpace(text); text != "" {
			items = append(items, text)
		}
	}
	return items, nil
}

// command reads a TOML array, or a text that is a line for the shell.
func command(value any) ([]string, error) {
	if line, ok := value.(string); ok {
		return []string{"sh", "-c", line}, nil
	}
	return array(value)
}

func array(value any) ([]string, error) {
	errNotList := errors.New(`must be a list of texts, such as ["a", "b"]`)
	values, ok := value.([]any)
	if !ok {
		return nil, errNotList
	}
	texts := make([]string, len(values))
	for i, v := range values {
		var err error
		if texts[i], err = scalar(v); err != nil {
			return nil, errNotList
		}
	}
	return texts, nil
}

func table(value any) (map[string]any, error) {
	if t, ok := value.(map[string]any); ok {
		return t, nil
	}
	return nil, errors.New(`must be a table, such as { name = "value" }`)
}

func stringTable(value any) (map[string]string, error) {
	t, err := table(value)
	if err != nil {
		return nil, err
	}
	texts := make(map[string]string, len(t))
	for key, v := range t {
		if texts[key], err = scalar(v); err != nil {
			return nil, fmt.Errorf("must have one text for %s", key)
		}
	}
	return texts, nil
}
