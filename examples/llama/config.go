package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// architectures are those that differ from Llama only in what config has, and in their biases.
var architectures = []string{"LlamaForCausalLM", "MistralForCausalLM", "Qwen2ForCausalLM"}

// config is what matters of config.json.
type config struct {
	Architectures []string  `json:"architectures"`
	Activation    string    `json:"hidden_act"`
	Quantization  *struct{} `json:"quantization_config"`

	Layers     int     `json:"num_hidden_layers"`
	Vocabulary int     `json:"vocab_size"`
	Hidden     int     `json:"hidden_size"`
	Inner      int     `json:"intermediate_size"`
	Heads      int     `json:"num_attention_heads"`
	KeyHeads   int     `json:"num_key_value_heads"`
	HeadSize   int     `json:"head_dim"`
	Epsilon    float32 `json:"rms_norm_eps"`
	Tied       bool    `json:"tie_word_embeddings"`

	Positions  int  `json:"max_position_embeddings"`
	Window     int  `json:"sliding_window"`
	UsesWindow bool `json:"use_sliding_window"`

	// Version 5 of transformers writes the first of these, and version 4 the other two.
	Rope        rope    `json:"rope_parameters"`
	RopeScaling *rope   `json:"rope_scaling"`
	RopeTheta   float64 `json:"rope_theta"`
	RopeShare   float64 `json:"partial_rotary_factor"`

	Ends tokenSet `json:"eos_token_id"`
}

// tokenSet is a number or a list in JSON.
type tokenSet []int32

func (s *tokenSet) UnmarshalJSON(text []byte) error {
	if text[0] != '[' && string(text) != "null" {
		text = fmt.Appendf(nil, "[%s]", text)
	}
	return json.Unmarshal(text, (*[]int32)(s))
}

func readJSON[T any](path string, v *T) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(text, v); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func readConfig(dir string) (*config, error) {
	path := filepath.Join(dir, "config.json")
	c := &config{Activation: "silu", Epsilon: 1e-6, Positions: 2048, UsesWindow: true, RopeTheta: 10000}
	if err := readJSON(path, c); err != nil {
		return nil, err
	}
	if c.RopeScaling != nil {
		c.Rope = *c.RopeScaling
	}
	c.Rope.Theta, c.Rope.Share = cmp.Or(c.Rope.Theta, c.RopeTheta), cmp.Or(c.Rope.Share, c.RopeShare, 1)
	c.Rope.Kind, c.Rope.Trained = cmp.Or(c.Rope.Kind, c.Rope.OldKind, "default"), cmp.Or(c.Rope.Trained, float64(c.Positions))
	c.KeyHeads, c.HeadSize = cmp.Or(c.KeyHeads, c.Heads), cmp.Or(c.HeadSize, c.Hidden/max(c.Heads, 1))
	if c.UsesWindow && c.Window > 0 {
		c.Positions = min(c.Positions, c.Window) // up to which a window hides nothing
	}
	if err := cmp.Or(c.check(), c.Rope.check()); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}

	var generation struct {
		Ends tokenSet `json:"eos_token_id"`
	}
	if err := readJSON(filepath.Join(dir, "generation_config.json"), &generation); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	c.Ends = append(c.Ends, generation.Ends...)
	return c, nil
}

func (c *config) check() error {
	const largest = 1 << 24
	sizes := []int{c.Layers, c.Vocabulary, c.Hidden, c.Inner, c.Heads, c.KeyHeads, c.Positions}
	switch name := strings.Join(c.Architectures, ", "); {
	case !slices.Contains(architectures, name):
		return fmt.Errorf("the architecture %q is none of %s", name, strings.Join(architectures, ", "))
	case c.Quantization != nil:
		return errors.New("the model is quantized: use one in bfloat16, float16 or float32")
	case c.Activation != "silu":
		return fmt.Errorf("the activation is %q, and must be silu", c.Activation)
	case slices.Min(sizes) < 1 || slices.Max(sizes) > largest:
		return fmt.Errorf("the numbers of layers, tokens, hidden and intermediate channels, heads, key heads and positions are %v, and each must be from 1 to %d", sizes, largest)
	case c.Heads%c.KeyHeads != 0:
		return fmt.Errorf("%d heads can't share %d key heads evenly", c.Heads, c.KeyHeads)
	case c.HeadSize < 2 || c.HeadSize%2 != 0 || c.HeadSize > largestHead:
		return fmt.Errorf("a head has %d channels, and must have an even number up to %d", c.HeadSize, largestHead)
	}
	return nil
}
