package main

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
)

var corners = vectors{2, []float32{0, 0, 3, 0, 0, 4}}

func TestRequests(t *testing.T) {
	tests := []struct {
		body   string
		status int
		want   string
	}{
		{`{"queries": [[3, 4], [0, 1]], "k": 1}`, 200, `{"neighbours":[[{"index":2,"distance":9}],[{"index":0,"distance":1}]]}`},
		{`{"queries": [[3, 4]]}`, 200, `[[{"index":2,"distance":9},{"index":1,"distance":16},{"index":0,"distance":25}]]`},
		{``, 400, "the body must be like"},
		{`{"query": [1, 2]}`, 400, `unknown field "query"`},
		{`{"queries": [[1, 2]]} {}`, 400, "goes on after the request"},
		{`{"queries": []}`, 400, "there are 0 queries"},
		{`{"queries": [` + strings.Repeat("[1,2],", maxQueries) + `[1,2]]}`, 400, "there are 257 queries"},
		{`{"queries": [[1, 2], [1]]}`, 400, "query 1 has 1 components, and the vectors have 2"},
		{`{"queries": [[1, null]]}`, 400, "null is not a float32"},
		{`{"queries": [[1, "2"]]}`, 400, `"2" is not a float32`},
		{`{"queries": [[1, 1e30]]}`, 400, "query 0: component 1 is 1e+30"},
		{`{"queries": [[1, 2]], "k": 0}`, 400, "k is 0, and must be from 1 to 3"},
		{`{"queries": [[1, 2]], "k": 4}`, 400, "k is 4, and must be from 1 to 3"},
		{`{"queries": "` + strings.Repeat("x", maxBody), 413, "longer than 1048576 bytes"},
	}
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		h := mustIndex(t, ctx, corners).handler()
		for _, tt := range tests {
			w := httptest.NewRecorder()
			h.ServeHTTP(w, httptest.NewRequest(http.MethodPost, "/search", strings.NewReader(tt.body)))
			if w.Code != tt.status || !strings.Contains(w.Body.String(), tt.want) {
				t.Errorf("%.50s: got %d %s, want %d %s", tt.body, w.Code, w.Body, tt.status, tt.want)
			}
		}

		gone, cancel := context.WithCancel(t.Context())
		cancel()
		w := httptest.NewRecorder()
		h.ServeHTTP(w, httptest.NewRequestWithContext(gone, http.MethodPost, "/search", strings.NewReader(tests[0].body)))
		if w.Code != http.StatusServiceUnavailable {
			t.Errorf("a cancelled request got %d %s", w.Code, w.Body)
		}
	})
}

// watchedListener tells when it has been closed.
type watchedListener struct {
	net.Listener
	closed func()
}

func (l watchedListener) Close() error {
	defer l.closed()
	return l.Listener.Close()
}

func TestShutdownFinishesRequests(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		h := mustIndex(t, ctx, corners).handler()
		l, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		running, stop := context.WithCancel(t.Context())
		defer stop()
		listening, closed := context.WithCancel(t.Context())
		served := make(chan error, 1)
		go func() {
			served <- serve(running, watchedListener{l, closed}, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				stop()
				<-listening.Done()
				h.ServeHTTP(w, r)
			}))
		}()

		client := http.Client{Transport: &http.Transport{}}
		reply, err := client.Post("http://"+l.Addr().String()+"/search", "application/json", strings.NewReader(`{"queries": [[3, 1]], "k": 1}`))
		if err != nil {
			t.Fatal(err)
		}
		defer reply.Body.Close()
		if body, err := io.ReadAll(reply.Body); err != nil || !strings.Contains(string(body), `{"index":1,"distance":1}`) {
			t.Errorf("got %s, %v", body, err)
		}
		if err := <-served; err != nil {
			t.Error(err)
		}
	})
}
