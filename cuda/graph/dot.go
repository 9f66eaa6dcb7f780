package graph

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/weft-gpu/weft/cuda/internal/report"
	coregraph "github.com/weft-gpu/weft/internal/core/graph"
)

var dotEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "&", "&amp;")

// WriteDOT draws the graph in Graphviz's language. Each node has an edge from those
// that it waits for directly, dashed if automatic ordering added it.
func (g *Graph) WriteDOT(w io.Writer) error {
	const op = "write graph"
	ops, edges, err := g.core().Edges()
	if err != nil {
		return report.Fail(op, err)
	}
	out := bufio.NewWriter(w)
	fmt.Fprintln(out, "digraph {\n\tnode [shape=box]")
	for i, work := range ops {
		fmt.Fprintf(out, "\t%d [label=\"%s\"]\n", i, dotEscaper.Replace(describe(work)))
		given := coregraph.Node{Graph: g.core(), Index: i}.After()
		for _, earlier := range edges[i] {
			style := " [style=dashed]"
			if slices.Contains(given, earlier) {
				style = ""
			}
			fmt.Fprintf(out, "\t%d -> %d%s\n", earlier, i, style)
		}
	}
	fmt.Fprintln(out, "}")
	return report.Fail(op, out.Flush())
}
