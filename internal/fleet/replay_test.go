package fleet

import (
	"log/slog"
	"testing"

	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
)

// A worker takes over a run from another worker by replaying the run's history. These histories were recorded
// from a real server, by go test ./e2e/fleet -record. A run never meets a worker of another version, so the
// histories may be recorded again after a deliberate change.
func TestStoredHistoriesReplay(t *testing.T) {
	replay := func(name string, as func(workflow.Context, workflowInput) error) error {
		replayer := worker.NewWorkflowReplayer()
		replayer.RegisterWorkflowWithOptions(as, workflow.RegisterOptions{Name: workflowName})
		return replayer.ReplayWorkflowHistoryFromJSONFile(slog.New(slog.DiscardHandler), "testdata/"+name+".json")
	}
	for _, name := range []string{"search", "lost-worker", "cancelled", "inquest"} {
		if err := replay(name, runWorkflow); err != nil {
			t.Errorf("%s: %v", name, err)
		}
		if replay(name, func(ctx workflow.Context, in workflowInput) error { in.Limits.Jobs = 1; return runWorkflow(ctx, in) }) == nil {
			t.Errorf("%s also replays with another limit on its jobs", name)
		}
	}
}
