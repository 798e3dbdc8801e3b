package trial

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/harness/relay"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
	"github.com/keepcut/keepcut/internal/workspace"
)

// runWithRelays is runProgram, with a relay in front of each MCP server whose tool descriptions the arm replaces.
// The relay is keepcut itself, which passes the server's messages on and rewrites the descriptions.
// If a server turns out to lack one of those tools, the agent is stopped and the trial is an error.
func (a *attempt) runWithRelays(ctx context.Context, l harness.Launch) error {
	faults, err := addRelays(&l)
	if err != nil {
		return err
	}
	if len(faults) == 0 {
		return a.runProgram(ctx, l)
	}
	fault := func() string {
		for _, server := range slices.Sorted(maps.Keys(faults)) {
			if text, err := input.ReadBytes(faults[server]); err == nil {
				return fmt.Sprintf("tool_descriptions: the server %s %s", server, text)
			}
		}
		return ""
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	// A relay reports a fault by writing a file. Poll for such a file while the agent runs.
	go func() {
		for tick := time.Tick(100 * time.Millisecond); ctx.Err() == nil; <-tick {
			if fault() != "" {
				stop()
			}
		}
	}()
	err = a.runProgram(ctx, l)
	if message := fault(); message != "" {
		a.setEnd(trace.NoStart, message)
	}
	return err
}

// addRelays puts the relays into a launch. It returns, for each server, the file in which its relay reports a fault.
func addRelays(l *harness.Launch) (faults map[string]string, err error) {
	faults = map[string]string{}
	for i, name := range slices.Sorted(maps.Keys(l.Agent.MCP)) {
		server := l.Agent.MCP[name]
		tools, relayed := l.Agent.DescribedOn(name)
		if !relayed || server.Command == "" { // a mock has its description already
			continue
		}
		self, err := os.Executable()
		if err != nil {
			return nil, err
		}
		file := fmt.Sprintf("tools-%d.json", i)
		faults[name] = filepath.Join(l.Temp, fmt.Sprintf(".tools-%d", i))
		data, err := json.Marshal(relay.Settings{Tools: tools, Fault: faults[name]})
		if err != nil {
			return nil, err
		}
		if err := workspace.WriteTree(l.Setup, spec.Tree{file: {Data: data}}); err != nil {
			return nil, err
		}
		server.Args = append([]string{relay.Arg, filepath.Join(l.Setup, file), server.Command}, server.Args...)
		server.Command = self
		l.Agent.MCP[name] = server
	}
	return faults, nil
}
