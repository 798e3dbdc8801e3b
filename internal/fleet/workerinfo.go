package fleet

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	enums "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"
)

// A workerInfo describes a worker. Its String is the worker's identity on the Temporal server, where other machines can read it.
type workerInfo struct {
	Name string
	Jobs int
	// CLIs maps the name of each installed agent CLI to its version.
	CLIs map[string]string
}

func (m workerInfo) String() string {
	words := []string{m.Name, fmt.Sprintf("jobs=%d", m.Jobs)}
	for _, name := range slices.Sorted(maps.Keys(m.CLIs)) {
		words = append(words, name+"="+m.CLIs[name])
	}
	return strings.Join(words, " ")
}

// parseWorkerInfo is the inverse of String.
func parseWorkerInfo(identity string) workerInfo {
	name, rest, _ := strings.Cut(identity, " ")
	m := workerInfo{Name: name, CLIs: map[string]string{}}
	for word := range strings.FieldsSeq(rest) {
		if n, _ := fmt.Sscanf(word, "jobs=%d", &m.Jobs); n == 0 {
			cli, version, _ := strings.Cut(word, "=")
			m.CLIs[cli] = version
		}
	}
	return m
}

// workers returns the workers that have recently polled a queue. A worker that is busy with trials still polls for workflow tasks.
func (f *Fleet) workers(ctx context.Context, queue string) (all []workerInfo, err error) {
	seen := map[string]bool{}
	note := func(identity string, asked time.Time) {
		if !seen[identity] && time.Since(asked) < 90*time.Second { // one poll lasts a minute
			seen[identity] = true
			all = append(all, parseWorkerInfo(identity))
		}
	}
	// A queue has several partitions. DescribeTaskQueue works on every server and is up to date, but covers only the first partition.
	first, err := f.client.DescribeTaskQueue(ctx, queue, enums.TASK_QUEUE_TYPE_WORKFLOW)
	if err != nil {
		return nil, f.explain(err)
	}
	for _, p := range first.GetPollers() {
		note(p.GetIdentity(), p.GetLastAccessTime().AsTime())
	}
	// DescribeTaskQueueEnhanced covers all partitions, but may be five seconds out of date, and some servers lack it.
	whole, _ := f.client.DescribeTaskQueueEnhanced(ctx, client.DescribeTaskQueueEnhancedOptions{
		TaskQueue: queue, TaskQueueTypes: []client.TaskQueueType{client.TaskQueueTypeWorkflow}, ReportPollers: true,
	})
	//nolint:staticcheck,nolintlint // the replacement for VersionsInfo lists no pollers; a cached lint misses the deprecation
	for _, version := range whole.VersionsInfo {
		for _, p := range version.TypesInfo[client.TaskQueueTypeWorkflow].Pollers {
			note(p.Identity, p.LastAccessTime)
		}
	}
	return all, nil
}
