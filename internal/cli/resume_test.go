package cli

import (
	"maps"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/keepcut/keepcut/internal/base/testkit"
)

func TestARunStoresOnlyTheFlagsThatDefineIt(t *testing.T) {
	var f trialFlags
	cmd := &cobra.Command{Use: "run"}
	f.register(cmd)
	args := "--case a --budget 5 --resume --list --dry-run --yes --json --out x --concurrency 2 --max-trials 3 --max-time 1m " +
		"--no-wait --retries 1 --seed 4 --allow-overage"
	testkit.Check(t, cmd.ParseFlags(strings.Fields(args)))
	want := map[string]string{"case": "a", "budget": "5"}
	if got := f.request(cmd).Flags; !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
