package backend

// A kind is a family of servers, and how it spells what the protocol leaves
// open. Fields of a request are given as JSON objects.
type kind struct {
	name  string
	owner string // its owned_by in the list of models
	host  string // for a hosted service: its address, and the name of its ready source
	ready string
	local bool // people run it themselves
	cuts  bool // it drops part of a prompt that is too long, and does not say so

	fields            string   // go with every request
	keepReasoning     string   // keep earlier reasoning in the prompt, and so in the cache
	thinkOn, thinkOff string   // switch reasoning
	reasoningKeys     []string // under which reasoning goes back
	sampler           []string // the keys against repetition that it takes, besides temperature and top_p
	sessionKey        string   // the field that keeps a session on one worker

	raise       string // how to get a larger window
	tools       string // how to get native tool calls
	cacheReport string // how to get a count of cached tokens
}

const (
	templateKeep = `{"chat_template_kwargs":{"preserve_thinking":true,"clear_thinking":false,"truncate_history_thinking":false}}`
	templateOn   = `{"chat_template_kwargs":{"enable_thinking":true,"thinking":true}}`
	templateOff  = `{"chat_template_kwargs":{"enable_thinking":false,"thinking":false}}`
	effortOn     = `{"reasoning_effort":"medium"}`
	effortOff    = `{"reasoning_effort":"none"}`
	typeOn       = `{"thinking":{"type":"enabled"}}`
	typeOff      = `{"thinking":{"type":"disabled"}}`
)

var (
	reasoningContent = []string{"reasoning_content"}
	llamaSampler     = []string{"min_p", "repeat_penalty", "repeat_last_n", "dry_multiplier", "dry_base", "dry_allowed_length", "dry_sequence_breakers"}
	pythonSampler    = []string{"min_p", "repetition_penalty"}
)

var (
	llamaCpp = &kind{
		name: "llama.cpp", owner: "llamacpp", local: true, fields: `{"return_progress":true}`,
		keepReasoning: templateKeep, thinkOn: templateOn, thinkOff: templateOff, reasoningKeys: reasoningContent, sampler: llamaSampler,
		raise: "start llama-server with -c 32768 (-np divides it among the slots)",
		tools: "start llama-server with --jinja and a model or --chat-template-file that has tools",
	}
	llamaSwap = &kind{
		name: "llama-swap", owner: "llama-swap", local: true, fields: `{"return_progress":true}`,
		keepReasoning: templateKeep, thinkOn: templateOn, thinkOff: templateOff, reasoningKeys: reasoningContent, sampler: llamaSampler,
		raise: "put -c 32768 in the model's cmd",
	}
	vLLM = &kind{
		name: "vLLM", owner: "vllm", local: true, reasoningKeys: []string{"reasoning_content", "reasoning"},
		keepReasoning: templateKeep, thinkOn: templateOn, thinkOff: templateOff, sampler: pythonSampler,
		raise:       "start vLLM with --max-model-len 32768",
		tools:       "start vLLM with --enable-auto-tool-choice and --tool-call-parser",
		cacheReport: "to see it, start vLLM with --enable-prompt-tokens-details",
	}
	sgLang = &kind{
		name: "SGLang", owner: "sglang", local: true, reasoningKeys: reasoningContent,
		keepReasoning: templateKeep, thinkOn: templateOn, thinkOff: templateOff, sampler: pythonSampler,
		raise:       "start SGLang with --context-length 32768",
		tools:       "start SGLang with --tool-call-parser",
		cacheReport: "to see it, start SGLang with --enable-cache-report",
	}
	ollama = &kind{
		name: "Ollama", local: true, cuts: true,
		thinkOn: effortOn, thinkOff: effortOff, reasoningKeys: []string{"reasoning"},
		raise: "start it with OLLAMA_CONTEXT_LENGTH=32768, or put PARAMETER num_ctx 32768 in a Modelfile",
		tools: "pull a model that has the tools capability",
	}
	lmStudio = &kind{
		name: "LM Studio", local: true, cuts: true,
		thinkOn: templateOn, thinkOff: templateOff, reasoningKeys: reasoningContent, sampler: []string{"repeat_penalty"},
		raise: "load the model with lms load --context-length 32768",
	}
	openAI = &kind{
		name: "OpenAI", host: "api.openai.com", ready: "openai",
		thinkOn: effortOn, thinkOff: effortOff, sessionKey: "prompt_cache_key",
	}
	openRouter = &kind{
		name: "OpenRouter", host: "openrouter.ai", ready: "openrouter", reasoningKeys: []string{"reasoning"}, sampler: pythonSampler,
		thinkOn: `{"reasoning":{"enabled":true}}`, thinkOff: `{"reasoning":{"effort":"none"}}`, sessionKey: "session_id",
	}
	together = &kind{
		name: "Together", host: "api.together.", ready: "together", reasoningKeys: []string{"reasoning"}, sampler: pythonSampler,
		keepReasoning: templateKeep, thinkOn: `{"reasoning":{"enabled":true}}`, thinkOff: `{"reasoning":{"enabled":false}}`,
	}
	gemini = &kind{
		name: "Gemini", host: "generativelanguage.googleapis.com", ready: "gemini", thinkOn: effortOn, thinkOff: effortOff,
	}
	zAI = &kind{
		name: "Z.ai", host: "api.z.ai", fields: `{"tool_stream":true}`, reasoningKeys: reasoningContent,
		keepReasoning: `{"thinking":{"type":"enabled","clear_thinking":false}}`, thinkOn: typeOn, thinkOff: typeOff,
	}
	deepSeek = &kind{
		name: "DeepSeek", host: "api.deepseek.com", thinkOn: typeOn, thinkOff: typeOff, reasoningKeys: reasoningContent,
	}

	// A server that is none of these is likely to be made of one of the first
	// few if it is near, and to be strict if it is not.
	otherNear = &kind{
		name: "OpenAI-compatible", reasoningKeys: reasoningContent, sampler: llamaSampler,
		keepReasoning: templateKeep, thinkOn: templateOn, thinkOff: templateOff,
	}
	otherFar = &kind{name: "OpenAI-compatible", thinkOn: effortOn, thinkOff: effortOff, reasoningKeys: reasoningContent}

	kinds = []*kind{llamaCpp, llamaSwap, vLLM, sgLang, ollama, lmStudio, openAI, openRouter, together, gemini, zAI, deepSeek}
)
