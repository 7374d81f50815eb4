// Package config reads minion's settings. A flag beats the environment, which
// beats the env file, which beats config.toml. It reads nothing from a
// project's folder, never changes the process's environment, and keeps keys
// out of its errors.
package config

import "time"

// A Config holds every setting.
type Config struct {
	Home        string // minion's own folder
	SessionsDir string
	File        string // config.toml, which need not exist
	EnvFile     string // likewise

	Source  string   // the name of the source to start on, before --url
	Sources []Source // the user's own in order, then the ready ones whose key is set
	Detect  []string // the URLs to try when no source is set

	Approval    Approval
	Permissions Permissions
	Sandbox     Sandbox

	Tools   []Tool
	MCP     []MCPServer
	Linters map[string]string // by extension, with its dot

	SystemPrompt string // replaces the built-in one
	AppendPrompt string

	// None of these is negative. Zero turns a limit, a guard or a feature off.
	MaxSteps               int // at least 1
	MaxTokens              int
	ReadFileLines          int
	ToolResultChars        int
	AutocompressPercent    int
	ForcedFinalMaxTokens   int
	ReasoningOnlyChars     int
	ReasoningOnlyRetries   int
	MalformedStreamRetries int
	EmptyTurnRetries       int
	CheckRounds            int
	Retries                int
	RiskRetries            int // of the model classifier
	RiskRetrySeconds       int
	SessionDescRefresh     int

	Recovery      Recovery
	Think         Switch
	SendReasoning bool
	Warm          bool
	MetricsURL    string
	TrafficLog    string

	Warnings []string // what Load passed over, for the user to see

	vars     variables
	start    Source // what Select("") returns
	startErr error
	secrets  []namedValue // keys and headers
	named    []string     // the variables that hold them
}

// A Source is a server and the terms on which to use it.
type Source struct {
	Name      string
	BaseURL   string // as the user wrote it; "" if the server is to be detected
	APIKey    string
	Model     string // "" to ask the server
	Context   int    // the window in tokens; 0 to ask the server
	ToolCalls string // "auto", "native" or "text"
	Body      map[string]any
	Headers   map[string]string
	Hosted    bool // one of the ready, paid services

	unset string // a variable that APIKey or Headers names and that is not set
}

// Permissions holds the user's rules, each the leading words of a command.
type Permissions struct {
	Allow      []string
	Deny       []string
	Classifier string // "rules" or "model"
}

// Sandbox widens or narrows what a medium command may do.
type Sandbox struct {
	Writable []string // absolute paths
	Network  bool
}

// Recovery is the sampler for a request that must break out of repetition.
// A negative value is not sent. RepeatLastN goes only with RepeatPenalty, and
// the Dry values only with a DryMultiplier above zero.
type Recovery struct {
	Temperature      float64
	TopP             float64
	MinP             float64
	RepeatPenalty    float64
	RepeatLastN      int
	DryMultiplier    float64
	DryBase          float64
	DryAllowedLength int
}

// A Tool is a shell command that the user offers to the model.
type Tool struct {
	Name        string
	Description string
	Params      []string // required; each reaches Command as a variable
	Optional    []string // likewise, but empty when left out
	Command     string
	Timeout     time.Duration
}

// An MCPServer says how to reach an MCP server: by Command or by URL.
type MCPServer struct {
	Name      string
	Command   []string
	Env       map[string]string // added for Command
	Dir       string            // where Command starts: the folder of config.toml, or with InProject for the caller to set
	InProject bool
	URL       string
	Headers   map[string]string // sent to URL
	Timeout   time.Duration     // for one call
	Unset     string            // a variable that Env or Headers names and that is not set
}
