package main

import (
	"encoding/json"
	"io"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func TestLifeOfAPlan(t *testing.T) {
	near, far := mcp.NewInMemoryTransports()
	if _, err := newServer(store{t.TempDir()}).Connect(t.Context(), far, nil); err != nil {
		t.Fatal(err)
	}
	client, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), near, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	const narrative = `{"plan_id":"$plan","control_id":"ac-02","text":"Reviewed."}`
	ids := map[string]string{}
	id := regexp.MustCompile(`(plan|context)-\w{12}`)
	for _, step := range []struct{ tool, input, want string }{
		{"create_plan", `{"intent":"Review","control_id":"AC-2","steps":["Read"],"criteria":["Agreed"]}`, `"state":"draft"`},
		{"update_narrative", narrative, `"error":"plan_not_active"`},
		{"get_control", `{"control_id":"AC-2","system_id":"Sandbox"}`, `"content":[]`},
		{"get_control", `{"control_id":"AC-2","system_id":"other"}`, `"error":"out_of_scope"`},
		{"get_control", `{"control_id":"ZZ-99"}`, `"error":"control_not_found"`},
		{"activate_plan", `{"plan_id":"$plan"}`, `"state":"active"`},
		{"update_narrative", strings.Replace(narrative, "ac-02", "ac-03", 1), `"error":"out_of_scope"`},
		{"update_narrative", narrative, `"kind":"narrative"`},
		{"create_evidence", narrative, `"error":"recipe_required"`},
		{"start_recipe", `{"recipe_id":"capture-evidence","control_id":"AC-2"}`, `context-`},
		{"create_evidence", `{"recipe_context_id":"$context","control_id":"AC-2","text":"Log"}`, `"kind":"evidence"`},
		{"complete_plan", `{"plan_id":"$plan"}`, `"error":"plan_incomplete"`},
		{"update_step", `{"plan_id":"$plan","step_id":"step-1","status":"done"}`, `"status":"done"`},
		{"complete_plan", `{"plan_id":"$plan"}`, `"error":"plan_incomplete"`},
		{"meet_criterion", `{"plan_id":"$plan","criterion_id":"criterion-1"}`, `"state":"active"`},
		{"complete_plan", `{"plan_id":"$plan"}`, `"state":"completed"`},
		{"cancel_plan", `{"plan_id":"$plan"}`, `"error":"plan_finished"`},
		{"list_plans", `{"state":"active"}`, `[]`},
	} {
		input := strings.NewReplacer("$plan", ids["plan"], "$context", ids["context"]).Replace(step.input)
		result, err := client.CallTool(t.Context(), &mcp.CallToolParams{Name: step.tool, Arguments: json.RawMessage(input)})
		if err != nil {
			t.Fatal(err)
		}
		text := result.Content[0].(*mcp.TextContent).Text
		if !strings.Contains(text, step.want) || result.IsError != strings.HasPrefix(step.want, `"error"`) {
			t.Fatalf("%s %s: got %s, want %s", step.tool, input, text, step.want)
		}
		if m := id.FindStringSubmatch(text); m != nil {
			ids[m[1]] = m[0]
		}
	}
}

func TestConcurrentWritersLoseNothing(t *testing.T) {
	const writers = 32
	db := store{t.TempDir()}
	var all sync.WaitGroup
	for range writers {
		all.Go(func() {
			if err := run(db, []string{"create", "Review"}, io.Discard); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	var list strings.Builder
	if err := run(db, []string{"list"}, &list); err != nil || strings.Count(list.String(), "\n") != writers {
		t.Errorf("want %d plans, got %v:\n%s", writers, err, &list)
	}
}
