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

// A member is what a worker says of itself, as its identity on the server.
type workerInfo struct {
	Name string
	Jobs int
	CLIs map[string]string
}

func (m workerInfo) String() string {
	words := []string{m.Name, fmt.Sprintf("jobs=%d", m.Jobs)}
	for _, name := range slices.Sorted(maps.Keys(m.CLIs)) {
		words = append(words, name+"="+m.CLIs[name])
	}
	return strings.Join(words, " ")
}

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

// members returns the workers that have asked a queue for work lately. One that is busy with trials still asks for workflows.
func (f *Fleet) workers(ctx context.Context, queue string) (all []workerInfo, err error) {
	seen := map[string]bool{}
	note := func(identity string, asked time.Time) {
		if !seen[identity] && time.Since(asked) < 90*time.Second { // a request lasts a minute
			seen[identity], all = true, append(all, parseWorkerInfo(identity))
		}
	}
	// A queue has several partitions. Every server describes the first, as it is now.
	first, err := f.client.DescribeTaskQueue(ctx, queue, enums.TASK_QUEUE_TYPE_WORKFLOW)
	if err != nil {
		return nil, f.explain(err)
	}
	for _, p := range first.GetPollers() {
		note(p.GetIdentity(), p.GetLastAccessTime().AsTime())
	}
	// Those that have this call describe all of them, as they were up to five seconds ago.
	whole, _ := f.client.DescribeTaskQueueEnhanced(ctx, client.DescribeTaskQueueEnhancedOptions{
		TaskQueue: queue, TaskQueueTypes: []client.TaskQueueType{client.TaskQueueTypeWorkflow}, ReportPollers: true,
	})
	for _, version := range whole.VersionsInfo { //nolint:staticcheck,nolintlint // what replaces it lists no pollers; a cached lint misses this
		for _, p := range version.TypesInfo[client.TaskQueueTypeWorkflow].Pollers {
			note(p.Identity, p.LastAccessTime)
		}
	}
	return all, nil
}
