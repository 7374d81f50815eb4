package session

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"reflect"
	"testing"

	"minion/pkg/chat"
)

// receiver hands over each post, and then waits to be told its status.
func receiver(t *testing.T) (url string, posts chan map[string]any, status chan int) {
	posts, status = make(chan map[string]any, 10), make(chan int, 10)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var body map[string]any
		if err := json.NewDecoder(r.Body).Decode(&body); err != nil || r.Header.Get("Content-Type") != "application/json" {
			t.Errorf("got %v, %v", r.Header, err)
		}
		posts <- body
		select {
		case code := <-status:
			w.WriteHeader(code)
		case <-t.Context().Done():
		}
	}))
	t.Cleanup(server.Close)
	return server.URL, posts, status
}

func TestMetricsCarryTotalsOnAndNeverHoldUpASave(t *testing.T) {
	store := newStore(t)
	url, posts, status := receiver(t)
	store.MetricsURL = url
	put(t, store, "old.json", pythonFile)
	s := must(store.Open("old"))
	check(t, s.Save()) // nothing new to post
	step := func() {
		s.Usage.Add(chat.Usage{Input: 1, Output: 2, CacheRead: 3, Reasoning: 4, Requests: 1})
		check(t, s.Save())
	}
	step()
	want := map[string]any{"session_id": "old", "model": "m", "source": "box", "input_tokens": 11.0, "output_tokens": 22.0,
		"cache_read_tokens": 33.0, "reasoning_tokens": 44.0, "api_calls": 3.0, "started_at": 1699999999.5, "ended_at": seconds(s.Updated)}
	if got := <-posts; !reflect.DeepEqual(got, want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
	for range 2 { // while the first post has no answer
		s.Usage.Requests++
		s.push()
	}
	status <- http.StatusOK
	status <- http.StatusOK
	check(t, s.Close())
	if got := <-posts; got["api_calls"] != 5.0 {
		t.Errorf("the last post is %v", got)
	}
}

func TestFailedPostEndsThePosting(t *testing.T) {
	store := newStore(t)
	url, posts, status := receiver(t)
	store.MetricsURL = url
	status <- http.StatusInternalServerError
	s := start(t, store, "s", "x")
	s.Usage.Requests++
	check(t, s.Save())
	<-s.metrics.done
	s.Usage.Requests++
	if check(t, errors.Join(s.Save(), s.Close())); len(posts) != 1 {
		t.Errorf("there were %d posts", len(posts))
	}
}
