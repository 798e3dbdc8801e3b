package conversations

import (
	"fmt"
	"runtime"
	"runtime/metrics"
	"strings"
	"sync"
	"testing"

	"github.com/keepcut/keepcut/internal/spec/trace"
)

// BenchmarkRead reads made-up logs of Claude Code, at two sizes. The speed and the live heap should be about the same at both.
func BenchmarkRead(b *testing.B) {
	const repliesEach = 60
	for _, conversations := range []int{200, 2000} {
		b.Run(fmt.Sprint(conversations), func(b *testing.B) {
			dir := b.TempDir()
			b.SetBytes(writeMadeUpLogs(b, dir, conversations, repliesEach))
			runtime.GC()
			var heap peakHeap
			for b.Loop() {
				tally, err := Read(b.Context(), Options{Paths: []string{dir}}, func(*trace.Trace) { heap.sample() })
				check(b, err)
				if tally.Conversations != conversations || tally.Requests != conversations*repliesEach {
					b.Fatalf("read %+v", tally)
				}
			}
			b.ReportMetric(float64(heap.bytes)/(1<<20), "peak-live-MiB")
		})
	}
}

// writeMadeUpLogs returns the size of what it wrote.
func writeMadeUpLogs(b *testing.B, dir string, conversations, repliesEach int) int64 {
	output := strings.Repeat("\tif err != nil { return fmt.Errorf(\"read: %w\", err) }\n", 80)
	size := 0
	for i := range conversations {
		s := session{id: fmt.Sprint(i), folder: "/work/shop"}
		var log strings.Builder
		for n := i * repliesEach; n < (i+1)*repliesEach; n++ {
			log.WriteString(s.call(n, "Edit", `{"file_path":"/work/shop/a.go","old_string":"a","new_string":"b"}`))
			log.WriteString(s.result(n, false, output))
		}
		write(b, dir, s.id+".jsonl", log.String())
		size += log.Len()
	}
	return int64(size)
}

type peakHeap struct {
	mutex sync.Mutex
	bytes uint64
}

func (p *peakHeap) sample() {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.bytes = max(p.bytes, live[0].Value.Uint64())
}
