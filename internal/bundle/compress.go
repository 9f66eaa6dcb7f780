package bundle

import (
	"compress/flate"
	"io"
	"strings"
)

func deflate(text string) string {
	var out strings.Builder
	w, _ := flate.NewWriter(&out, flate.DefaultCompression) // The level is valid,
	_, _ = io.WriteString(w, text)                          // and a Builder takes all.
	_ = w.Close()
	return out.String()
}

func inflate(chunk string) (string, error) {
	text, err := io.ReadAll(flate.NewReader(strings.NewReader(chunk)))
	if err != nil {
		return "", errDamaged
	}
	return string(text), nil
}
