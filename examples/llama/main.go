// Llama continues a text with a Llama-family language model, from a folder as Hugging Face's
// transformers saves it. It needs no library of NVIDIA's but the driver.
//
//	go run . path/to/Llama-3.2-1B "The warp and the weft"
//	go run . -n 8 testdata/llama3 "1 2 3"
//
// It is a module of its own, so that Weft doesn't depend on its tokenizer. See README.md.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/examples/internal/progress"
	"github.com/weft-gpu/weft/gpu"
)

func main() {
	log.SetFlags(0)
	r := request{progress: progress.Terminal()}
	flag.IntVar(&r.limit, "n", 128, "the most tokens to add")
	temperature := flag.Float64("temperature", 0.7, "how freely tokens are drawn: 0 takes the likeliest")
	flag.IntVar(&r.TopK, "top-k", 40, "draw from so many of the likeliest tokens")
	flag.Uint64Var(&r.Seed, "seed", 1, "the seed for drawing")
	flag.StringVar(&r.logitsFile, "logits", "", "save each new token's logits in a .npy `file`")
	ids := flag.Bool("ids", false, "take and give token ids, as with no tokenizer.json")
	flag.Usage = func() {
		log.Print("usage: llama [flags] FOLDER PROMPT")
		flag.PrintDefaults()
	}
	if flag.Parse(); flag.NArg() != 2 {
		flag.Usage()
		os.Exit(2)
	}
	r.Temperature = float32(*temperature)
	took, err := run(os.Stdout, flag.Arg(0), flag.Arg(1), *ids, r)
	if err != nil {
		log.Fatal("llama: ", err)
	}
	log.Printf("prefill: %v\ndecode: %v", took.prefill, took.decode)
}

// run writes the prompt, and what the model in dir adds to it.
func run(out io.Writer, dir, prompt string, ids bool, r request) (rates, error) {
	c, err := readConfig(dir)
	if err != nil {
		return rates{}, err
	}
	var spelling notation = numbers{}
	if !ids {
		if t, err := readTokenizer(dir); err == nil {
			spelling = t
		} else if !errors.Is(err, fs.ErrNotExist) {
			return rates{}, err
		}
	}
	if r.prompt, err = spelling.encode(prompt); err != nil {
		return rates{}, err
	}
	if err := r.check(c); err != nil {
		return rates{}, err
	}
	// The prompt waits for the first token, so that it comes after the progress bar.
	r.emit = func(token int32) {
		fmt.Fprint(out, prompt, spelling.decode(token))
		prompt = ""
	}
	took, err := generateFrom(dir, c, r)
	if err == nil {
		_, err = fmt.Fprintln(out, prompt)
	}
	return took, err
}

// generateFrom is generate, for the type of the weights in dir.
func generateFrom(dir string, c *config, r request) (rates, error) {
	from, err := openCheckpoint(dir)
	if err != nil {
		return rates{}, err
	}
	defer from.Close()
	if !from.has(embeddingName) {
		return rates{}, fmt.Errorf("the weights have no %s", embeddingName)
	}
	ctx, err := cuda.Open()
	if err != nil {
		return rates{}, err
	}
	defer ctx.Close()
	switch kind := from.unread[embeddingName].Type; kind {
	case "gpu.BFloat16":
		return generate[gpu.BFloat16](ctx.Stream(), c, from, r)
	case "gpu.Float16":
		return generate[gpu.Float16](ctx.Stream(), c, from, r)
	case "float32":
		return generate[float32](ctx.Stream(), c, from, r)
	default:
		return rates{}, fmt.Errorf("the weights are of type %s, and must be bfloat16, float16 or float32", kind)
	}
}
