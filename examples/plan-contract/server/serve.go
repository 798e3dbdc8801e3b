package main

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const instructions = `Work on one control at a time, in the active system and framework.
Read a control before you write to it. Record each finished step in its plan.
Before you resume a plan, read it, and do not repeat what is done.
A refusal is JSON with an error code and a message: follow it, or stop and tell the user.`

// A refusal is a structured error: a code for programs, and a way forward for the agent.
type refusal struct {
	Code    string `json:"error"`
	Message string `json:"message"`
}

func (r *refusal) Error() string { return r.Code + ": " + r.Message }

type server struct {
	*mcp.Server
	db    store
	tools []string
}

func newServer(db store) *server {
	s := &server{
		db:     db,
		Server: mcp.NewServer(&mcp.Implementation{Name: "plans", Version: "1.0.0"}, &mcp.ServerOptions{Instructions: instructions}),
	}
	add(s, "check_context", "Show the active system and framework.", (*state).checkContext)
	add(s, "list_tools", "List this server's tools.", func(*state, struct{}) ([]string, error) { return s.tools, nil })
	add(s, "get_control", "Read a control, with its narrative and evidence.", (*state).getControl)
	add(s, "update_narrative", "Replace a control's narrative. Read the control first.", (*state).updateNarrative)
	add(s, "create_evidence", "Add evidence to a control.", (*state).createEvidence)
	add(s, "check_sources", "Check which sources of evidence are ready, and for which recipes.", (*state).checkSources)
	add(s, "start_recipe", "Start a recipe for a control.", (*state).startRecipe)
	add(s, "create_plan", "Create a draft plan.", (*state).createPlan)
	add(s, "activate_plan", "Make a draft plan active.", (*state).activatePlan)
	add(s, "get_plan", "Read a plan, with the status of its steps and criteria.", (*state).getPlan)
	add(s, "list_plans", "List plans, oldest first.", (*state).listPlans)
	add(s, "update_step", "Record the status of a step of an active plan.", (*state).updateStep)
	add(s, "meet_criterion", "Record that a criterion of an active plan holds.", (*state).meetCriterion)
	add(s, "complete_plan", "Complete an active plan whose steps and criteria are all closed.", (*state).completePlan)
	add(s, "cancel_plan", "Cancel a draft or active plan.", (*state).cancelPlan)
	return s
}

// add serves a tool as one transaction. Its answer, or its refusal, is one block of JSON text.
func add[In, Out any](s *server, name, description string, tool func(*state, In) (Out, error)) {
	s.tools = append(s.tools, name)
	mcp.AddTool(
		s.Server,
		&mcp.Tool{Name: name, Description: description},
		func(_ context.Context, _ *mcp.CallToolRequest, in In) (*mcp.CallToolResult, any, error) {
			var answer any
			err := s.db.update(func(st *state) (err error) {
				answer, err = tool(st, in)
				return err
			})
			r, refused := errors.AsType[*refusal](err)
			if refused {
				answer = r
			} else if err != nil {
				return nil, nil, err
			}
			text, err := json.Marshal(answer)
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: string(text)}}, IsError: refused}, nil, err
		},
	)
}
