package findings_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/spec/trace"
	"github.com/keepcut/keepcut/internal/tool/audit/findings"
)

// conversation returns a conversation of one call with one argument.
func conversation(tool, key, value string) *trace.Trace {
	input, _ := json.Marshal(map[string]string{key: value}) // strings always marshal
	t := &trace.Trace{Saved: &trace.Saved{Harness: "one"}}
	t.Add(trace.Call{Tool: tool, Input: input})
	return t
}

func addMany(usage *findings.Usage, n int, t *trace.Trace) {
	for range n {
		usage.Add(t, nil)
	}
}

func TestUnusedCommands(t *testing.T) {
	r := newRepository(t)
	r.write(files{"CLAUDE.md": strings.Join([]string{
		"# Test\nRun `npm test`.",
		"# Deploy\n```sh\ncd ops\nmake deploy ENV=<name>\n```",
		"# Force\nNever run `git push --force`.",
		"# Design\n" + strings.Repeat("Keep it simple. ", 10) + "\n\nSee `make graph`.",
	}, "\n")})
	usage := findings.NewUsage(r.dir, r.instructions())
	tested := conversation(trace.Bash, "command", "cd ops && npm run test")
	addMany(usage, 14, tested)
	usage.Add(tested, func(instruction.Unit) bool { return false })
	expect(t, usage.Findings())

	usage.Add(tested, nil)
	found := usage.Findings()
	expect(t, found, "unused CLAUDE.md#deploy:3")
	if want := "none of the 15 conversations that had it ran `make deploy`"; found[0].Detail != want {
		t.Errorf("got %q, want %q", found[0].Detail, want)
	}

	usage.Add(conversation(trace.Bash, "command", "make -C ops deploy"), nil)
	expect(t, usage.Findings())
}

func TestUnusedOnDemand(t *testing.T) {
	const skill = "---\ndescription: A skill\n---\nDo it.\n"
	r := newRepository(t)
	r.commit(files{
		"skills/called/SKILL.md":  skill,
		"skills/printed/SKILL.md": skill,
		"skills/typed/SKILL.md":   skill,
		"skills/idle/SKILL.md":    skill,
		"rules/web.md":            "---\npaths: ['src/**/*.{ts,tsx}']\n---\nUse hooks.\n",
		"src/CLAUDE.md":           "Be brief.\n",
		"ops/CLAUDE.md":           "# A\nBe careful.\n# B\nBe slow.\n",
	})
	usage := findings.NewUsage(r.dir, r.instructions())
	addMany(usage, 15, conversation(trace.Read, "file_path", "src/ui/a.tsx"))
	typed := conversation(trace.Bash, "command", "ls")
	typed.Saved.SlashCommands = []string{"typed"}
	usage.Add(typed, nil)
	usage.Add(conversation(trace.Skill, "skill", "plugin:called"), nil)
	usage.Add(conversation(trace.Bash, "command", "cat skills/printed/SKILL.md"), nil)
	expect(t, usage.Findings(), "unused ops/CLAUDE.md#a:1", "unused skills/idle/SKILL.md:4")
}

func TestScope(t *testing.T) {
	more := strings.Repeat(" Keep each change small.", 10)
	r := newRepository(t)
	r.commit(files{
		"CLAUDE.md": strings.Join([]string{
			"# Billing\nPrices are in `src/billing/price.go`." + more,
			"# Queries\nIn `*.sql` files, name every column." + more,
			"# Server\nRoutes are in `src/server/routes.go`." + more,
			"# Errors\nWrap errors, as `src/billing/price.go` does." + more,
			"# Billing calls\nCall `billing.Charge(n)` from `src/billing/`." + more,
			"# Checks\n`ls src/billing/`, `cat src/billing/price.go` and `go test ./src/billing`." + more,
			"# Layout\n`src/billing/`, `src/billing/price.go` and `db/a.sql`." + more,
		}, "\n"),
		"src/billing/price.go": "price",
		"src/server/routes.go": "routes",
		"db/a.sql":             "select",
	})
	usage := findings.NewUsage(r.dir, r.instructions())
	addMany(usage, 18, conversation(trace.Edit, "file_path", "src/server/routes.go"))
	addMany(usage, 2, conversation(trace.Bash, "command", "go test ./src/billing"))
	found := usage.Findings()
	expect(t, found, "scope CLAUDE.md#billing:1", "scope CLAUDE.md#queries:3")
	if found[0].Glob != "src/billing/**" || found[1].Glob != "**/*.sql" || !strings.Contains(found[0].Detail, "2 of 20") {
		t.Errorf("got %+v", found)
	}
}
