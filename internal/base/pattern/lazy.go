package pattern

import (
	"regexp"
	"sync"
)

// Lazy returns a function that compiles one of keepcut's own patterns, in Go's syntax, on first use. Under a guard keepcut
// starts twice for every shell call, so start-up must compile nothing.
func Lazy(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}
