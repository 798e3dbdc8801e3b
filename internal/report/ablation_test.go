package report

import (
	"strings"
	"testing"

	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/strategy/ablate"
)

func TestTheLoadIsGivenOnlyIfItIsAnotherQuantity(t *testing.T) {
	for _, tt := range []struct {
		before, after int
		want          string
	}{
		{201, 109, ""},
		{150, 58, "goes from 150 to 58 tokens (-61%)."},
		{112, 112, "goes from 112 to 112 tokens (0%)."}, // what goes loads on demand
	} {
		r := &resultPage{Document: &result.Document{Ablation: &result.Ablation{
			Certified: true, Units: make([]ablate.Ruling, 5), Tokens: 205, Saved: 93, LoadBefore: tt.before, LoadAfter: tt.after,
		}}}
		r.saving()
		if strings.Contains(r.String(), "every request") != (tt.want != "") || !strings.Contains(r.String(), tt.want) {
			t.Errorf("%+v:\n%s", tt, r.String())
		}
	}
}
