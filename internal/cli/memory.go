package cli

import (
	"os"
	"runtime/debug"
)

// collectEarly makes the garbage collector work harder once the heap is large. Left alone,
// it lets the heap grow to twice what is in use. Nothing fails at this limit.
func collectEarly() {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(200 << 20)
	}
}
