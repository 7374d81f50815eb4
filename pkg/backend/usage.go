package backend

import (
	"cmp"
	"time"

	"minion/pkg/chat"
)

type usage struct {
	Prompt     int        `json:"prompt_tokens"`
	Completion int        `json:"completion_tokens"`
	Total      int        `json:"total_tokens"`
	CacheHit   *int       `json:"prompt_cache_hit_tokens"`
	In         tokenKinds `json:"prompt_tokens_details"`
	Out        tokenKinds `json:"completion_tokens_details"`
	OutToo     tokenKinds `json:"output_tokens_details"`
}

type tokenKinds struct {
	Cached    *int `json:"cached_tokens"`
	Reasoning int  `json:"reasoning_tokens"`
}

// timings are llama.cpp's figures. Prompt leaves out the cached tokens.
type timings struct {
	Cached    int `json:"cache_n"`
	Prompt    int `json:"prompt_n"`
	Predicted int `json:"predicted_n"`
}

// count returns the server's figures for the reply m, or else an estimate.
func (s *stream) count(m chat.Message) chat.Usage {
	var (
		u usage
		t timings
	)
	if s.usage != nil {
		u = *s.usage
	}
	if s.timings != nil {
		t = *s.timings
	}
	prompt := max(cmp.Or(u.Prompt, t.Cached+t.Prompt, s.req.Estimate), 0)
	cached := min(max(*cmp.Or(u.In.Cached, u.CacheHit, &t.Cached), 0), prompt)
	output := max(u.Completion, t.Predicted)
	if u.Prompt > 0 {
		output = max(output, u.Total-u.Prompt) // Gemini leaves thinking out of the completion
	}
	if output <= 0 {
		output = chat.Tokens(m.Text) + chat.Tokens(m.Reasoning)
		for _, call := range m.Calls {
			output += chat.Tokens(call.Name + call.Args)
		}
	}
	reasoning := min(max(u.Out.Reasoning, u.OutToo.Reasoning, 0), output)
	total := chat.Usage{
		Input: prompt - cached, CacheRead: cached, Output: output - reasoning, Reasoning: reasoning, Context: prompt + output,
		Requests: 1, FirstToken: time.Since(s.began),
	}
	if !s.first.IsZero() {
		total.FirstToken, total.Generating = s.first.Sub(s.began), s.last.Sub(s.first)
	}
	return total
}
