package conduct

import (
	"math"
	"testing"

	"github.com/keepcut/keepcut/internal/base/testkit"
	"github.com/keepcut/keepcut/internal/run/experiment"
	"github.com/keepcut/keepcut/internal/spec"
)

func TestTheShardsCapsAddUpToTheWhole(t *testing.T) {
	p := twoCases()
	p.Rows[0].Runs = 6
	var total experiment.Limits
	for index := 1; index <= 3; index++ {
		p.Shard = spec.Shard{Index: index, Count: 3}
		limits := experiment.Limits{Budget: 10, MaxTrials: 5}
		note, err := shareCaps(p, &limits)
		testkit.Check(t, err)
		if want := "$10.00 and 5 trials for the whole plan, divided among 3 shards"; note != want {
			t.Errorf("got the note %q, want %q", note, want)
		}
		if limits.Budget == 0 || limits.MaxTrials == 0 {
			t.Errorf("shard %d has lost a cap: %+v", index, limits)
		}
		total.Budget += limits.Budget
		total.MaxTrials += limits.MaxTrials
	}
	if math.Abs(total.Budget-10) > 1e-9 || total.MaxTrials != 5 {
		t.Errorf("the shares add up to $%g and %d trials, want $10 and 5", total.Budget, total.MaxTrials)
	}
	if _, err := shareCaps(p, &experiment.Limits{MaxTrials: 2}); err == nil {
		t.Error("two trials were divided among three shards")
	}
}
