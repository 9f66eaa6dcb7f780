package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/gpu"
	. "github.com/weft-gpu/weft/internal/testing/checktest"
	"github.com/weft-gpu/weft/tensor/tensorfile"
)

var models = flag.String("models", "testdata", "a `folder` that testdata/models.py has filled")

func stream(t *testing.T) *cuda.Stream {
	ctx := Try(cuda.Open()).Must(t)
	t.Cleanup(func() { OK(t, ctx.Close()) })
	return ctx.Stream()
}

func readLogits(t *testing.T, path string) []float32 {
	s, f := stream(t), Try(tensorfile.Open(path)).Must(t)
	defer f.Close()
	x := Try(tensorfile.Read[float32](s, f, "")).Must(t)
	logits := make([]float32, x.Len())
	OK(t, x.Download(s, logits))
	return logits
}

func greedy(limit int) request {
	return request{limit: limit, sampling: sampling{TopK: 3}, progress: io.Discard}
}

// The reference is in float32. Activations that feed a product are rounded to the weights' type here.
func TestLogitsAreThoseOfTransformers(t *testing.T) {
	defer func(usual int) { batchTokens = usual }(batchTokens)
	batchTokens = 50 // so that the longest prompt takes several
	for name, tolerance := range map[string]float64{"llama3": 0.08, "mistral": 0.08, "qwen2": 0.01, "biased": 1e-4} {
		t.Run(name, func(t *testing.T) {
			dir := filepath.Join(*models, name)
			var want struct{ Prompt, Added []int }
			OK(t, readJSON(filepath.Join(dir, "tokens.json"), &want))
			r, said := greedy(len(want.Added)), new(strings.Builder)
			r.logitsFile = filepath.Join(t.TempDir(), "logits.npy")
			prompt := strings.Trim(fmt.Sprint(want.Prompt), "[]")
			Try(run(said, dir, prompt, false, r)).Must(t)
			Equal(t, "the output", said.String(), prompt+" "+strings.Trim(fmt.Sprint(want.Added), "[]")+"\n")

			got, exact := readLogits(t, r.logitsFile), readLogits(t, filepath.Join(dir, "logits.npy"))
			Equal(t, "logits", len(got), len(exact))
			var worst float64
			for i := range got {
				worst = max(worst, math.Abs(float64(got[i]-exact[i])))
			}
			if t.Logf("the greatest error is %g", worst); !(worst <= tolerance) {
				t.Errorf("that is above %g", tolerance)
			}
		})
	}
}

// edited returns a copy of a tiny model, with some changes to its config.
func edited(t *testing.T, name, changes string) string {
	dir := filepath.Join(t.TempDir(), name)
	OK(t, os.CopyFS(dir, os.DirFS(filepath.Join("testdata", name))))
	path := filepath.Join(dir, "config.json")
	var fields map[string]json.RawMessage
	OK(t, readJSON(path, &fields))
	OK(t, json.Unmarshal([]byte("{"+changes+"}"), &fields))
	OK(t, os.WriteFile(path, Try(json.Marshal(fields)).Must(t), 0o600))
	return dir
}

func TestWhatCannotBeRunIsRefusedByName(t *testing.T) {
	for _, c := range []struct{ changes, prompt, want string }{
		{`"architectures": ["GemmaForCausalLM"]`, "1", `"GemmaForCausalLM" is none of`},
		{`"quantization_config": {"bits": 4}`, "1", "quantized"},
		{`"hidden_act": "gelu"`, "1", `"gelu"`},
		{`"rope_parameters": {"rope_type": "longrope"}`, "1", `"longrope"`},
		{`"partial_rotary_factor": 0.5`, "1", "partial_rotary_factor is 0.5"},
		{`"num_attention_heads": 0`, "1", "each must be from 1"},
		{`"num_key_value_heads": 3`, "1", "can't share"},
		{`"num_hidden_layers": 1`, "1", `"model.layers.1.input_layernorm.weight", for which`},
		{`"num_hidden_layers": 3`, "1", "no model.layers.2.input_layernorm.weight"},
		{`"intermediate_size": 24`, "1", "has the shape [16 16], but config.json implies [24 16]"},
		{`"sliding_window": 2`, "1 2 3", "3 tokens, and the model takes 2"},
		{``, "1 61", "the model from 0 to 60"},
		{``, " ", "no tokens"},
		{``, "hello", `must be token ids`},
	} {
		_, err := run(io.Discard, edited(t, "mistral", c.changes), c.prompt, false, greedy(1))
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("with %s and the prompt %q: got %v, want %s", c.changes, c.prompt, err, c.want)
		}
	}
}

func TestATextEndsAtItsLastTokenOrPosition(t *testing.T) {
	var full struct{ Prompt, Added []int }
	OK(t, readJSON("testdata/mistral/tokens.json", &full))
	for changes, n := range map[string]int{
		fmt.Sprintf(`"eos_token_id": %d`, full.Added[1]):       1,
		fmt.Sprintf(`"eos_token_id": [60, %d]`, full.Added[0]): 0,
		`"max_position_embeddings": 2`:                         2,
	} {
		said := new(strings.Builder)
		Try(run(said, edited(t, "mistral", changes), fmt.Sprint(full.Prompt[0]), true, greedy(3))).Must(t)
		Equal(t, changes, "["+strings.TrimSpace(said.String())+"]", fmt.Sprint(slices.Concat(full.Prompt, full.Added[:n])))
	}
}

func TestAnOlderConfigMeansTheSame(t *testing.T) {
	want := Try(readConfig("testdata/biased")).Must(t)
	got := Try(readConfig(edited(t, "biased", `"rope_parameters": null, "head_dim": null, "rope_theta": 500, "rope_scaling": {"type": "linear", "factor": 2}`))).Must(t)
	Equal(t, "the head's size", got.HeadSize, want.HeadSize)
	Equal(t, "the same turns", slices.Equal(got.Rope.table(9, 3, 4), want.Rope.table(9, 3, 4)), true)
}

func TestTextsHaveTheTokensThatHuggingFaceGives(t *testing.T) {
	var styles map[string]struct {
		Tokenizer json.RawMessage
		Tokens    map[string][]int32
	}
	OK(t, readJSON("testdata/vocabularies.json", &styles))
	Equal(t, "styles", fmt.Sprint(slices.Sorted(maps.Keys(styles))), "[llama2 llama3 mistral]")
	for name, style := range styles {
		tokenizer := Try(parseTokenizer(style.Tokenizer)).Must(t)
		for prompt, want := range style.Tokens {
			Equal(t, name+": "+prompt, fmt.Sprint(Try(tokenizer.encode(prompt)).Must(t)), fmt.Sprint(want))
			var back strings.Builder
			for _, token := range want[1:] {
				back.WriteString(tokenizer.decode(token))
			}
			Equal(t, name, strings.TrimLeft(back.String(), " "), strings.TrimLeft(prompt, " "))
		}
	}
}

func TestTokensAreDrawnByTheirSoftmax(t *testing.T) {
	const draws, temperature = 3000, 2
	s := stream(t)
	chances := map[int]float64{0: 0.5, 1: 0.3, 33: 0.2} // the last shares a lane with another
	logits, best := slices.Repeat([]float32{-100}, 40), make([]int, 40)
	for i, p := range chances {
		logits[i], best[i] = float32(temperature*math.Log(p)), i
	}
	tokens, position := zeroSlice[int32](s, draws+1), zeroSlice[int32](s, 1)
	onDevice, bestOnDevice := Try(cuda.Upload(s, logits)).Must(t), Try(cuda.Upload(s, best)).Must(t)
	for range draws {
		OK(t, launchDraw(s, cuda.Threads(gpu.WarpSize), tokens, position, onDevice, bestOnDevice, sampling{Temperature: temperature, Seed: 5}))
	}
	drawn := make([]int32, draws)
	OK(t, tokens.Slice(1, draws+1).Download(s, drawn))
	shares := map[int]float64{}
	for _, token := range drawn {
		shares[int(token)] += 1.0 / draws
	}
	for token, p := range chances {
		if math.Abs(shares[token]-p) > 0.03 {
			t.Errorf("token %d was %.3f of the draws, want %v", token, shares[token], p)
		}
	}
}
