package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"strconv"
	"time"
)

const (
	maxBody    = 1 << 20 // bytes
	maxQueries = 256     // in a request
	maxPending = 256     // requests, in flight or waiting
	patience   = 30 * time.Second
)

type request struct {
	Queries [][]component `json:"queries"`
	K       int           `json:"k"`
}

// component is a float32 that refuses null, which package json would take for 0.
type component float32

func (c *component) UnmarshalJSON(text []byte) error {
	v, err := strconv.ParseFloat(string(text), 32)
	if err != nil {
		return fmt.Errorf("%.40s is not a float32", text)
	}
	*c = component(v)
	return nil
}

type response struct {
	Neighbours [][]neighbour `json:"neighbours"`
}

// parse reads a request, and checks it against the index.
func (x *index) parse(body io.Reader) (queries [][]float32, k int, err error) {
	req := request{K: min(10, x.n)}
	decoder := json.NewDecoder(body)
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&req); err != nil {
		return nil, 0, fmt.Errorf(`the body must be like {"queries": [[0.5, ...]], "k": 10}: %w`, err)
	}
	if _, err := decoder.Token(); err != io.EOF {
		return nil, 0, errors.Join(errors.New("the body goes on after the request"), err)
	}
	if most := min(maxK, x.n); req.K < 1 || req.K > most {
		return nil, 0, fmt.Errorf("k is %d, and must be from 1 to %d", req.K, most)
	}
	if n := len(req.Queries); n < 1 || n > maxQueries {
		return nil, 0, fmt.Errorf("there are %d queries, and there must be from 1 to %d", n, maxQueries)
	}
	for i, given := range req.Queries {
		if len(given) != x.dim {
			return nil, 0, fmt.Errorf("query %d has %d components, and the vectors have %d", i, len(given), x.dim)
		}
		query := make([]float32, x.dim)
		for j, c := range given {
			if err := checkValue(j, float64(c)); err != nil {
				return nil, 0, fmt.Errorf("query %d: %w", i, err)
			}
			query[j] = float32(c)
		}
		queries = append(queries, query)
	}
	return queries, req.K, nil
}

func (x *index) handler() http.Handler {
	pending := make(chan struct{}, maxPending)
	mux := http.NewServeMux()
	mux.HandleFunc("POST /search", func(w http.ResponseWriter, r *http.Request) {
		select {
		case pending <- struct{}{}:
			defer func() { <-pending }()
		default:
			http.Error(w, "too many requests are waiting; try again", http.StatusServiceUnavailable)
			return
		}
		queries, k, err := x.parse(http.MaxBytesReader(w, r.Body, maxBody))
		if _, tooLong := errors.AsType[*http.MaxBytesError](err); tooLong {
			http.Error(w, fmt.Sprintf("the body is longer than %d bytes", maxBody), http.StatusRequestEntityTooLarge)
			return
		} else if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		// The request's context also ends when its client goes away.
		ctx, cancel := context.WithTimeout(r.Context(), patience)
		defer cancel()
		found, err := x.search(ctx, queries, k)
		switch {
		case err == nil:
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(response{found}) // fails only if the client has gone
		case ctx.Err() != nil:
			http.Error(w, "the search was given up: "+err.Error(), http.StatusServiceUnavailable)
		default:
			log.Print(err)
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	})
	return mux
}

// serve answers requests until ctx ends, and then finishes those that it has.
func serve(ctx context.Context, l net.Listener, h http.Handler) error {
	server := &http.Server{Handler: h, MaxHeaderBytes: 16 << 10, ReadTimeout: patience, WriteTimeout: 3 * patience}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(l) }()
	select {
	case err := <-failed:
		return errors.Join(err, server.Close())
	case <-ctx.Done():
		return server.Shutdown(context.Background()) // the timeouts above bound the wait
	}
}
