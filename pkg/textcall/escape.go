package textcall

import (
	"strings"

	"minion/pkg/chat"
)

// mark breaks a marker when it follows the marker's first character.
const mark = "·"

// Escape makes the call markers and chat control tokens in text harmless, by
// putting a middle dot into each. One that has dots already gets one more, so
// that Unescape gives back any text exactly.
func Escape(text string) string {
	return rewriteMarkers(text, func(marks string) string { return marks + mark })
}

// Unescape is the inverse of Escape.
func Unescape(text string) string {
	return rewriteMarkers(text, func(marks string) string { return strings.TrimPrefix(marks, mark) })
}

// EscapeArgs applies Escape to each string of valid JSON.
func EscapeArgs(args string) string { return rewriteStrings(args, Escape) }

// UnescapeArgs applies Unescape to each string of valid JSON.
func UnescapeArgs(args string) string { return rewriteStrings(args, Unescape) }

func rewriteMarkers(text string, rewrite func(marks string) string) string {
	var out strings.Builder
	copied := 0
	for i := range len(text) {
		if text[i] != '<' && text[i] != '[' {
			continue
		}
		rest := strings.TrimLeft(text[i+1:], mark)
		if isMarker(text[i], &cursor{s: rest}) {
			end := len(text) - len(rest)
			out.WriteString(text[copied : i+1])
			out.WriteString(rewrite(text[i+1 : end]))
			copied = end
		}
	}
	if copied == 0 {
		return text
	}
	return out.String() + text[copied:]
}

// isMarker reports whether a bracket and the text after it are a marker.
func isMarker(bracket byte, c *cursor) bool {
	closing := c.accept("/")
	if bracket == '<' && c.accept("｜") {
		return true
	}
	piped := c.accept("|")
	name := c.span(func(b byte) bool { return isName(b) || b == ':' || b == '"' })
	if bracket == '[' {
		switch name {
		case "minion_tool_call", "TOOL_REQUEST", "END_TOOL_REQUEST", "TOOL_RESULT", "END_TOOL_RESULT", "INST", "SYSTEM_PROMPT",
			"AVAILABLE_TOOLS", "TOOL_CALLS", "TOOL_RESULTS", "TOOL_CONTENT", "CALL_ID", "ARGS", "THINK", "gMASK":
			return c.peek("]")
		}
		return false
	}
	switch name {
	case "tools", "tool_call", "tool_calls", "tool_response", "function_calls", "invoke", "minimax:tool_call", "seed:tool_call":
		return c.peek(">", " ", "|>")
	case "function", "parameter":
		return c.peek("=") || closing && c.peek(">")
	case "think", "seed:think", "arg_key", "arg_value", "escape", "start_function_call", "end_function_call",
		"start_function_response", "end_function_response", "start_of_turn", "end_of_turn", "s", "bos", "eos", "sop":
		return c.peek(">", "|>")
	}
	return name != "" && (c.peek("|>") || piped && c.peek(">"))
}

// An unescaper applies Unescape to a text that comes in pieces.
type unescaper struct{ held string }

// next returns as much of the text as no further piece can change.
func (u *unescaper) next(piece string) string {
	const longestMarker = 256
	text, end := u.held+piece, len(u.held)+len(piece)
	if i := strings.LastIndexAny(text, "<["); i >= 0 && end-i < longestMarker {
		c := cursor{s: text, i: i + 1}
		marked := false
		for c.accept(mark) {
			marked = true
		}
		if marked && isMarker(text[i], &c) {
			c.short = false
		}
		if c.short {
			end = i
		}
	}
	u.held = text[end:]
	return Unescape(text[:end])
}

// rewriteStrings keeps every byte of args but those of the strings that change.
func rewriteStrings(args string, rewrite func(string) string) string {
	if !strings.ContainsAny(args, "<[") && !strings.Contains(args, `\u`) {
		return args
	}
	var out strings.Builder
	for c := (&cursor{s: args}); c.err == nil && !c.atEnd(); {
		out.WriteString(c.span(func(b byte) bool { return b != '"' }))
		if c.accept(`"`) {
			quoted := c.jsonString()
			old := unquote(quoted)
			if text := rewrite(old); text != old {
				quoted = chat.Quote(text)
			}
			out.WriteString(quoted)
		}
	}
	return out.String()
}
