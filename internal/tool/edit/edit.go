// Package edit makes the patches that a user chooses and no trial supports: a cut, or a move to a file that loads on demand.
package edit

import "github.com/keepcut/keepcut/internal/instruction/prune"

// An Edit is a patch, with what its reader should know.
type Edit struct {
	Patch *prune.Patch
	// Labels are sentences that head the patch.
	Labels []string
	// Removed lists the selectors that match nothing after the patch.
	Removed []string
}
