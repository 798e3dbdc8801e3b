//go:build unix && integration

package fleet

import (
	"testing"
	"time"
)

func BenchmarkFourWorkers(b *testing.B) {
	r := newRig(b)
	m := r.machine(shellAgent("sleep 2; echo Done", ""))
	took := func() float64 {
		start := time.Now()
		m.run(0, "keepcut-fleet", "run", "--yes", "--runs", "30")
		return time.Since(start).Seconds()
	}
	r.worker(1)
	one := took()
	for range 3 {
		r.worker(1)
	}
	for b.Loop() {
		four := took()
		b.ReportMetric(one, "one-s")
		b.ReportMetric(four, "four-s")
		b.ReportMetric(one/four, "times-as-fast")
	}
}

func BenchmarkTenThousandTrials(b *testing.B) {
	for b.Loop() {
		again, legs := survive(b, 10_000, 4000+8*4, "") // the default for four jobs
		events, bytes := 0, 0
		for _, h := range legs {
			events = max(events, len(h.Events))
			bytes = max(bytes, h.Size())
		}
		b.ReportMetric(float64(again), "paid-again")
		b.ReportMetric(float64(len(legs)), "workflows")
		b.ReportMetric(float64(events), "most-events")
		b.ReportMetric(float64(bytes)/1e6, "most-MB")
	}
}
