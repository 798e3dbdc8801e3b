package report

import (
	"strings"
	"testing"

	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/strategy/ablate"
)

func TestCertificateDescribesAPullRequest(t *testing.T) {
	_, d := mixedRun(t)
	d.Agents = []result.Agent{{Harness: "claude", Answered: []string{"claude-opus-4-6"}}}
	d.Certificate = &result.Certificate{Ref: "main", Commit: "abcdef0123456789", TokensBefore: 3000, TokensAfter: 1000}
	d.HooksOff = true
	d.EditConclusion = ablate.EditConclusion{
		Verdict: ablate.EditUndecided,
		Summary: "Nothing guards one changed unit.",
		Changes: []ablate.Change{
			{ID: "db.md", Was: "CLAUDE.md#db", Kind: ablate.Moved, OnDemand: true, Cases: []string{"migrate"}},
			{ID: "CLAUDE.md#ui", Kind: ablate.Moved, MovedTo: []ablate.Destination{{File: "ui.md", Delivery: "sent for web/"}}},
			{ID: "CLAUDE.md#tone", Kind: ablate.Removed, Untested: "nothing guards it"},
		},
		Checks: []ablate.Check{{
			Evidence: ablate.Evidence{Case: "migrate", With: ablate.Tally{Pass: 4}, Without: ablate.Tally{Pass: 9, Fail: 1}},
			Verdict:  ablate.EditCertified,
			Claim:    "Adds a <b>down</b> step",
		}},
	}
	_, prose := rendered(t, d)
	for _, want := range []string{
		"Rehearsed verdict against main (abcdef01): undecided. Nothing guards one changed unit.",
		"moved; was CLAUDE.md#db; loads on demand",
		"moved; a part is now in ui.md (sent for web/)",
		"The repository's own hooks, which were off",
		"from about 3,000 to 1,000 tokens (-67%)",
		"saves about $1.00 in 1,000 requests that read them from the cache, or $10.00 without",
		"Adds a &lt;b&gt;down&lt;/b&gt; step",
		"9/10 (90%)",
		"CLAUDE.md#tone: nothing guards it",
		"Any agent but claude with claude-opus-4-6",
	} {
		if !strings.Contains(prose, want) {
			t.Errorf("the description lacks %q:\n%s", want, prose)
		}
	}
}

func TestAblationGivesTheClaimOfEachCase(t *testing.T) {
	_, d := built(t, firstRelease+"ablation")
	for name := range d.Claims {
		d.Claims[name] = "keeps its promise"
	}
	if _, prose := rendered(t, d); !strings.Contains(prose, ": keeps its promise") {
		t.Errorf("no verdict has its case's claim:\n%s", prose)
	}
}
