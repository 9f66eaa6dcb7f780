package vet_test

import (
	"path/filepath"
	"testing"

	"golang.org/x/tools/go/analysis/analysistest"

	"github.com/weft-gpu/weft/internal/testing/testenv"
	"github.com/weft-gpu/weft/vet"
)

func TestAnalyzerReportsAtTheLinesThatWantIt(t *testing.T) {
	testenv.Go(t)
	root := testenv.Root(t)
	analysistest.Run(t, root, vet.Analyzer, filepath.Join(root, "vet", "testdata", "barrier", "..."), filepath.Join(root, "vet", "testdata", "directive"))
}
