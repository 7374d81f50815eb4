package backend

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"minion/pkg/chat"
	"minion/pkg/spell"
)

// maxMessage is how many bytes of a server's own words an error quotes.
const maxMessage = 600

// A networkError reports that the server was not reached, or that its reply
// broke off.
type networkError struct{ err error }

func (e *networkError) Error() string { return e.err.Error() }
func (e *networkError) Unwrap() error { return e.err }

// passes reports whether trying again could help.
func (e *networkError) passes() bool {
	_, certificate := errors.AsType[*tls.CertificateVerificationError](e.err)
	_, redirect := errors.AsType[redirectError](e.err)
	dns, lookup := errors.AsType[*net.DNSError](e.err)
	return !certificate && !redirect && (!lookup || !dns.IsNotFound) &&
		!errors.Is(e.err, http.ErrSchemeMismatch) && !strings.Contains(e.Error(), "invalid header field")
}

var errDropped = errors.New("the reply broke off before its end")

// A serverError is a server's refusal: an HTTP error, or one inside a stream.
type serverError struct {
	status     int
	message    string
	codes      string // the error's type, code and parameter
	structured bool   // it came as JSON
	wait       time.Duration
	window     int
	prompt     int
}

func (e *serverError) Error() string {
	message := e.message
	if _, cause, ok := strings.Cut(message, "Jinja Exception: "); ok {
		message = "the chat template refuses: " + cause
	}
	if message = strings.Join(strings.Fields(message), " "); len(message) > maxMessage {
		message = strings.ToValidUTF8(message[:maxMessage], "") + "..."
	}
	return fmt.Sprintf("%s (HTTP %d)", cmp.Or(message, strings.ToLower(http.StatusText(e.status))), e.status)
}

// errorBody is the union of the forms that servers give an error.
type errorBody struct {
	Error, Detail, Code  json.RawMessage
	Message, Type, Param string
	Window               int `json:"n_ctx"`
	Prompt               int `json:"n_prompt_tokens"`
	Details              []struct{ RetryDelay string }
	Metadata             struct {
		Raw  string
		Type string `json:"error_type"`
	}
}

// parseError reads the body of an error. Inside a stream, status is 0.
func parseError(status int, body string) *serverError {
	e := &serverError{status: status}
	var list []json.RawMessage
	data := []byte(body)
	if json.Unmarshal(data, &list) == nil && len(list) > 0 {
		data = list[0]
	}
	var b errorBody
	if e.structured = decode(data, &b); len(b.Error) > 0 {
		decode(b.Error, &b)
	}
	if strings.HasPrefix(strings.TrimSpace(body), "<") {
		body = "" // a proxy's page says no more than its status
	}
	e.message = cmp.Or(b.Message, plain(b.Detail), plain(b.Error), body)
	if b.Metadata.Raw != "" {
		e.message += ": " + b.Metadata.Raw
	}
	e.codes = strings.Join([]string{b.Param, b.Type, plain(b.Code), b.Metadata.Type}, " ")
	e.window, e.prompt = b.Window, b.Prompt
	for _, detail := range b.Details {
		delay, _ := time.ParseDuration(detail.RetryDelay)
		e.wait = max(e.wait, delay)
	}
	if status == 0 {
		if e.status, _ = strconv.Atoi(plain(b.Code)); e.status < 400 || e.status > 599 {
			e.status = http.StatusInternalServerError
		}
	}
	return e
}

// plain returns a JSON string's value, and any other value as it is.
func plain(raw json.RawMessage) string {
	var s string
	if json.Unmarshal(raw, &s) != nil {
		return string(raw)
	}
	return s
}

func retryAfter(h http.Header) time.Duration {
	value := h.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(value, 64); err == nil {
		return time.Duration(min(seconds, 1e6) * float64(time.Second))
	}
	if at, err := http.ParseTime(value); err == nil {
		return time.Until(at)
	}
	return 0
}

// says reports whether the error holds one of the lower-case phrases. It reads
// only the start, since the rest may quote the conversation.
func (e *serverError) says(phrases ...string) bool {
	text := strings.ToLower(e.message[:min(len(e.message), 2*maxMessage)] + " " + e.codes)
	return slices.ContainsFunc(phrases, func(p string) bool { return strings.Contains(text, p) })
}

func (e *serverError) loading() bool {
	return e.status == http.StatusServiceUnavailable && e.says("loading")
}

func (e *serverError) wrongModel() bool {
	return e.status < 500 && e.says("model") &&
		e.says("not found", "not_found", "not exist", "not loaded", "no router", "invalid model", "not a valid model", "is missing from")
}

func isNoSuchPath(err error) bool {
	e, ok := errors.AsType[*serverError](err)
	return ok && (e.status == http.StatusNotFound || e.status == http.StatusMethodNotAllowed) && !e.wrongModel() && !e.refusesTools()
}

func (e *serverError) refusesTools() bool {
	return e.says("requires --jinja", "enable-auto-tool-choice", "support tool use", "not support tools", "not support tool call",
		"not support function", "tools are not supported", "tool use is not supported", "calling is not supported", "calling is not enabled")
}

func (e *serverError) garbled() bool {
	return e.says("failed to parse input at pos", "error parsing tool call", "xml syntax error", "tool_use_failed", "does not match the expected")
}

// crowded reports that llama.cpp's slots have filled the pool that they share.
func (e *serverError) crowded() bool { return e.says("context size has been exceeded") }

func (e *serverError) overflow() bool {
	return e.status == http.StatusRequestEntityTooLarge || e.status != http.StatusTooManyRequests && e.says(
		"exceed_context_size", "context_length_exceeded", "context_window_exceeded", "context size", "context length", "context window",
		"maximum allowed length", "maximum number of tokens", "exceed the configured limit", ">= n_ctx", "tokens to keep", "keep the first",
		"exceeds max length", "greater than max_model_len", "prompt too long", "prompt is too long", "`max_new_tokens` must be", "max_new_tokens must be",
		"no user query found") // Ollama has dropped the user's message to make room
}

// sizes returns the window and the prompt's size that an overflow gives, or 0.
func (e *serverError) sizes() (window, prompt int) {
	find := func(pattern string) int {
		m := regexp.MustCompile(pattern).FindStringSubmatch(e.message)
		if m == nil {
			return 0
		}
		n, _ := strconv.Atoi(strings.Join(m[1:], ""))
		return n
	}
	window = find(`(?:context (?:length|size)(?: is| of)?|allowed length|tokens allowed|limit of|n_ctx:?|must be <=) \(?(\d+)` +
		`|max_model_len=(?:\w+=)?(\d+)`)
	// After "at least", vLLM's figure is not the prompt's size.
	prompt = find(`(?:resulted in|request has|[Ii]nput length|The input|request|token count|n_keep:?|keep the first|Given:) \(?(\d+)` +
		`|(\d+) (?:in the messages|tokens from the input|of text input)`)
	return cmp.Or(e.window, window), cmp.Or(e.prompt, prompt)
}

// passing reports whether the status is one that time may cure.
func (e *serverError) passing() bool {
	return e.status == http.StatusRequestTimeout || e.status == http.StatusTooManyRequests || e.status > http.StatusNotImplemented
}

// retries returns how many of the allowed retries the error deserves.
func (e *serverError) retries(allowed int) int {
	switch {
	case e.says("insufficient_quota", "insufficient balance", "jinja", "failed to parse tool call arguments", "json.exception", "not supported"):
		return 0
	case e.status == http.StatusInternalServerError: // as often a request's fault as a server's
		return min(allowed, 2)
	case e.passing():
		return allowed
	}
	return 0
}

// explain gives a final error its kind, its place and the next step.
func (c *Client) explain(err error) error {
	if e, ok := errors.AsType[*networkError](err); ok {
		if op, ok := errors.AsType[*net.OpError](e); ok && op.Op == "dial" {
			return fmt.Errorf("cannot reach %s: %w; start the server, or check the URL", c.link, op.Err)
		}
		if errors.Is(e, context.DeadlineExceeded) {
			return fmt.Errorf("%s did not list its models in %v; name one with --model", c.link, probeTimeout)
		}
		if errors.Is(e, io.EOF) {
			return fmt.Errorf("%s closed the connection without an answer", c.link)
		}
		return fmt.Errorf("%s: %w", c.link, err)
	}
	e, ok := errors.AsType[*serverError](err)
	if !ok {
		return err
	}
	err = fmt.Errorf("%s: %w%s", c.link, e, c.advise(e))
	switch {
	case e.garbled():
		return &chat.GarbledError{Err: err}
	case e.overflow():
		_, prompt := e.sizes()
		return &chat.OverflowError{Prompt: prompt, Err: err}
	}
	return err
}

// advise returns the next step, written to end an error message.
func (c *Client) advise(e *serverError) string {
	s := c.form().server
	switch {
	case e.garbled():
		return ""
	case e.overflow():
		return "; " + cmp.Or(s.kind.raise, "set the window with --context")
	case e.status == http.StatusUnauthorized, e.status == http.StatusForbidden, e.says("api key"):
		if c.src.APIKey == "" {
			return "; give the source an api_key, or set MINION_API_KEY"
		}
		return "; check the source's API key"
	case e.status == http.StatusPaymentRequired, e.says("insufficient_quota", "insufficient balance"):
		return "; check the account's credit"
	case e.loading():
		return "; wait until it has loaded"
	case e.wait > maxWait:
		return fmt.Sprintf("; try again in %v", e.wait.Round(time.Second))
	case e.refusesTools():
		return `; set tool_calls = "auto" for this source`
	case e.wrongModel() && len(s.models) > 0:
		return "; choose with --model from " + spell.List(s.models, namedModels) + spell.Hint(s.model, s.models)
	case e.wrongModel():
		return "; check the name given to --model"
	case isNoSuchPath(e):
		return "; check the base URL"
	case e.says("jinja", "template", "must alternate"):
		return `; use the model's own chat template, or set tool_calls = "text" for this source`
	}
	return ""
}
