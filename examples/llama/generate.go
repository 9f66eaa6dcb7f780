package main

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/examples/internal/progress"
	"github.com/weft-gpu/weft/tensor"
	"github.com/weft-gpu/weft/tensor/tensorfile"
)

// request is a prompt, and how to go on from it.
type request struct {
	prompt []int32
	limit  int // of new tokens
	sampling
	// logitsFile, if set, gets the logits from which each new token was drawn.
	logitsFile string
	// emit is given each new token, other than one that ends the text.
	emit func(token int32)
	// progress shows the loading.
	progress io.Writer
}

// rate is how long some tokens took.
type rate struct {
	tokens int
	time   time.Duration
}

func (r rate) String() string {
	return fmt.Sprintf("%d tokens in %v, %.1f a second", r.tokens, r.time.Round(10*time.Microsecond), float64(r.tokens)/max(r.time, 1).Seconds())
}

type rates struct{ prefill, decode rate }

func (r *request) check(c *config) error {
	switch {
	case len(r.prompt) == 0:
		return errors.New("the prompt has no tokens")
	case slices.Min(r.prompt) < 0 || int(slices.Max(r.prompt)) >= c.Vocabulary:
		return fmt.Errorf("the prompt has tokens from %d to %d, and the model from 0 to %d", slices.Min(r.prompt), slices.Max(r.prompt), c.Vocabulary-1)
	case r.limit < 1:
		return fmt.Errorf("the number of new tokens is %d, and must be at least 1", r.limit)
	case len(r.prompt) > c.Positions:
		return fmt.Errorf("the prompt has %d tokens, and the model takes %d", len(r.prompt), c.Positions)
	}
	return r.sampling.check()
}

// generate loads a model whose weights are of type T, and continues the prompt.
func generate[T weight](s *cuda.Stream, c *config, from *checkpoint, r request) (rates, error) {
	s.StopOnError(true) // All that follows relies on this, and leaves its errors to the next wait.
	bar, loaded := progress.Start(r.progress, "loading", from.elements), 0
	m, err := loadModel[T](s, c, from, func(elements int) {
		loaded += elements
		bar.Set(loaded)
	})
	if bar.Close(); err != nil {
		return rates{}, err
	}
	r.limit = min(r.limit, c.Positions+1-len(r.prompt))
	d, err := newDecoder(s, m, len(r.prompt)+r.limit, r.sampling)
	if err != nil {
		return rates{}, err
	}
	start := time.Now()
	if err := d.prefill(s, r.prompt); err != nil {
		return rates{}, err
	}
	prefill := rate{len(r.prompt) - 1, time.Since(start)}
	decode, err := d.decode(s, r)
	return rates{prefill, decode}, err
}

// decode draws tokens until one ends the text. It looks at them only after each few steps.
func (d *decoder[T]) decode(s *cuda.Stream, r request) (rate, error) {
	var logits tensor.Tensor[float32]
	if r.logitsFile != "" {
		logits = zeros[float32](s, r.limit, d.Vocabulary)
	}
	start, steps, drawn := time.Now(), 0, 0
	for ended := false; !ended && drawn < r.limit; {
		tokens := make([]int32, min(8, r.limit-drawn))
		for range tokens {
			_ = d.step.Launch(s)
			if r.logitsFile != "" {
				_ = logits.Index(0, steps).Copy(s, tensor.Of(d.logits()))
			}
			steps++
		}
		if err := d.tokens.Slice(len(r.prompt)+drawn, len(r.prompt)+steps).Download(s, tokens); err != nil {
			return rate{}, err
		}
		for _, token := range tokens {
			drawn++
			if ended = slices.Contains(d.Ends, token); ended {
				break
			}
			r.emit(token)
		}
	}
	took := rate{steps, time.Since(start)}
	if r.logitsFile == "" {
		return took, nil
	}
	return took, tensorfile.Save(s, r.logitsFile, tensorfile.Named("logits", logits.Slice(0, 0, drawn)))
}
