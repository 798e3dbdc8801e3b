package trial

import (
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/shell"
	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/harness/mock"
	"github.com/keepcut/keepcut/internal/harness/startup"
	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// A programWatch finds out whether a plugin's programs, which are its hooks and MCP servers, start in a trial.
// It wraps each program's command in a relay: keepcut itself, which runs the real command and logs that it started.
type programWatch struct {
	self string // keepcut's executable
	dir  string // the trial's temporary folder
	// logs holds the path of each program's log. markers holds a further path for each hook that shares its log with
	// another hook; such a hook has fired only if that file exists. In the keys of both maps, Unit is "".
	logs, markers map[spec.Program]string
}

// watchPrograms changes a launch so that its programs leave a record of starting.
func (a *attempt) watchPrograms(l *harness.Launch) (*programWatch, error) {
	w := &programWatch{dir: l.Temp, logs: map[spec.Program]string{}, markers: map[spec.Program]string{}}
	if len(l.Programs) == 0 {
		return w, nil
	}
	var err error
	w.self, err = os.Executable()
	if err != nil {
		return nil, err
	}
	l.Plugins = maps.Clone(l.Plugins)
	done := map[spec.Program]bool{}
	for _, p := range l.Programs {
		source := spec.Program{Server: p.Server, Plugin: p.Plugin, File: p.File}
		if done[source] {
			continue
		}
		done[source] = true
		if p.Server != "" {
			w.relayServer(l, p.Server)
		} else {
			w.relayHooks(l, a.spec.Plugins[p.Plugin], p.Plugin, p.File)
		}
	}
	return w, nil
}

// path returns a file in the trial's temporary folder. Its name depends only on parts, so it is the same in every arm.
func (w *programWatch) path(parts ...string) string {
	digest := string(spec.HashOf(parts))
	return filepath.Join(w.dir, ".start-"+digest[len(digest)-12:])
}

func (w *programWatch) relayServer(l *harness.Launch, name string) {
	server := l.Agent.MCP[name]
	if server.Command == "" { // the server has a URL, or is not in this trial
		return
	}
	log := w.path(name)
	w.logs[spec.Program{Server: name}] = log
	server.Args = append([]string{startup.ServerArg, log, server.Command}, server.Args...)
	server.Command = w.self
	l.Agent.MCP[name] = server
}

// A handler is what the watch needs to know of a hook's settings.
type handler struct {
	Type    string   `json:"type"`
	Command string   `json:"command"`
	Args    []string `json:"args,omitempty"`
	Shell   string   `json:"shell,omitempty"`
	If      string   `json:"if,omitempty"`
}

// handlerOf returns a hook's handler, and false if it is not a command that a relay can run.
func handlerOf(hook spec.Hook) (handler, bool) {
	var h handler
	err := json.Unmarshal([]byte(hook.Handler), &h)
	return h, err == nil && h.Type == "command" && h.Command != "" && h.Shell != "powershell"
}

// hookLog returns the path of a hook's log. Hooks with the same event and command share a log: the CLI runs
// such a command once however many matchers fit, so the relayed commands must be identical too.
func (w *programWatch) hookLog(plugin string, hook spec.Hook) string {
	h, _ := handlerOf(hook)
	return w.path(append([]string{plugin, hook.Event, h.Command}, h.Args...)...)
}

// relayHooks puts a relay in front of each hook in one file of a plugin. original holds the plugin's unchanged files.
func (w *programWatch) relayHooks(l *harness.Launch, original spec.Tree, plugin, name string) {
	file, present := original[name]
	if !present {
		return
	}
	hooksPerLog := map[string]int{}
	for other, f := range original {
		if slices.ContainsFunc(l.Programs, func(p spec.Program) bool { return p.Plugin == plugin && p.File == other }) {
			for _, hook := range instruction.DeclaredHooks(other, f.Data) {
				hooksPerLog[w.hookLog(plugin, hook)]++
			}
		}
	}
	file.Data = instruction.ReplaceHooks(name, file.Data, func(hook spec.Hook) string {
		h, ok := handlerOf(hook)
		if !ok {
			return hook.Handler
		}
		program := spec.Program{Plugin: plugin, File: name, Hook: hook}
		log := w.hookLog(plugin, hook)
		w.logs[program] = log
		relayed := w.relayed(hook, log)
		if hooksPerLog[log] == 1 {
			return relayed
		}
		// A shared log cannot tell which hook's matcher fitted, so add a second hook, which only creates a marker file.
		w.markers[program] = w.path(log, hook.Matcher, h.If)
		touch := handler{Type: "command", Command: ": > " + shell.Quote(w.markers[program]), If: h.If}
		marker, _ := json.Marshal(touch) // strings always encode
		return relayed + "," + string(marker)
	})
	l.Plugins[plugin] = maps.Clone(l.Plugins[plugin])
	l.Plugins[plugin][name] = file
}

// relayed returns a hook's handler with a relay in front of its command, and its other settings as they are.
func (w *programWatch) relayed(hook spec.Hook, log string) string {
	h, _ := handlerOf(hook)
	var settings map[string]json.RawMessage
	_ = json.Unmarshal([]byte(hook.Handler), &settings) // handlerOf has read it
	if h.Args == nil {
		settings["command"], _ = json.Marshal(shell.Quote(w.self, startup.HookArg, log, "/bin/sh", "-c", h.Command))
	} else { // with args, the CLI uses no shell
		settings["command"], _ = json.Marshal(w.self)
		settings["args"], _ = json.Marshal(append([]string{startup.HookArg, log, h.Command}, h.Args...))
	}
	data, _ := json.Marshal(settings) // all of it is JSON already
	return string(data)
}

// noteStarts adds the programs that started or failed in one stage to a.starts.
func (a *attempt) noteStarts(w *programWatch, mocks *mock.Set) {
	if a.starts == nil {
		a.starts = map[spec.Program]startup.Report{}
	}
	for _, p := range a.spec.Programs {
		earlier := a.starts[p]
		now := a.startReport(w, mocks, p)
		a.starts[p] = startup.Report{Started: earlier.Started || now.Started, Failure: cmp.Or(earlier.Failure, now.Failure)}
	}
}

// startReport returns whether one program started in the current stage.
func (a *attempt) startReport(w *programWatch, mocks *mock.Set, p spec.Program) startup.Report {
	p.Unit = ""
	if marker, shared := w.markers[p]; shared {
		if _, err := os.Stat(marker); err != nil {
			return startup.Report{}
		}
	}
	if log, relayed := w.logs[p]; relayed {
		return startup.Read(log)
	}
	if p.Server == "" { // the hook is not a command, or is not in this trial
		return startup.Report{}
	}
	if slices.ContainsFunc(a.spec.Mocks, func(m spec.Mock) bool { return m.Server == p.Server }) {
		// An agent inside keepcut calls mocks directly.
		return startup.Report{Started: a.harness.Play != nil || mocks.Contacted(p.Server)}
	}
	return remoteServer(&a.trace, p.Server)
}

// remoteServer returns what a trace shows of a server that has a URL.
func remoteServer(t *trace.Trace, name string) startup.Report {
	prefix := mock.Name(spec.Mock{Server: name})
	answered := slices.ContainsFunc(t.Calls(), func(c *trace.Call) bool {
		return strings.HasPrefix(c.Tool, prefix) && c.Result != nil && c.Result.Status == trace.OK
	})
	connected, reported := t.Connected[name]
	if reported && !connected && !answered {
		return startup.Report{Failure: "the CLI did not connect to it"}
	}
	return startup.Report{Started: connected || answered}
}

// startedUnits returns the units all of whose programs were seen to start.
func (a *attempt) startedUnits() []string {
	var units []string
	for _, p := range a.spec.Programs {
		unseen := func(other spec.Program) bool { return other.Unit == p.Unit && !a.starts[other].Started }
		if !slices.Contains(units, p.Unit) && !slices.ContainsFunc(a.spec.Programs, unseen) {
			units = append(units, p.Unit)
		}
	}
	return units
}

// startFailures returns the first failure of each unit that has one, redacted.
func (a *attempt) startFailures() []trace.StartFailure {
	var failures []trace.StartFailure
	for _, p := range a.spec.Programs {
		seen := a.starts[p]
		listed := slices.ContainsFunc(failures, func(f trace.StartFailure) bool { return f.Unit == p.Unit })
		if !seen.Started && seen.Failure != "" && !listed {
			failures = append(failures, trace.StartFailure{Unit: p.Unit, Message: a.Message(seen.Failure)})
		}
	}
	return failures
}
