package conduct

import (
	"testing"

	"github.com/keepcut/keepcut/internal/run/experiment"
	"github.com/keepcut/keepcut/internal/spec"
)

func TestAffordableTrials(t *testing.T) {
	for _, tt := range []struct {
		name  string
		offer offer
		want  int
	}{
		{name: "no cap", want: -1},
		{name: "a budget", offer: offer{Limits: experiment.Limits{Budget: 10}}, want: 20},
		{name: "the lower cap", offer: offer{Limits: experiment.Limits{Budget: 10, MaxTrials: 7}}, want: 7},
		{name: "resumed", offer: offer{Limits: experiment.Limits{Budget: 10}, Done: 3, Spent: 8}, want: 7},
		{name: "overspent", offer: offer{Limits: experiment.Limits{Budget: 10}, Done: 3, Spent: 12}, want: 3},
		{name: "free", offer: offer{Limits: experiment.Limits{Budget: 10}, Free: true}, want: -1},
	} {
		tt.offer.Price.Mean = 0.5
		if got := tt.offer.affordable(); got != tt.want {
			t.Errorf("%s: got %d, want %d", tt.name, got, tt.want)
		}
	}
}

func TestFileList(t *testing.T) {
	var files []spec.PlannedFile
	for _, path := range []string{"AGENTS.md", "r/a", "r/b", "r/c", "r/d", "r/sub/e", "r/sub/f"} {
		files = append(files, spec.PlannedFile{Path: path})
	}
	if got, want := fileList(files), "AGENTS.md, r/{a, b, c, d}, r/sub/e, r/sub/f"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
