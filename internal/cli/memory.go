package cli

import (
	"os"
	"runtime/debug"
)

// limitMemory makes the garbage collector work harder once the heap is large. By default
// the heap may grow to twice what is in use. The limit is soft: nothing fails when it is reached.
func limitMemory() {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(200 << 20)
	}
}
