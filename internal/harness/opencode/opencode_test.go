package opencode

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/keepcut/keepcut/internal/base/plainjson"
	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/workspace"
)

func TestDenials(t *testing.T) {
	got := plainjson.Bytes(denials(spec.Stage{
		AllowedTools:    []string{"WebFetch(domain:example.com)"},
		DisallowedTools: []string{"Bash(git push:*)", "Bash(rm *)", "Write", "Edit(a)", "Agent", "mcp__my.docs", "mcp__lab__echo"},
	}))
	const want = `{"bash":{"git push *":"deny","rm *":"deny"},"edit":"deny",` +
		`"lab_echo":"deny","my_docs_*":"deny","task":"deny","websearch":"deny"}`
	if string(got) != want {
		t.Errorf("got %s", got)
	}
}

func TestLogin(t *testing.T) {
	data := t.TempDir()
	for _, c := range []struct {
		stored, key                  string
		advice, copied, subscription bool
		refreshed                    []string
	}{
		{stored: "{}", advice: true},
		{stored: "{}", key: "dummy"},
		{stored: `{"a":{"type":"api"}}`, copied: true},
		{stored: `{"a":{"type":"oauth","expires":1}}`, copied: true, subscription: true, refreshed: []string{"a"}},
		{stored: `{"a":{"type":"oauth","expires":0}}`, copied: true, subscription: true},
		{stored: `{"a":{"type":"oauth","expires":1}}`, key: "dummy", copied: true, refreshed: []string{"a"}},
	} {
		if err := workspace.WriteTree(data, spec.Tree{authFile: {Data: []byte(c.stored)}}); err != nil {
			t.Fatal(err)
		}
		got := login(workspace.Env{"XDG_DATA_HOME": data, "OPENAI_API_KEY": c.key})
		if (got.Advice != "") != c.advice || (got.Stored != nil) != c.copied || got.Subscription != c.subscription {
			t.Fatalf("%+v: %+v", c, got)
		}
		if c.copied && !cmp.Equal(got.Stored.Layout.Entries, c.refreshed) {
			t.Errorf("%+v: %q would be refreshed", c, got.Stored.Layout.Entries)
		}
	}
}

func TestInvokeRefusesWhatWouldBeLost(t *testing.T) {
	var own harness.Launch
	own.Agent.Env = map[string]string{configVariable: "{}"}
	for _, l := range []harness.Launch{own, {PluginDirs: []string{"/p"}}} {
		if _, err := invoke(l); err == nil {
			t.Errorf("%+v: no error", l)
		}
	}
}
