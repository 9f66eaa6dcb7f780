package emit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/compiler/ir"
)

type siteKey struct {
	file    string
	line    int
	message ir.Message
}

// site returns the index of a message at a place. A message that differs for
// negative numbers takes the next index too.
func (w *writer) site(at *ir.Loc, m *ir.Message) int {
	key := siteKey{message: *m}
	if loc := at.Under(w.f.Reached).Visible(); loc != nil {
		key.file, key.line = loc.FileLine(w.Fset)
	}
	if _, ok := w.sites[key]; !ok {
		w.sites[key] = len(w.Kernel.Sites)
		site := abi.Site{File: key.file, Line: key.line, Kind: m.Kind, Format: m.Format, Args: m.Args}
		w.Kernel.Sites = append(w.Kernel.Sites, site)
		if m.Negative != "" {
			site.Format = m.Negative
			w.Kernel.Sites = append(w.Kernel.Sites, site)
		}
	}
	return w.sites[key]
}

// word returns a scalar as a word of a payload.
func (w *writer) word(v *ir.Value) string {
	if v.Type.IsFloat() {
		return fmt.Sprintf("w_bits<u%d>(%s)", v.Type.Bits(), w.bare(v))
	}
	return w.bare(v)
}

// payload returns the statements that add a message's arguments to a payload
// named p, and the terms of its length in words. A pointer starts a string.
func (w *writer) payload(args []*ir.Value) (puts string, words []string) {
	later := 0
	for _, a := range args {
		if a.Type != ir.Ptr {
			later++
		}
	}
	for i := 0; i < len(args); i++ {
		if later--; args[i].Type != ir.Ptr {
			puts, words = puts+fmt.Sprintf("w_put(p, %s); ", w.word(args[i])), append(words, "1")
			continue
		}
		w.runtime["text"] = true
		puts += fmt.Sprintf("w_put_text(p, %s, %d); ", w.list(args[i:i+2]), later)
		i++
		words = append(words, "w_text_words("+w.bare(args[i])+")")
	}
	return puts, words
}

func (w *writer) print(v *ir.Value) {
	w.runtime["text"] = true
	puts, words := w.payload(v.Args)
	if words == nil {
		words = []string{"0"}
	}
	w.line("{ w_payload p = w_print(w.launch, %d, %s); %s}", w.site(v.Loc, v.Message()), strings.Join(words, " + "), puts)
}

// endThread returns the statements that end a thread from anywhere.
func (w *writer) endThread() string {
	if w.needs(abi.Heap) {
		return "w_finish(w); w_exit();"
	}
	return "w_exit();"
}

func (w *writer) report(site, puts string) string {
	return fmt.Sprintf("if (w_fault* f = w_claim(w.launch, %s)) { w_payload p = {f->payload, 0, %d}; %sw_publish(w.launch, f, p); } %s",
		site, abi.FaultWords, puts, w.endThread())
}

// panicWith returns the statement that panics with v's message.
func (w *writer) panicWith(v *ir.Value, args []*ir.Value) string {
	m := v.Message()
	site := w.site(v.Loc, m)
	if len(args) > 2 || strings.ContainsRune(m.Args, abi.ArgString) {
		puts, _ := w.payload(args)
		return "{ " + w.report(fmt.Sprint(site), puts) + " }"
	}
	words := make([]string, len(args))
	for i, a := range args {
		words[i] = w.word(a)
	}
	return w.panicInWords(site, m.Negative != "", words)
}

func (w *writer) shortPanic(site int, word string) string {
	return w.panicInWords(site, false, []string{word})
}

// maxTails bounds the copies of the report in one function, each about 60 instructions.
const maxTails = 32

// panicInWords panics with at most two words. A call would cost the hot path
// registers, so the report is inline. Each check or cold block has its own where
// that is affordable: paths that meet at a shared one make the target wait for
// threads there, and not where their work joins again.
func (w *writer) panicInWords(site int, signed bool, words []string) string {
	words = append(words, "0", "0")
	negative := ""
	if signed {
		negative = " + (w_a >> 63)"
	}
	w.panics = true
	set := fmt.Sprintf("w_a = %s; w_b = %s; w_site = %d%s;", words[0], words[1], site, negative)
	label := "panic"
	switch {
	case w.sharesTail:
	case w.block != nil && w.block.Cold:
		label += "_" + w.block.String()
	default:
		return fmt.Sprintf("{ %s %s }", set, w.tail())
	}
	if !slices.Contains(w.tails, label) {
		w.tails = append(w.tails, label)
	}
	return fmt.Sprintf("{ %s goto %s; }", set, label)
}

func (w *writer) tail() string { return "w_report(w.launch, w_site, w_a, w_b); " + w.endThread() }

// countTails returns how many reports f would have without sharing.
func countTails(f *ir.Func) int {
	n := 0
	for _, b := range f.Blocks {
		own := 0
		for _, v := range b.Values {
			if v.Op == ir.Check || v.Op == ir.Panic || v.Op == ir.Heap {
				own++
			}
		}
		if b.Cold {
			own = min(own, 1)
		}
		n += own
	}
	return n
}

func (w *writer) panicTails() {
	if w.panics {
		w.storage = append(w.storage, "u64 w_a, w_b", "u32 w_site")
	}
	for _, label := range w.tails {
		w.line("%s: %s", label, w.tail())
	}
}
