package result

import (
	"fmt"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/spec"
)

// A StartFailure is a hook or a server that was launched in some trials, and did not start.
type StartFailure struct {
	Unit    string `json:"unit"`
	Harness string `json:"harness"`
	Count   int    `json:"count"`
	// Trial is the earliest such trial, and Message has its exit code or its error.
	Trial   int    `json:"trial"`
	Message string `json:"message"`
}

// String returns the failure as one line for people.
func (f StartFailure) String() string {
	trials := fmt.Sprintf("%d trials", f.Count)
	if f.Count == 1 {
		trials = "1 trial"
	}
	message := strings.Join(strings.Fields(f.Message), " ")
	return fmt.Sprintf("%s failed to start on %s in %s: %s", f.Unit, f.Harness, trials, message)
}

func (b *builder) addStartFailures(r spec.Record) {
	for _, failure := range r.Last().StartFailures {
		i := slices.IndexFunc(b.StartFailures, func(f StartFailure) bool { return f.Unit == failure.Unit && f.Harness == r.Harness })
		if i < 0 {
			i = len(b.StartFailures)
			b.StartFailures = append(b.StartFailures, StartFailure{Unit: failure.Unit, Harness: r.Harness})
		}
		f := &b.StartFailures[i]
		f.Count++
		if f.Count == 1 || r.ID < f.Trial {
			f.Trial = r.ID
			f.Message = failure.Message
		}
	}
}

func (b *builder) noteStartFailures() {
	slices.SortStableFunc(b.StartFailures, func(x, y StartFailure) int {
		return strings.Compare(x.Unit+" "+x.Harness, y.Unit+" "+y.Harness)
	})
	for _, f := range b.StartFailures {
		b.Notes = append(b.Notes, f.String())
	}
}
