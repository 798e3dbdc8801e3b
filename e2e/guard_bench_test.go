//go:build linux

package e2e

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/keepcut/keepcut/internal/base/shell"
	"github.com/keepcut/keepcut/internal/guard"
	"github.com/keepcut/keepcut/internal/run/hook"
	"github.com/keepcut/keepcut/internal/spec"
)

// BenchmarkGuardHook measures both hooks of one call, each started through sh as a CLI starts it.
func BenchmarkGuardHook(b *testing.B) {
	keepcut := release(b)
	p := newProject(b, nil)
	g := &spec.Guard{
		Nushell: true, // for its hints: the language is bash, so nu is not started
		Rules: []spec.Rule{
			{ID: "no-force", Message: "Do not.", Programs: []string{"git"}, Args: []string{"push", "--force"}},
			{ID: "no-wipe", Message: "Do not.", Programs: []string{"rm"}, ArgsMatch: `-\w*r\w* /`},
			{ID: "no-sleep", Message: "Do not.", SleepOver: new(10.0)},
		},
		Hints: []spec.Hint{{ID: "lock", Pattern: `index\.lock`, Message: "Wait."}, {ID: "retry", Pattern: `^oops \d+`, Message: "Try again."}},
	}
	setup, err := json.Marshal(
		hook.Setup{Shell: spec.Shell{Guard: g}, Place: guard.Place{Project: p.dir, Dir: p.dir}, Log: filepath.Join(p.temp, "log")},
	)
	if err != nil {
		b.Fatal(err)
	}
	write(b, p.dir, map[string]string{"guard.json": string(setup)})
	const call = `{"tool_name":"Bash","tool_use_id":"1","tool_input":{"command":"git status --short | grep -v '^??' && go test ` +
		`./... 2>&1 | tail -n 40"}`
	result := `,"tool_response":{"stdout":"` + strings.Repeat(`ok  \texample.com/a/package\t0.012s\n`, 100) + `oops 1"}`
	var wall, cpu []time.Duration
	for b.Loop() {
		var sum usage
		for _, step := range [][3]string{{hook.Before, call + "}", ""}, {hook.After, call + result + "}", "Hint (retry)"}} {
			cmd := p.command("sh", "-c", shell.Quote(keepcut, hook.Arg, "claude", step[0], "guard.json"))
			cmd.Stdin = strings.NewReader(step[1])
			start := time.Now()
			out, err := cmd.Output()
			sum.wall += time.Since(start)
			if err != nil || !strings.Contains(string(out), step[2]) || step[2] == "" && len(out) > 0 {
				b.Fatalf("%s: %v: %s", step[0], err, out)
			}
			sum.cpu += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
		}
		wall = append(wall, sum.wall)
		cpu = append(cpu, sum.cpu)
	}
	slices.Sort(wall)
	slices.Sort(cpu)
	b.ReportMetric(wall[len(wall)/2].Seconds()*1000, "median-ms")
	b.ReportMetric(wall[len(wall)*9/10].Seconds()*1000, "p90-ms")
	b.ReportMetric(cpu[len(cpu)/2].Seconds()*1000, "median-cpu-ms")
}
