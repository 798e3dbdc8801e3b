package result

import "github.com/keepcut/keepcut/internal/strategy/ablate"

// A Certificate is the part of a Document that only certify has. Its tokens are estimates.
type Certificate struct {
	ablate.EditConclusion
	// Ref is the git ref that the instructions on disk were compared with, and Commit its commit.
	Ref    string `json:"against"`
	Commit string `json:"against_commit"`
	// TokensBefore and TokensAfter count the instructions that are sent with every request.
	TokensBefore int `json:"tokens_before"`
	TokensAfter  int `json:"tokens_after"`
}
