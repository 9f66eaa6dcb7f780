package refused

import "github.com/weft-gpu/weft/gpu"

func advance(s []int) string {
	s[0]++
	return "weft"
}

func choose(first bool) int {
	if first {
		return 0
	}
	return 1
}

//weft:kernel
func BranchInIndex(t gpu.Thread, s []int) {
	s[1] = int(advance(s)[choose(s[0] > 0 && s[1] > 0)]) // want "can't be evaluated in order"
}
