package backend

import (
	"context"
	"log/slog"

	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/ffi"
)

// Tracing reports whether there is a logger for [TraceVariant].
func Tracing() bool { return ffi.Logger() != nil }

// Shape returns what a variant's conditions know of g.
func (g *Grid) Shape() abi.Shape {
	return abi.Shape{Blocks: g.Blocks, Threads: g.Block, SharedBytes: g.SharedBytes}
}

// TraceVariant logs the variant that a launch of a Go kernel has taken, and why it took no faster one.
func TraceVariant(k *abi.Kernel, l *Launch, slices abi.Slices) {
	logger, ctx, shape := ffi.Logger(), context.Background(), l.Shape()
	if logger == nil || !logger.Enabled(ctx, slog.LevelDebug) {
		return
	}
	attrs := []slog.Attr{slog.String("kernel", k.Name), slog.String("variant", k.VariantName(l.Variant))}
	if missed := k.Missed(l.Variant, l.Params, &shape, slices); missed != "" {
		attrs = append(attrs, slog.String("missed", missed))
	}
	logger.LogAttrs(ctx, slog.LevelDebug, "launch", attrs...)
}
