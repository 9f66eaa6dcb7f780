package ffi

import (
	"context"
	"fmt"
	"log/slog"
	"math"
	"os"
	"strings"
	"sync"
	"sync/atomic"
)

// TraceVariable names the environment variable that, set to 1, logs every call
// to standard error.
const TraceVariable = "WEFT_TRACE"

var logger atomic.Pointer[slog.Logger]

// SetLogger logs every later call into any library to l, at the debug level.
// With nil, logging stops.
func SetLogger(l *slog.Logger) {
	traceFromEnvironment()
	logger.Store(l)
}

// Logger returns the logger that calls go to, or nil.
func Logger() *slog.Logger { return logger.Load() }

var traceFromEnvironment = sync.OnceFunc(func() {
	if os.Getenv(TraceVariable) == "1" {
		logger.Store(slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelDebug})))
	}
})

// The kinds of Proc.Params. Any other, such as 'p', is shown in hexadecimal.
const (
	kindSigned   = 'i'
	kindUnsigned = 'u'
	kindFloat    = 'f' // the bits of a float64
)

func (p *Proc) trace(args []uintptr, result error) {
	l, ctx := logger.Load(), context.Background()
	if l == nil || !l.Enabled(ctx, slog.LevelDebug) {
		return
	}
	params := strings.Fields(p.Params)
	attrs := make([]slog.Attr, 0, len(args)+1)
	for i, arg := range args {
		switch kind, name := params[i][0], params[i][2:]; kind {
		case kindSigned:
			attrs = append(attrs, slog.Int(name, int(arg)))
		case kindUnsigned:
			attrs = append(attrs, slog.Uint64(name, uint64(arg)))
		case kindFloat:
			attrs = append(attrs, slog.Float64(name, math.Float64frombits(uint64(arg))))
		default:
			attrs = append(attrs, slog.String(name, fmt.Sprintf("%#x", arg)))
		}
	}
	// Asking the library to describe its error would be another call to log.
	status := "ok"
	if code, ok := result.(fmt.Stringer); ok {
		status = code.String()
	} else if result != nil {
		status = result.Error()
	}
	l.LogAttrs(ctx, slog.LevelDebug, p.Symbol, append(attrs, slog.String("status", status))...)
}
