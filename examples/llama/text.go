package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/ollama/ollama/mlxrunner/tokenizer"
)

// A notation is how tokens are written: as text, or as numbers.
type notation interface {
	encode(prompt string) ([]int32, error)
	// decode may give part of a character, whose rest the next token has.
	decode(token int32) string
}

type numbers struct{}

func (numbers) encode(prompt string) (tokens []int32, _ error) {
	for _, field := range strings.FieldsFunc(prompt, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(",[]", r) }) {
		n, err := strconv.ParseInt(field, 10, 32)
		if err != nil {
			return nil, fmt.Errorf("the prompt must be token ids, with -ids or with no tokenizer.json, and has %q", field)
		}
		tokens = append(tokens, int32(n))
	}
	return tokens, nil
}

func (numbers) decode(token int32) string { return fmt.Sprint(" ", token) }

// text is a tokenizer, with what that leaves out of tokenizer.json.
type text struct {
	*tokenizer.Tokenizer
	// These go before a prompt.
	first []int32
	space string
}

// stage is a normalizer or a post-processor in tokenizer.json.
type stage struct {
	Type        string  `json:"type"`
	Normalizers []stage `json:"normalizers"`
	Processors  []stage `json:"processors"`
	Template    []struct {
		Token *struct {
			Name string `json:"id"`
		} `json:"SpecialToken"`
	} `json:"single"`
}

// kinds names a stage, or each of a sequence.
func (s stage) kinds() string {
	var kinds []string
	for _, inner := range s.Normalizers {
		kinds = append(kinds, inner.kinds())
	}
	if s.Type != "Sequence" {
		return s.Type
	}
	return strings.Join(kinds, " ")
}

func readTokenizer(dir string) (*text, error) {
	path := filepath.Join(dir, "tokenizer.json")
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	t, err := parseTokenizer(content)
	if err != nil {
		return nil, fmt.Errorf("%s: %w; -ids needs no tokenizer", path, err)
	}
	return t, nil
}

func parseTokenizer(content []byte) (*text, error) {
	var file struct {
		Normalizer stage `json:"normalizer"`
		Processor  stage `json:"post_processor"`
	}
	if err := json.Unmarshal(content, &file); err != nil {
		return nil, err
	}
	inner, err := tokenizer.LoadFromBytes(content)
	if err != nil {
		return nil, err
	}
	t := &text{Tokenizer: inner}
	switch kinds := file.Normalizer.kinds(); kinds {
	case "Prepend Replace": // Llama 2's, which starts the first word with a space as it does the others
		t.space = " "
	case "", "NFC", "Replace":
	default:
		return nil, fmt.Errorf("the normalizer %q is not supported", kinds)
	}
	for _, p := range append(file.Processor.Processors, file.Processor) {
		for i := 0; i < len(p.Template) && p.Template[i].Token != nil; i++ {
			id, ok := t.GetSpecialToken(p.Template[i].Token.Name)
			if !ok {
				return nil, fmt.Errorf("the template has the unknown token %q", p.Template[i].Token.Name)
			}
			t.first = append(t.first, id)
		}
	}
	return t, nil
}

func (t *text) encode(prompt string) ([]int32, error) {
	if prompt != "" {
		prompt = t.space + prompt
	}
	return slices.Concat(t.first, t.Encode(prompt, false)), nil
}

// decode drops control characters, which a terminal would obey.
func (t *text) decode(token int32) string {
	return string(slices.DeleteFunc([]byte(t.Decode([]int32{token})), func(b byte) bool { return b < ' ' && b != '\n' && b != '\t' }))
}
