package session

import (
	"bytes"
	"net/http"
	"sync/atomic"
	"time"

	"minion/pkg/chat"
)

const (
	postTimeout = 1500 * time.Millisecond
	closeWait   = time.Second // how long Close waits for the last post
)

// metrics posts a session's totals, one post at a time and in order.
type metrics struct {
	last chat.Usage  // the totals that were last handed over
	next chan []byte // holds the newest body that is not yet posted
	done chan struct{}
	off  atomic.Bool // a post has failed
}

// push hands the totals over if they have changed. It never waits.
func (s *Session) push() {
	m, u := &s.metrics, s.Usage
	if s.store.MetricsURL == "" || u.Requests == m.last.Requests || m.off.Load() {
		return
	}
	m.last = u
	body, _ := chat.Marshal(map[string]any{ // texts and numbers always encode
		"session_id": s.ID, "model": s.Model, "source": s.Source,
		"input_tokens": u.Input, "output_tokens": u.Output, "cache_read_tokens": u.CacheRead, "reasoning_tokens": u.Reasoning,
		"api_calls": u.Requests, "started_at": s.started, "ended_at": seconds(s.Updated),
	})
	if m.next == nil {
		m.next, m.done = make(chan []byte, 1), make(chan struct{})
		go m.run(s.store.MetricsURL, m.next)
	}
	select {
	case <-m.next: // the totals are cumulative, so the newer stand for both
	default:
	}
	m.next <- body
}

func (m *metrics) run(url string, bodies <-chan []byte) {
	defer close(m.done)
	client := &http.Client{Timeout: postTimeout, Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true}}
	for body := range bodies {
		resp, err := client.Post(url, "application/json", bytes.NewReader(body))
		if err == nil {
			resp.Body.Close()
		}
		if err != nil || resp.StatusCode >= http.StatusBadRequest {
			m.off.Store(true)
			return
		}
	}
}

// wait ends the posting, after the last totals if they go quickly.
func (m *metrics) wait() {
	if m.next == nil {
		return
	}
	close(m.next)
	m.next = nil
	select {
	case <-m.done:
	case <-time.After(closeWait):
	}
}
