package e2e

import (
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
)

// meteredProject has an agent that costs a cent, and a judge whose every answer has the given usage.
// It also returns a function that counts the judge's calls since the function was last called.
func meteredProject(t *testing.T, model, usage, settings string) (*project, func() int) {
	var calls atomic.Int64
	judge := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		calls.Add(1)
		fmt.Fprintf(w, `{"content": [{"type": "text", "text": "PASS it greets"}], "usage": %s}`, usage)
	}))
	t.Cleanup(judge.Close)
	p := newProject(t, map[string]string{
		"CLAUDE.md":             "Be brief.\n",
		"evals/greet/case.yaml": judgedCase,
		"stream.jsonl":          `{"type":"result","subtype":"success","result":"Hello","total_cost_usd":0.01}` + "\n",
		"keepcut.yaml": "harness: mine\narms: {full: {}}\n" + settings +
			"harnesses: {mine: {command: [cat, stream.jsonl], stream: claude}, plain: {command: [echo, PASS]}}\n" +
			fmt.Sprintf("judge: {via: anthropic, model: %s, url: '%s'}\n", model, judge.URL),
	})
	return p, func() int { return int(calls.Swap(0)) }
}

func TestJudgesAreInsideTheBudget(t *testing.T) {
	for _, tt := range []struct {
		model   string
		call    float64
		assumed bool
	}{
		{"claude-haiku-4-5", 0.05, false},
		{"claude-next", 0.75, true},
	} {
		t.Run(tt.model, func(t *testing.T) {
			p, calls := meteredProject(t, tt.model, `{"input_tokens": 50000}`, "trial_budget_usd: 100\n")
			budget := 9 * tt.call
			doc := p.result(3, "run", "--yes", "--runs", "10", "-j", "3", "--budget", fmt.Sprint(budget))
			judging := float64(calls()) * tt.call
			if doc.Trials != 2 || *doc.Spend > budget || math.Abs(*doc.Spend-judging-0.02) > 1e-6 {
				t.Errorf("%d trials for $%g, with $%g of judging", doc.Trials, *doc.Spend, judging)
			}
			labelled := doc.SpendEstimated
			if tt.assumed {
				labelled = doc.SpendAssumed
			}
			if math.Abs(labelled-judging) > 1e-6 {
				t.Errorf("$%g is estimated and $%g assumed, with $%g of judging", doc.SpendEstimated, doc.SpendAssumed, judging)
			}

			out, _ := p.exec(3, "keepcut", "judge", "--yes", "--budget", "100")
			if want := fmt.Sprintf(
				"Spent $%.2f",
				float64(calls())*tt.call,
			); !strings.Contains(out, want) ||
				strings.Contains(out, "assumed") != tt.assumed {
				t.Errorf("no %q, or the wrong label, in:\n%s", want, out)
			}

			write(t, p.dir, map[string]string{"evals/greet/case.yaml": strings.Replace(judgedCase, "It greets.", "It is polite.", 1)})
			out, _ = p.exec(3, "keepcut", "regrade", "--yes", "--budget", fmt.Sprint(2.5*tt.call))
			if want := fmt.Sprintf("Spend on judges: $%.2f", 2*tt.call); calls() != 2 || !strings.Contains(out, want) {
				t.Errorf("not two calls, or no %q in:\n%s", want, out)
			}
		})
	}
}

func TestJudgeStopsAtTheTrialsCap(t *testing.T) {
	p, _ := meteredProject(t, "claude-haiku-4-5", `{"input_tokens": 50000}`, "trial_budget_usd: 0.12\n")
	out := t.TempDir()
	p.result(0, "run", "--yes", "--runs", "1", "--out", out)
	r := lastTrial(t, out)
	if last := r.Findings[0].Votes[2]; *r.Last().Cost > 0.12 || !strings.Contains(last.Reason, "trial_budget_usd") {
		t.Errorf("the trial cost $%g, and its last vote is %+v", *r.Last().Cost, last)
	}
}

func TestJudgeThatCountsNoTokens(t *testing.T) {
	p, _ := meteredProject(t, "claude-haiku-4-5", "null", "")
	if doc := p.result(0, "run", "--yes", "--runs", "1"); doc.SpendAssumed == 0 {
		t.Error("nothing is assumed for an endpoint that reports no tokens")
	}
	write(t, p.dir, map[string]string{"keepcut.yaml": "harness: mine\njudge: {via: plain}\n" +
		"harnesses: {mine: {command: [cat, stream.jsonl], stream: claude}, plain: {command: [echo, PASS]}}\n"})
	for _, command := range []string{"run", "judge", "regrade"} {
		if _, log := p.exec(2, "keepcut", command, "--yes", "--budget", "1"); !strings.Contains(log, "--budget cannot stop") {
			t.Errorf("%s: %s", command, log)
		}
	}
}

func TestMockThatAModelPlaysStopsAtTheTrialsCap(t *testing.T) {
	p := mockedPlugin(t, "scripted", "rehearsal: ["+strings.Repeat("{tool: mcp__db__ask, input: {}}, ", 5)+"{say: Done}]\n")
	// Any answer costs more than the cap, so the first is the last.
	write(t, p.dir, map[string]string{
		"keepcut.yaml": "judge: {via: anthropic, model: m}\nprices: {m: {input: 0, output: 1000000}}\ntrial_budget_usd: 0.5\n",
	})
	record, got := onlyTrial(p, 3, "scripted", "--budget", "100")
	answered := strings.Count(got.Mocked.Lines, "three rows")
	if last := record.Last(); answered != 1 || last.JudgeCost == 0 || !strings.Contains(last.Message, "trial_budget_usd") {
		t.Errorf("%d answers for $%g: %s", answered, last.JudgeCost, last.Message)
	}
}
