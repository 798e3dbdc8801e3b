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
		// minutes are those of the rest after each, which is waited out.
		minutes string
	}{
		"longer each time, up to a limit": {[]trace.End{key, key, key, key, key, key, key}, "[1 2 4 8 16 32 32]"},
		"a result ends it":                {[]trace.End{start, api, ok, trace.DiskFull}, "[1 2 0 1]"},
		"one that has worked is trusted":  {[]trace.End{ok, api, start, ok, api, api, api}, "[0 0 0 0 0 0 1]"},
		"not for the case or the account": {[]trace.End{trace.Crashed, trace.NoWorkspace, trace.RateLimited, trace.UsageLimit}, "[0 0 0 0]"},
	} {
		var d backoff
		var minutes []float64
		now := time.Unix(0, 0)
		for _, end := range tc.ends {
			d = d.after(end, now)
			rest := max(d.until.Sub(now), 0)
			if rest > 0 && d.after(end, now) != d {
				t.Errorf("%s: a trial that was already running changes the rest", name)
			}
			minutes = append(minutes, rest.Minutes())
			now = now.Add(rest)
		}
		if fmt.Sprint(minutes) != tc.minutes {
			t.Errorf("%s: %v, want %s", name, minutes, tc.minutes)
		}
	}
}
