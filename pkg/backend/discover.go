package backend

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	"minion/pkg/spell"
)

const (
	smallWindow  = 8192        // below this a task spends its time on compaction
	patience     = time.Second // how long a request with a known model waits for discovery
	maxRefreshes = 3
	namedModels  = 20 // in an error
)

// A server is what discovery has found.
type server struct {
	kind     *kind
	model    string
	models   []string
	window   int
	loaded   bool
	stale    bool           // asking again after a reply may tell more
	noTools  bool           // it would refuse tools, or drop them silently
	oneCall  bool           // its template shows only the first call of a message
	sampling map[string]any // the model's own, where the server would override it
}

var errNoModel = errors.New("the server has no model; load one (for Ollama: ollama pull NAME)")

// A ModelChoiceError reports that a server offers several models, and that
// none is loaded or named.
type ModelChoiceError struct{ Models []string }

func (e *ModelChoiceError) Error() string {
	return "the server offers several models; choose one with --model: " + spell.List(e.Models, namedModels)
}

// A search is one run of discovery.
type search struct {
	began time.Time
	done  chan struct{}
	err   error // set before done is closed
}

// discover returns the search that is running or has succeeded, or starts one.
func (c *Client) discover() *search {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.search == nil || c.search.err != nil {
		s := &search{began: time.Now(), done: make(chan struct{})}
		c.search = s
		go func() {
			found, err := c.survey(context.Background())
			c.mu.Lock()
			defer c.mu.Unlock()
			c.server, s.err = found, err
			close(s.done)
		}()
	}
	return c.search
}

// await waits until enough is known to send a request.
func (c *Client) await(ctx context.Context) error {
	s := c.discover()
	var enough <-chan time.Time
	if c.src.Model != "" {
		if c.assume().kind.host != "" {
			return nil
		}
		enough = time.After(c.patience - time.Since(s.began))
	}
	select {
	case <-s.done:
		return s.err
	case <-enough:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// refresh asks again, now that a reply has made the server load the model.
func (c *Client) refresh(ctx context.Context) {
	c.mu.Lock()
	due := c.server.stale && c.refreshes < maxRefreshes
	if due {
		c.refreshes++
	}
	model := c.server.model
	c.mu.Unlock()
	if !due {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout/2)
	defer cancel()
	if found, err := c.survey(ctx); err == nil && ctx.Err() == nil && found.model == model {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.server = found
	}
}

// assume returns what the source alone tells of its server.
func (c *Client) assume() server {
	s := server{kind: otherFar, model: c.src.Model}
	if c.link.private && !c.src.Hosted {
		s.kind = otherNear
	}
	for _, k := range kinds {
		if k.host != "" && strings.HasPrefix(c.link.given.Host, k.host) || c.src.Hosted && k.ready == c.src.Name {
			s.kind = k
		}
	}
	return s
}

// survey asks the server what it is and what it serves. It loads no model.
func (c *Client) survey(ctx context.Context) (server, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	s := c.assume()
	offers, err := listModels(ctx, c.link)
	if err != nil {
		// A server need not list its models, if the chat can tell what is wrong.
		e, answered := errors.AsType[*serverError](err)
		if s.model != "" && (answered && !e.loading() || ctx.Err() != nil) {
			s.stale = answered && e.status >= 500
		} else if !answered || e.passing() || e.status == http.StatusUnauthorized {
			return s, err
		}
	}
	for _, k := range kinds {
		if len(offers) > 0 && k.owner != "" && k.owner == offers[0].Owner {
			s.kind = k
		}
	}
	if s.kind == otherNear || s.kind == otherFar {
		c.identify(ctx, &s, offers)
	}
	chosen, err := s.choose(offers)
	if err != nil {
		return s, err
	}
	s.window, s.loaded = chosen.window(), chosen.loaded(s.kind)
	c.inspect(ctx, &s, chosen)
	s.stale = s.stale || s.kind.local && !s.loaded
	return s, nil
}

// An offer is an entry of a server's list of models.
type offer struct {
	ID     string
	Owner  string `json:"owned_by"`
	Type   string
	Status status
	Meta   windows
	windows
}

type status struct{ Value string }

// windows holds the names under which servers give the window in use. Those
// of the trained maximum, such as n_ctx_train, are left out on purpose.
type windows struct {
	NCtx           int `json:"n_ctx"`
	MaxModelLen    int `json:"max_model_len"`
	ContextLength  int `json:"context_length"`
	ContextWindow  int `json:"context_window"`
	MaxInputTokens int `json:"max_input_tokens"`
}

func (w windows) first() int {
	return max(0, cmp.Or(w.NCtx, w.MaxModelLen, w.ContextLength, w.ContextWindow, w.MaxInputTokens))
}

func (o offer) window() int { return cmp.Or(o.Meta.first(), o.first()) }

func (o offer) loaded(k *kind) bool {
	return o.Status.Value == "loaded" || o.Status.Value == "" && (k == llamaCpp || k == vLLM || k == sgLang)
}

func (o offer) is(model string) bool {
	return strings.EqualFold(o.ID, model) || strings.EqualFold(o.ID, model+":latest") || path.Base(o.ID) == model
}

// listModels returns the models that can chat.
func listModels(ctx context.Context, l *link) ([]offer, error) {
	resp, err := l.api(ctx, "/models", nil, nil)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(io.LimitReader(resp.Body, maxBytes))
	if err != nil {
		return nil, &networkError{err}
	}
	var list struct {
		Object string
		Data   []offer
	}
	if decode(data, &list) && list.Data == nil {
		decode(data, &list.Data) // Together gives a bare list
	}
	if list.Data == nil && list.Object != "list" {
		return nil, &serverError{status: http.StatusNotFound, message: "the answer is not in the Chat Completions protocol"}
	}
	several := len(list.Data) > 1
	return slices.DeleteFunc(append([]offer{}, list.Data...), func(o offer) bool {
		return o.ID == "" || several && strings.Contains(strings.ToLower(o.ID+o.Type), "embed")
	}), nil
}

// choose settles on a model, and returns its offer if there is one.
func (s *server) choose(offers []offer) (offer, error) {
	for _, o := range offers {
		s.models = append(s.models, o.ID)
	}
	i := slices.IndexFunc(offers, func(o offer) bool { return o.loaded(s.kind) })
	switch {
	case offers == nil: // there is no list, and such a server has one model
		s.model = cmp.Or(s.model, "default")
		return offer{}, nil
	case s.model != "":
		i = slices.IndexFunc(offers, func(o offer) bool { return o.is(s.model) })
		if i < 0 && (len(offers) != 1 || offers[0].Status.Value != "") {
			return offer{Status: status{"unknown"}}, nil
		}
		return offers[max(i, 0)], nil // a server of one model may answer to any name
	case len(offers) == 0:
		return offer{}, errNoModel
	case i < 0 && len(offers) > 1:
		return offer{}, &ModelChoiceError{Models: s.models}
	}
	s.model = offers[max(i, 0)].ID
	return offers[max(i, 0)], nil
}

// warnings needs c.mu.
func (c *Client) warnings() (warnings []string) {
	s, window := c.server, c.window()
	raise := cmp.Or(s.kind.raise, "choose a model with a larger window")
	if s.window > 0 && c.src.Context > s.window {
		warnings = append(warnings, fmt.Sprintf("the context is set to %d tokens, but the server has only %d; %s", c.src.Context, s.window, raise))
	}
	if window > 0 && window < smallWindow {
		if window == c.src.Context && window != s.window {
			raise = "raise --context, or the source's context"
		} else if s.kind.cuts {
			raise = s.kind.name + " silently cuts what does not fit; " + raise
		}
		warnings = append(warnings, fmt.Sprintf("a window of %d tokens is small for coding; %s", window, raise))
	}
	return warnings
}
