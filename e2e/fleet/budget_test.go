//go:build unix && integration

package fleet

import (
	"math"
	"testing"
)

func TestAssumedPricesAndJudgesKeepToTheFleetsBudget(t *testing.T) {
	r := newRig(t)
	r.worker(2)
	// The agent and its judge are one command. At Anthropic's dearest price, each answer costs $1.50.
	files := shellAgent(`echo '{"type":"result","subtype":"success","result":"PASS","usage":{"output_tokens":20000}}'`, "")
	files["keepcut.yaml"] = "harness: mine\nmodel: claude-next\narms: {full: {}}\njudge: {model: claude-next}\ntrial_budget_usd: 4\n" +
		"writable: [$LEDGER]\nharnesses: {mine: {command: [./agent.sh], stream: claude}}\n"
	files["evals/a/case.yaml"] = "execution: {prompt: Go.}\ngraders: [{type: llm, criteria: It passes.}]\n"
	doc := r.machine(files).result(3, "keepcut-fleet", "run", "--yes", "--runs", "10", "--budget", "12", "-j", "2")

	// After the judge's test question, each trial has its agent and the two votes that its cap allows.
	if doc.Trials != 2 || r.paid() != 7 || math.Abs(*doc.Spend-10.5) > 1e-6 || math.Abs(doc.SpendAssumed-10.5) > 1e-6 {
		t.Errorf("%d trials and %d calls cost $%g, of which $%g is assumed", doc.Trials, r.paid(), *doc.Spend, doc.SpendAssumed)
	}
}
