package mathtest_test

import (
	"testing"

	"github.com/weft-gpu/weft/internal/testing/testenv"
)

func TestMain(m *testing.M) { testenv.MainWithoutGen(m) }
