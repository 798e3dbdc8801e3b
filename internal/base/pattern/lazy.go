package pattern

import (
	"regexp"
	"sync"
)

// Lazy returns one of keepcut's own patterns, in Go's syntax, which is compiled when
// first used. keepcut starts twice for every shell call under a guard, so start-up does no work.
func Lazy(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}
