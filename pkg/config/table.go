package config

import "strings"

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
		{"context", (*size)(&s.Context), ""},
		{"tool_calls", oneOf{&s.ToolCalls, "auto native text"}, ""},
	}
}

// variableName returns the variable for a key.
func variableName(key string) string {
	return "MINION_" + strings.ToUpper(strings.ReplaceAll(key, ".", "_"))
}
