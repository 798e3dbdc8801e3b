// Keepcut-fleet runs keepcut's trials on many machines, through a Temporal server.
package main

import (
	"os"

	"github.com/keepcut/keepcut/internal/cli"
	"github.com/keepcut/keepcut/internal/fleet/fleetcli"
)

func main() { os.Exit(cli.MainOf(fleetcli.Root)) }
