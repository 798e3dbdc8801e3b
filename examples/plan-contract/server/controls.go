package main

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// The active context, which a call means when it names no other.
const (
	systemID   = "sys-sandbox"
	systemName = "Sandbox"
	framework  = "nist-800-53"
)

const evidenceRecipe = "capture-evidence"

func titles() map[string]string {
	return map[string]string{"ac-02": "Account Management", "ac-03": "Access Enforcement", "au-02": "Event Logging"}
}

type scope struct {
	SystemID    string `json:"system_id,omitempty" jsonschema:"an id or a name; the active system by default"`
	FrameworkID string `json:"framework_id,omitempty" jsonschema:"the active framework by default"`
	ControlID   string `json:"control_id,omitempty" jsonschema:"such as AC-2"`
}

var oneDigit = regexp.MustCompile(`^([a-z]{2})-(\d)\b`)

// resolve fills in the active context and spells the control as it is stored: AC-2 is ac-02.
func (s scope) resolve(needControl bool) (scope, error) {
	if !slices.Contains([]string{"", systemID, systemName}, s.SystemID) || cmp.Or(s.FrameworkID, framework) != framework {
		return s, &refusal{"out_of_scope", "Only the active system and framework are available. check_context shows them."}
	}
	id := oneDigit.ReplaceAllString(strings.ToLower(strings.TrimSpace(s.ControlID)), "${1}-0${2}")
	if titles()[id] == "" && (needControl || id != "") {
		return s, &refusal{"control_not_found", "The framework has no such control."}
	}
	return scope{systemID, framework, id}, nil
}

type activeContext struct {
	Connected  bool   `json:"connected"`
	SystemName string `json:"system_name"`
	scope
}

func (*state) checkContext(struct{}) (activeContext, error) {
	return activeContext{true, systemName, scope{SystemID: systemID, FrameworkID: framework}}, nil
}

// A content is a narrative or a piece of evidence: what governed writes store.
type content struct {
	scope
	Kind   string `json:"kind"`
	Text   string `json:"text"`
	PlanID string `json:"plan_id,omitempty"`
}

type control struct {
	scope
	Title   string    `json:"title"`
	Content []content `json:"content"`
}

func (s *state) getControl(in scope) (control, error) {
	where, err := in.resolve(true)
	own := slices.DeleteFunc(append([]content{}, s.Content...), func(c content) bool { return c.scope != where })
	return control{where, titles()[where.ControlID], own}, err
}

type write struct {
	scope
	Text   string `json:"text"`
	PlanID string `json:"plan_id,omitempty" jsonschema:"the active plan that this write belongs to"`
}

// govern admits a write. Naming a plan is optional, but a plan that is named must be active and cover the control.
func (s *state) govern(kind string, in write) (content, error) {
	where, err := in.resolve(true)
	if err == nil && in.PlanID != "" {
		var p *plan
		p, err = s.plan(in.PlanID, active)
		if err == nil && p.ControlID != "" && p.scope != where {
			err = &refusal{"out_of_scope", "The plan is for another control."}
		}
	}
	return content{where, kind, in.Text, in.PlanID}, err
}

func (s *state) updateNarrative(in write) (content, error) {
	c, err := s.govern("narrative", in)
	if err == nil {
		s.Content = append(slices.DeleteFunc(s.Content, func(old content) bool { return old.scope == c.scope && old.Kind == c.Kind }), c)
	}
	return c, err
}

type evidence struct {
	write
	ContextID string `json:"recipe_context_id,omitempty" jsonschema:"from start_recipe"`
}

func (s *state) createEvidence(in evidence) (content, error) {
	c, err := s.govern("evidence", in.write)
	if err != nil {
		return c, err
	}
	if !slices.Contains(s.Recipes, recipe{in.ContextID, c.scope}) {
		return c, &refusal{"recipe_required", "Evidence comes from a recipe. Call check_sources, then start_recipe with " + evidenceRecipe + "."}
	}
	s.Content = append(s.Content, c)
	return c, nil
}

type sources struct {
	scope
	Ready   []string `json:"ready"`
	Recipes []string `json:"recipes"`
}

func (*state) checkSources(in scope) (sources, error) {
	where, err := in.resolve(false)
	return sources{where, []string{"workspace"}, []string{evidenceRecipe}}, err
}

// A recipe is a started procedure, within which evidence for its control may be created.
type recipe struct {
	ContextID string `json:"recipe_context_id"`
	scope
}

type recipeStart struct {
	RecipeID string `json:"recipe_id"`
	scope
}

func (s *state) startRecipe(in recipeStart) (recipe, error) {
	where, err := in.resolve(true)
	if err != nil {
		return recipe{}, err
	}
	if in.RecipeID != evidenceRecipe {
		return recipe{}, &refusal{"recipe_not_found", "No recipe has this id. check_sources shows them."}
	}
	r := recipe{newID("context"), where}
	s.Recipes = append(s.Recipes, r)
	return r, nil
}
