package backend

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"

	"minion/pkg/chat"
)

// props is llama.cpp's description of itself.
type props struct {
	Settings *windows `json:"default_generation_settings"`
	Caps     struct {
		Tools    *bool `json:"supports_tools"`
		Calls    *bool `json:"supports_tool_calls"`
		Parallel *bool `json:"supports_parallel_tool_calls"`
	} `json:"chat_template_caps"`
}

// identify tells the servers whose list of models does not name them by their
// own endpoints, and marks the offers that they have loaded.
func (c *Client) identify(ctx context.Context, s *server, offers []offer) {
	if c.src.Hosted || !c.link.private && slices.ContainsFunc(offers, func(o offer) bool { return o.window() > 0 }) {
		return
	}
	var (
		wg               sync.WaitGroup
		running, studios map[string]int
		p                props
	)
	wg.Go(func() { running = c.askOllama(ctx) })
	wg.Go(func() { studios = c.askLMStudio(ctx) })
	c.link.ask(ctx, "/props", nil, &p)
	wg.Wait()
	switch {
	case running != nil:
		s.kind = ollama
		c.nameRunner(running, offers)
	case studios != nil:
		s.kind, running = lmStudio, studios
	case p.Settings != nil:
		s.kind = llamaCpp
		return
	default:
		return
	}
	for i, o := range offers {
		offers[i] = offer{ID: o.ID, Status: status{"unloaded"}}
		if window, ok := running[o.ID]; ok {
			offers[i].Status.Value, offers[i].NCtx = "loaded", window
		}
	}
}

// askOllama returns the window of each loaded model, or nil if this is not Ollama.
func (c *Client) askOllama(ctx context.Context) map[string]int {
	var ps struct {
		Models []struct {
			Name, Model string
			windows
		}
	}
	if !c.link.ask(ctx, "/api/ps", nil, &ps) || ps.Models == nil {
		return nil
	}
	running := map[string]int{}
	for _, m := range ps.Models {
		running[cmp.Or(m.Name, m.Model)] = m.first()
	}
	return running
}

// nameRunner allows for Ollama running the models that share weights under
// the name of the first. After a reply, the only one running is ours.
func (c *Client) nameRunner(running map[string]int, offers []offer) {
	c.mu.Lock()
	defer c.mu.Unlock()
	i := slices.IndexFunc(offers, func(o offer) bool { return o.is(c.src.Model) })
	if windows := slices.Collect(maps.Values(running)); c.refreshes > 0 && len(windows) == 1 && i >= 0 {
		running[offers[i].ID] = windows[0]
	}
}

// askLMStudio is like askOllama. LM Studio answers 200 on any path.
func (c *Client) askLMStudio(ctx context.Context) map[string]int {
	var list struct {
		Models []struct {
			Key       string
			Instances []struct {
				ID     string
				Config windows
			} `json:"loaded_instances"`
		}
		Data []struct { // before 0.4
			ID, State string
			Window    int `json:"loaded_context_length"`
		}
	}
	running := map[string]int{}
	if c.link.ask(ctx, "/api/v1/models", nil, &list) && len(list.Models) > 0 && list.Models[0].Key != "" {
		for _, m := range list.Models {
			for _, instance := range m.Instances {
				running[m.Key], running[instance.ID] = instance.Config.first(), instance.Config.first()
			}
		}
		return running
	}
	if !c.link.ask(ctx, "/api/v0/models", nil, &list) || len(list.Data) == 0 || list.Data[0].State == "" {
		return nil
	}
	for _, m := range list.Data {
		if m.State == "loaded" {
			running[m.ID] = m.Window
		}
	}
	return running
}

// inspect learns what the list of models does not tell of the chosen one.
func (c *Client) inspect(ctx context.Context, s *server, chosen offer) {
	switch {
	case s.kind == ollama:
		c.inspectOllama(ctx, s)
	case s.kind == gemini:
		c.inspectGemini(ctx, s)
	case s.kind == llamaCpp && chosen.Status.Value == "":
		s.loaded = true
		c.inspectProps(ctx, s, "/props")
	case (s.kind == llamaCpp || s.kind == llamaSwap) && s.loaded: // to ask sooner would load the model
		c.inspectProps(ctx, s, "/props?model="+url.QueryEscape(s.model))
	}
}

func (c *Client) inspectProps(ctx context.Context, s *server, endpoint string) {
	var p props
	if !c.link.ask(ctx, endpoint, nil, &p) || p.Settings == nil {
		return
	}
	denied := func(b *bool) bool { return b != nil && !*b }
	s.window = cmp.Or(p.Settings.first(), s.window)
	s.noTools = denied(p.Caps.Tools) || denied(p.Caps.Calls)
	s.oneCall = denied(p.Caps.Parallel)
}

func (c *Client) inspectOllama(ctx context.Context, s *server) {
	var show struct {
		Capabilities []string
		Parameters   string
	}
	if !c.link.ask(ctx, "/api/show", []byte(`{"model":`+chat.Quote(s.model)+"}"), &show) {
		return
	}
	s.noTools = show.Capabilities != nil && !slices.Contains(show.Capabilities, "tools")
	s.sampling = map[string]any{}
	for line := range strings.Lines(show.Parameters) {
		name, value, _ := strings.Cut(line, " ")
		var number json.Number
		if json.Unmarshal([]byte(value), &number) != nil {
			continue
		}
		switch name {
		case "temperature", "top_p":
			s.sampling[name] = number
		case "num_ctx":
			window, _ := strconv.Atoi(number.String())
			s.window = cmp.Or(s.window, max(window, 0))
		}
	}
}

// inspectGemini asks the native API, which alone gives the window.
func (c *Client) inspectGemini(ctx context.Context, s *server) {
	src := c.src
	src.APIKey, src.Headers = "", map[string]string{"X-Goog-Api-Key": c.src.APIKey}
	native := newLink(src, nil)
	defer native.client.CloseIdleConnections()
	native.bases = []string{""}
	var model struct{ InputTokenLimit int }
	endpoint := strings.TrimSuffix(c.link.base(), "/openai") + "/models/" + strings.TrimPrefix(s.model, "models/")
	if native.ask(ctx, endpoint, nil, &model) {
		s.window = cmp.Or(max(model.InputTokenLimit, 0), s.window)
	}
}
