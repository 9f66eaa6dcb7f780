package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weft-gpu/weft/internal/testing/devicetest"
)

func TestPrintsTheDeviceAndTheResult(t *testing.T) {
	for _, device := range devicetest.Devices(t) {
		t.Run(devicetest.Name(device), func(t *testing.T) {
			if device.IsCPU() {
				t.Setenv("WEFT_DEVICE", "cpu")
			}
			out, err := os.Create(filepath.Join(t.TempDir(), "out"))
			if err != nil {
				t.Fatal(err)
			}
			defer out.Close()
			stdout := os.Stdout
			os.Stdout = out
			err = run()
			os.Stdout = stdout
			got, _ := os.ReadFile(out.Name())
			if want := device.String() + " [12 24 36]"; err != nil || strings.TrimSpace(string(got)) != want {
				t.Errorf("printed %q, %v; want %q", got, err, want)
			}
		})
	}
}
