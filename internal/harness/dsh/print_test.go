package dsh

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/keepcut/keepcut/internal/harness"
)

func TestPrintKeepsUsage(t *testing.T) {
	for stream, total := range map[string]string{begin + step + step + done: `"totalTokens":232`, begin + open + hello + blind + done: ""} {
		want := parse(stream, 0, harness.Exit{})
		printed := Print(&want)
		if !strings.Contains(printed, total) || strings.Contains(printed, "step_end") != (total != "") {
			t.Errorf("want %q in:\n%s", total, printed)
		}
		if d := cmp.Diff(want.Usage, parse(printed, 0, harness.Exit{}).Usage); d != "" {
			t.Error(d)
		}
	}
}
