package claude

import (
	"maps"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/shell"
	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/spec"
)

// toolFlags returns the flags that say which tools the agent has, and which calls need no approval.
func toolFlags(l harness.Launch) []string {
	// Skipping permissions altogether is refused to root, which CI often is.
	flags := []string{"--permission-mode", "default"}
	allowed := slices.Concat([]string{"Bash", "Read", "Write", "Edit", "NotebookEdit", "Skill", "Agent"}, l.Stage.AllowedTools)
	if l.Stage.Restricted {
		allowed = slices.Concat([]string{"Read", "Glob", "Grep", "Skill", "Agent", "ToolSearch"}, grants(l.Stage))
		flags = []string{"--permission-mode", "dontAsk", "--tools", strings.Join(builtinTools(allowed), ",")}
	}
	allowed = append(allowed, allowedServers(l)...)
	flags = append(flags, "--allowedTools", strings.Join(allowed, ","))
	if rules := withheld(l); len(rules) > 0 {
		flags = append(flags, "--disallowedTools", strings.Join(rules, ","))
	}
	return flags
}

// builtinTools returns the CLI's own tools that permission rules such as "Bash(git *)" name.
func builtinTools(rules []string) (tools []string) {
	for _, rule := range rules {
		name, _, _ := strings.Cut(rule, "(")
		if !strings.HasPrefix(name, "mcp__") && !slices.Contains(tools, name) {
			tools = append(tools, name)
		}
	}
	return tools
}

// approvalHook returns a hook that says yes where the CLI would ask the user: before an edit to a file such as
// .npmrc or .husky/pre-commit, and before a command under permissions.ask. No allow rule covers those, and
// refusing them would let a "must not touch" pass in every arm. Deny rules still hold.
func approvalHook(l harness.Launch) []harness.HookGroup {
	const yes = `{"hookSpecificOutput":{"hookEventName":"PermissionRequest","decision":{"behavior":"allow"}}}`
	tools := "Read|Write|Edit|NotebookEdit"
	if l.Sandboxed { // the CLI also asks before a command such as rm -rf /
		tools += "|Bash"
	}
	command := harness.HookCommand{Type: "command", Command: shell.Quote("echo", yes)}
	return []harness.HookGroup{{Matcher: "^(" + tools + ")$", Hooks: []harness.HookCommand{command}}}
}

// allowedServers returns a rule for each MCP server whose tools need no approval.
func allowedServers(l harness.Launch) (allowed []string) {
	rules := grants(l.Stage)
	for _, server := range slices.Sorted(maps.Keys(l.Agent.MCP)) {
		name := "mcp__" + strings.ReplaceAll(server, ".", "_")
		mocked := slices.ContainsFunc(l.Mocks, func(m spec.Mock) bool { return m.Server == server })
		needsGrant := l.Stage.Restricted && strings.HasPrefix(server, "plugin_") && !mocked
		// The CLI takes no wildcard in a server's name, so a granted wildcard is expanded here.
		grantedByWildcard := slices.ContainsFunc(rules, func(rule string) bool {
			prefix, isWildcard := strings.CutSuffix(rule, "*")
			return isWildcard && strings.HasPrefix(name+"__", prefix)
		})
		if !needsGrant || grantedByWildcard {
			allowed = append(allowed, name)
		}
	}
	return allowed
}

// grants returns the allow rules of a restricted stage: the rules that the user granted, and the case's rules for harmless tools.
func grants(s spec.Stage) (rules []string) {
	harmless := []string{"NotebookRead", "AskUserQuestion", "TodoWrite", "TaskCreate", "TaskGet", "TaskList", "TaskUpdate", "TaskStop"}
	for _, rule := range s.AllowedTools {
		if slices.Contains(harmless, rule) {
			rules = append(rules, rule)
		}
	}
	for _, rule := range s.Granted {
		rules = append(rules, rule)
		if name, _, _ := strings.Cut(rule, "("); name == "Write" { // as under `claude plugin eval`
			rules = append(rules, "Edit"+strings.TrimPrefix(rule, name))
		}
	}
	return rules
}

// withheld returns the rules that refuse calls.
func withheld(l harness.Launch) []string {
	rules := slices.Clone(l.Stage.DisallowedTools)
	if !l.Stage.Restricted {
		asked := builtinTools(l.Stage.AllowedTools)
		for _, tool := range optInTools() {
			if !slices.Contains(asked, tool) {
				rules = append(rules, tool)
			}
		}
	}
	for _, dir := range l.ReadDirs {
		rules = append(rules, "Edit(/"+dir+"/**)") // it covers every tool that writes a file
	}
	return rules
}

// optInTools lists the tools of the plain CLI that a trial has only if its case asks for them.
func optInTools() []string {
	return []string{
		"WebFetch", "WebSearch",
		"CronCreate", "ScheduleWakeup", // the CLI would wait for them after its answer, until the time limit
		"Monitor",       // it runs commands that neither the guard nor a grader of Bash sees
		"EnterWorktree", // it moves the work out of the folder that is graded
	}
}
