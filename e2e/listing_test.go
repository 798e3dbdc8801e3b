package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/keepcut/keepcut/internal/base/testkit"
	"github.com/keepcut/keepcut/internal/base/tokens"
	"github.com/keepcut/keepcut/internal/harness/scripted"
)

// Each entry is compared with the request of the CLI itself, and with what weigh reads and predicts.
func TestClaudeListings(t *testing.T) {
	testkit.Need(t, "claude")
	t.Parallel()
	long := strings.Repeat("word ", 20)
	entries := map[string]struct{ text, entry string }{
		"skills/one/SKILL.md": {
			"---\nname: first\ndescription: Does one.\nwhen_to_use: On Mondays.\n---\nGo.",
			"one (first): Does one. - On Mondays.",
		},
		"skills/titled/SKILL.md": {"# A title\n\nGo.", "titled: A title"},
		"skills/long/SKILL.md":   {skill("long", long), "long: " + long[:59] + "…"},
		"skills/terse/SKILL.md":  {skill("terse", "UNSENT"), "terse"},
		"skills/off/SKILL.md":    {skill("off", "UNSENT"), ""},
		"skills/later/SKILL.md":  {"---\ndescription: UNSENT\npaths: ['src/**']\n---\nGo.", ""},
		"commands/git/push.md":   {"Pushes the branch.\n\nGo.", "git:push: Pushes the branch."},
		"commands/one.md":        {"UNSENT", ""},
		"commands/manual.md":     {"---\ndescription: UNSENT\ndisable-model-invocation: true\n---\nGo.", ""},
		"workflows/sweep.js": {
			"export const meta = {name: 'sweeper', description: 'Sweeps.', whenToUse: '" + long + "'};",
			"sweeper: " + ("Sweeps. - " + long)[:59] + "…",
		},
		"workflows/old/sweep.js": {"export const meta = {name: 'below', description: 'UNSENT'};", ""},
		"agents/team/r.md": {
			"---\nname: critic\ndescription: Reviews.\ntools: [Read, Grep]\n---\nGo.",
			"critic: Reviews. (Tools: Read, Grep)",
		},
		"agents/notes.md":  {"UNSENT", ""},
		"agents/denied.md": {skill("denied", "UNSENT"), ""},
	}
	files := map[string]string{".claude/settings.json": `{"skillListingMaxDescChars": 60,
		"skillOverrides": {"terse": "name-only", "off": "off"}, "permissions": {"deny": ["Agent(denied)"]}}`}
	for name, e := range entries {
		files[".claude/"+name] = e.text
	}
	p := projectIn(t, t.TempDir(), files)
	p.commit()
	request, _ := p.claudeInPlace(nil)
	if strings.Contains(request, "UNSENT") {
		t.Error("the CLI lists a description that should be left out")
	}
	for name, e := range entries {
		if e.entry != "" && !strings.Contains(request, "- "+e.entry+"\n") {
			t.Errorf("the CLI does not list %s as %q", name, e.entry)
		}
	}
	for _, path := range []string{os.Getenv("PATH"), withoutAgents(t)} {
		p.env = []string{"PATH=" + path}
		doc := p.weigh("--harness", "claude")
		if len(doc.Units) != len(entries) {
			t.Errorf("%d units, want %d", len(doc.Units), len(entries))
		}
		for _, u := range doc.Units {
			entry := entries[strings.TrimPrefix(u.ID, ".claude/")].entry
			cut := entry == "terse" || strings.HasSuffix(entry, "…")
			if u.Load != tokens.Count(entry) || u.ListingCut != cut {
				t.Errorf("predicted: %q; %+v is not weighed as %q", doc.Loads[0].Predicted, u, entry)
			}
		}
	}
}

func TestDroppedDescriptions(t *testing.T) {
	testkit.Need(t, "claude")
	t.Parallel()
	const skills = 40
	description := strings.Repeat("Every skill says the same. ", 40)
	files := map[string]string{}
	for i := range skills {
		name := fmt.Sprintf("s%02d", i)
		files[".claude/skills/"+name+"/SKILL.md"] = skill(name, description)
	}
	p := projectIn(t, t.TempDir(), files)
	p.commit()
	request, _ := p.claudeInPlace(nil)
	p.env = nil
	dropped := 0
	for _, u := range p.weigh("--harness", "claude").Units {
		name := strings.Split(u.ID, "/")[2]
		if described := strings.Contains(request, "- "+name+": "); described == u.ListingCut {
			t.Errorf("the CLI describes %s: %t; weigh says %q", name, described, u.Reason)
		}
		if u.ListingCut {
			dropped++
		}
	}
	if dropped == 0 || dropped == skills {
		t.Errorf("%d of %d descriptions were dropped, want some", dropped, skills)
	}
}

func TestTotalIsTheSameForEverySplit(t *testing.T) {
	t.Parallel()
	rules := "# Rules\n\n" + strings.Repeat("## Style\n\n- Be brief.\n  - Very.\n- Say why\n\n<!-- a note -->\n\n", 30)
	p := projectIn(t, t.TempDir(), map[string]string{"AGENTS.md": rules})
	p.env = []string{"PATH=" + withoutAgents(t)}
	whole := p.weigh("--harness", "claude,codex", "--split", "file")
	for _, split := range []string{"section", "item"} {
		for i, load := range p.weigh("--harness", "claude,codex", "--split", split).Loads {
			if want := whole.Loads[i].Instructions; load.Instructions != want || want == 0 {
				t.Errorf("%s: %d tokens by %s, and %d by file", load.Harness, load.Instructions, split, want)
			}
		}
	}
}

func TestProjectSettingsInBothWorkspaces(t *testing.T) {
	testkit.Need(t, "claude")
	t.Parallel()
	p := newProject(t, map[string]string{
		".claude/settings.json":          `{"model": "claude-sonnet-5-6", "effortLevel": "high", "outputStyle": "terse"}`,
		".claude/settings.local.json":    `{"effortLevel": "low"}`,
		".gitignore":                     "settings.local.json\n",
		".claude/output-styles/terse.md": "UNIT-STYLE\n",
		".claude/agents/critic.md":       skill("critic", "UNIT-AGENT"),
		".claude/commands/push.md":       "UNIT-COMMAND\n",
		"evals/repo/case.yaml":           "workspace: repo\n" + sayDone,
		"evals/empty/case.yaml":          sayDone,
	})
	p.commit()
	model := serve(t, &scripted.Model{}, nil)
	p.useClaude(model)
	p.exec(0, "keepcut", "run", "--arm", "full,bare", "--runs", "1", "--yes")
	var units []int
	for _, r := range model.take() {
		units = append(units, strings.Count(r.Text(), "UNIT-"))
		if body := string(r.Body); !strings.Contains(body, `"model":"claude-sonnet-5-6"`) || !strings.Contains(body, `"effort":"low"`) {
			t.Errorf("a request lacks the repository's model or effort: %.200s", body)
		}
	}
	slices.Sort(units)
	if want := []int{0, 0, 3, 3}; !slices.Equal(units, want) {
		t.Errorf("the requests have %v units, want %v", units, want)
	}
}
