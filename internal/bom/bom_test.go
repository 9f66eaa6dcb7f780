package bom

import (
	"strings"
	"testing"
)

func TestTrim(t *testing.T) {
	for text, want := range map[string]string{"": "", "\ufeff": "", "\ufeffab": "ab", "a\ufeff": "a\ufeff", "\xe9t\xe9": "\xe9t\xe9", "a\x00\x00\x00": "a\x00\x00\x00"} {
		if got, err := Trim(text); got != want || err != nil {
			t.Errorf("%q gave %q, %v", text, got, err)
		}
	}
	for text, want := range map[string]string{
		"\xff\xfea\x00": "UTF-16LE", "a\x00b\x00": "UTF-16LE", "\xfe\xff\x00a": "UTF-16BE", "\x00a\x00b": "UTF-16BE",
		"\xff\xfe\x00\x00a\x00\x00\x00": "UTF-32LE", "\x00\x00\xfe\xff\x00\x00\x00a": "UTF-32BE",
	} {
		if _, err := Trim([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave the error %v, want %s", text, err, want)
		}
	}
}
