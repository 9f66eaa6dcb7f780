package timing

import (
	"testing"
	"time"

	"github.com/weft-gpu/weft/internal/testing/checktest"
)

func TestTheMedianIgnoresOutliers(t *testing.T) {
	checktest.Equal(t, "odd", summarize([]time.Duration{900, 1, 5}), Result{5, 1, 900, 3})
	checktest.Equal(t, "even", summarize([]time.Duration{900, 6, 1, 4}), Result{5, 1, 900, 4})
}
