package backend

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"minion/pkg/config"
)

// detectTimeout is the wait for a port that accepts and does not answer.
const detectTimeout = 2 * time.Second

// Detect returns the first of urls at which a model server answers. It asks
// them all at once, and sends no key.
func Detect(ctx context.Context, urls []string) (config.Source, error) {
	asking, cancel := context.WithTimeout(ctx, detectTimeout)
	defer cancel()
	answers := make([]chan error, len(urls))
	for i, u := range urls {
		answers[i] = make(chan error, 1)
		go func() {
			l := newLink(config.Source{BaseURL: u}, nil)
			defer l.client.CloseIdleConnections()
			offers, err := listModels(asking, l)
			if err == nil && len(offers) == 0 || isNoSuchPath(err) && takesOnlyChats(asking, l) {
				err = errNoModel
			}
			answers[i] <- err
		}()
	}
	second := "" // a server that lists no model, or wants a key
	for i, u := range urls {
		err := <-answers[i]
		e, answered := errors.AsType[*serverError](err)
		if err == nil || answered && e.loading() {
			return config.Source{Name: "local", BaseURL: u}, nil
		}
		if errors.Is(err, errNoModel) || answered && e.status == http.StatusUnauthorized && e.structured {
			second = cmp.Or(second, u)
		}
	}
	if second == "" {
		return config.Source{}, cmp.Or(ctx.Err(), fmt.Errorf("no model server answers at %s; start one, "+
			"such as `llama-server -m MODEL.gguf -c 32768` or `ollama serve`, or name yours with --url", strings.Join(urls, ", ")))
	}
	return config.Source{Name: "local", BaseURL: second}, nil
}

// takesOnlyChats reports whether the chat endpoint is there, and wants a POST.
func takesOnlyChats(ctx context.Context, l *link) bool {
	resp, err := l.do(ctx, l.base()+"/chat/completions", nil, nil)
	if err == nil {
		resp.Body.Close()
	}
	e, ok := errors.AsType[*serverError](err)
	return ok && e.status == http.StatusMethodNotAllowed
}
