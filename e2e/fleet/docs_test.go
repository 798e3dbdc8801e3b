//go:build unix && integration

package fleet

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/keepcut/keepcut/internal/base/testkit"
	"github.com/keepcut/keepcut/internal/cli"
	"github.com/keepcut/keepcut/internal/fleet/fleetcli"
)

func manualPage(t *testing.T) string {
	data, err := os.ReadFile("../../docs/fleet.md")
	testkit.Check(t, err)
	return string(data)
}

func TestTheManualsCommands(t *testing.T) {
	r := newRig(t)
	script := regexp.MustCompile("(?s)## A fleet\n.*?```sh\n(.*?)```").FindStringSubmatch(manualPage(t))[1]
	// The rig has a server, on a port that is free.
	server, script, _ := strings.Cut(script, "\n")
	if !strings.HasPrefix(server, "temporal server start-dev") {
		t.Fatalf("it starts with %s", server)
	}
	if stdout, _ := demoProject(
		r,
	).run(0, "bash", "-ec", "trap 'kill $(jobs -p); wait' EXIT\n"+script); strings.Count(
		stdout,
		": 24 trials\n",
	) != 2 {
		t.Errorf("attach and report print:\n%s", stdout)
	}
}

func TestEveryCommandHasAnExampleAndEveryFlagIsInTheManual(t *testing.T) {
	page := manualPage(t)
	root := cli.CommandsOf(fleetcli.Root)
	for _, cmd := range append(root.Commands(), root) {
		if cmd.Name() == "completion" {
			continue
		}
		if !strings.Contains(cmd.Example, cmd.CommandPath()+" ") {
			t.Errorf("%s has no example", cmd.CommandPath())
		}
		for line := range strings.Lines(cmd.Example) {
			line, _, _ = strings.Cut(line, "#")
			shown, args, err := cli.CommandsOf(fleetcli.Root).Find(strings.Fields(line)[1:])
			testkit.Check(t, err)
			if shown.ParseFlags(args) != nil {
				t.Errorf("%s does not parse", line)
			}
		}
		local, _, _ := cli.Commands().Find([]string{"run"})
		search, _, _ := cli.Commands().Find([]string{"ablate"})
		cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
			if local.Flag(f.Name) == nil && search.Flag(f.Name) == nil && !strings.Contains(page, "`--"+f.Name) {
				t.Errorf("the manual lacks --%s", f.Name)
			}
		})
	}
}
