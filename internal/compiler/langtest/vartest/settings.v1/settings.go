// Package settings has variables that another package's kernels read. The dot in
// its path is one that the linker escapes.
package settings

// Table is filled by a package that is only imported.
var Table [4]int

var (
	level  = 1
	limits = struct{ lo, hi int }{1, 2}
	chain  []*int
	hidden = 1
	fixed  = [...]int{2, 3, 5}
)

// SetLevel is a setter.
func SetLevel(n int) { level = n }

// Highest gives a pointer away.
func Highest() *int { return &limits.hi }

// Option is a functional option.
type Option func()

// WithLink adds to a chain of pointers.
func WithLink(n int) Option { return func() { chain = append(chain, &n) } }

// Sum reads them all.
func Sum(i int) int {
	sum := level + 10*limits.hi + 100*hidden + 1000*fixed[i]
	for _, p := range chain {
		sum += 10000 * *p
	}
	return sum
}
