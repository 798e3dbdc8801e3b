package project

import (
	"strings"
	"testing"

	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/workspace"
)

func TestWorkersRefuseACaseWithACommit(t *testing.T) {
	p := &Project{Options: Options{Remote: true}, Suite: []spec.Case{{Path: "evals/old", Repo: true, Commit: "abcdef0"}}}
	_, err := p.CommitBases(workspace.Base{})
	if err == nil || !strings.Contains(err.Error(), "evals/old starts at a commit") {
		t.Errorf("got %v, want a refusal that names the case", err)
	}
}
