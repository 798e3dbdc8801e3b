package experiment

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

func TestLastingFailuresStopAtOnce(t *testing.T) {
	for end, want := range map[trace.End]string{trace.NoCredit: "no credit left", trace.NoJudge: "did not answer a test question"} {
		for _, adaptive := range []bool{false, true} {
			b, err := run(t, 10, Experiment{Adaptive: adaptive, Limits: Limits{Retries: 2}}, always(end, nil))
			if b.attempts != 1 || len(b.observed) > 0 && adaptive || !strings.Contains(fmt.Sprint(err), want) {
				t.Errorf("%s: %d attempts, observed %v: %v", end, b.attempts, b.observed, err)
			}
		}
	}
}

func TestUsageLimitIsWaitedForWithinBounds(t *testing.T) {
	for _, c := range []struct {
		reset            time.Duration
		limits, attempts int
		stops            bool
	}{
		{reset: 5 * time.Hour, limits: 1, attempts: 2},
		{reset: 72 * time.Hour, limits: 1, attempts: 1, stops: true},
		{reset: 4 * time.Hour, limits: 9, attempts: 2, stops: true}, // a reset that keeps moving away
	} {
		b, err := run(t, 1, Experiment{}, func(_ spec.Spec, n int) (trace.Summary, time.Duration) {
			if n > c.limits {
				return trace.Summary{End: trace.Completed}, time.Minute
			}
			return trace.Summary{End: trace.UsageLimit, ResetsAt: time.Now().Add(c.reset)}, time.Minute
		})
		if (err != nil) != c.stops || b.attempts != c.attempts || b.took > longestLimitWait {
			t.Errorf("%+v: %d attempts in %s: %v", c, b.attempts, b.took, err)
		}
	}
}

func TestOverageStopsUnlessAllowed(t *testing.T) {
	fromThird := func(_ spec.Spec, n int) (trace.Summary, time.Duration) {
		return trace.Summary{End: trace.Completed, Cost: new(1.0), Overage: n >= 3}, time.Minute
	}
	for _, c := range []struct {
		trials, kept int
		allow        bool
		want         error
	}{
		{trials: 5, kept: 3, want: errOverage},
		{trials: 5, kept: 5, allow: true},
		{trials: 3, kept: 3}, // nothing is left to stop
	} {
		b, err := run(t, c.trials, Experiment{Limits: Limits{AllowOverage: c.allow}}, fromThird)
		if !errors.Is(err, c.want) || len(b.records) != c.kept || b.history.Ledger.Overage != float64(c.kept-2) {
			t.Errorf("%+v: %d records, $%g of overage: %v", c, len(b.records), b.history.Ledger.Overage, err)
		}
	}
}
