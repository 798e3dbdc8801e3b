package cli

import (
	"github.com/spf13/cobra"

	release "github.com/keepcut/keepcut/internal/base/version"
)

// Commands returns keepcut's commands, for the manual to describe and to parse its examples with.
// They cannot be run: that is Main's job.
func Commands() *cobra.Command { return (&app{}).root() }

func version() string { return release.String() }
