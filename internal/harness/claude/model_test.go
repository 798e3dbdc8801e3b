package claude

import (
	"fmt"
	"testing"

	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

func TestModelThatAnswered(t *testing.T) {
	const opus, haiku = "claude-opus-5-6", "claude-haiku-4-5"
	for _, c := range []struct {
		name, chosen, alsoRequested string
		answered                    []string
		want                        trace.End
	}{
		{"an alias", "opus", opus, []string{opus + "-20261101"}, trace.Completed},
		{"a gateway's swap", "opus", opus, []string{haiku}, trace.ModelSwapped},
		{"a swap to a subagent's model", "opus", haiku, []string{haiku}, trace.ModelSwapped},
		{"a swap half way", "opus", opus, []string{opus, haiku}, trace.ModelSwapped},
		{"a skill's model", "opus", haiku, []string{opus, haiku}, trace.Completed},
		{"the endpoint's default", "", opus, []string{haiku}, trace.Completed},
	} {
		var launch harness.Launch
		launch.Model = c.chosen
		p := New().NewParser(launch)
		p.Line(fmt.Appendf(nil, `{"type":"system","subtype":"init","model":%q}`, opus))
		for _, model := range c.answered {
			p.Line(fmt.Appendf(nil, `{"type":"assistant","message":{"model":%q,"content":"ok"}}`, model))
		}
		p.Line(fmt.Appendf(nil, `{"type":"result","subtype":"success","modelUsage":{%q:{},%q:{}}}`, opus, c.alsoRequested))
		if got := p.End(harness.Exit{}); got.End != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got.End, c.want)
		}
	}
}

func TestOutputIsCountedOnceWithNoInput(t *testing.T) {
	const result = `{"type":"result","subtype":"success","usage":{"output_tokens":10},"modelUsage":{"m":{"outputTokens":10}}}`
	if got := parse(started+answered+result, harness.Exit{}).Usage.Output; got != 10 {
		t.Errorf("got %d output tokens, want 10", got)
	}
}
