package fleet

import (
	"fmt"
	"testing"
	"time"

	"github.com/keepcut/keepcut/internal/spec/trace"
)

func TestWhenAWorkerBacksOff(t *testing.T) {
	const ok, key, start, api = trace.Completed, trace.BadLogin, trace.NoStart, trace.APIError
	for name, tc := range map[string]struct {
		ends []trace.End
		// minutes lists the length of the pause after each end. The test waits out each pause.
		minutes string
	}{
		"longer each time, up to a limit": {[]trace.End{key, key, key, key, key, key, key}, "[1 2 4 8 16 32 32]"},
		"a result ends it":                {[]trace.End{start, api, ok, trace.DiskFull}, "[1 2 0 1]"},
		"one that has worked is trusted":  {[]trace.End{ok, api, start, ok, api, api, api}, "[0 0 0 0 0 0 1]"},
		"not for the case or the account": {[]trace.End{trace.Crashed, trace.NoWorkspace, trace.RateLimited, trace.UsageLimit}, "[0 0 0 0]"},
	} {
		var b backoff
		var minutes []float64
		now := time.Unix(0, 0)
		for _, end := range tc.ends {
			b = b.after(end, now)
			rest := max(b.until.Sub(now), 0)
			if rest > 0 && b.after(end, now) != b {
				t.Errorf("%s: a trial that was already running changes the pause", name)
			}
			minutes = append(minutes, rest.Minutes())
			now = now.Add(rest)
		}
		if fmt.Sprint(minutes) != tc.minutes {
			t.Errorf("%s: %v, want %s", name, minutes, tc.minutes)
		}
	}
}
