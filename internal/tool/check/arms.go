package check

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/harness/registry"
	"github.com/keepcut/keepcut/internal/harness/scripted"
	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/plan"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/tool/weigh"
	"github.com/keepcut/keepcut/internal/workspace"
)

// programs looks for agent CLIs that are missing, too old or not logged in, and records the usable CLIs.
func (c *checker) programs(ctx context.Context) {
	for i, h := range c.plan.Project.InUse {
		if h.Play != nil {
			continue
		}
		if _, err := h.Path(); err != nil {
			missing := Finding{Kind: "cli", Subject: h.Name, Problem: err.Error()}
			if program, ok := errors.AsType[*harness.ProgramError](err); ok {
				missing.Problem = program.Problem
				missing.Fix = program.Fix
			}
			if h.Install != "" { // if a project's own command is missing, the repository is at fault, not the machine
				missing.Code = NotInstalled
			}
			c.Faults = append(c.Faults, missing)
			continue
		}
		if h.Install == "" {
			continue
		}
		why := c.plan.Unobservable(ctx, h)
		version := c.plan.Stored.Harnesses[i].Version
		switch {
		case why != "":
			c.fault("cli", h.Name, why, "reinstall it with: "+h.Install)
		case harness.Older(version, h.Minimum):
			c.fault("cli", h.Name, fmt.Sprintf("version %s is too old: keepcut needs %s", version, h.Minimum), "upgrade it with: "+h.Install)
		default:
			c.usable[h.Name] = true
		}
		if fix := c.plan.Project.Login(h).Advice; fix != "" {
			const problem = "it is not logged in, so only --rehearse will work"
			c.Faults = append(c.Faults, Finding{Kind: "cli", Subject: h.Name, Problem: problem, Fix: fix, Code: NotLoggedIn})
		}
	}
}

// arms looks for arms that the model cannot tell apart on any harness.
func (c *checker) arms(ctx context.Context) {
	arms := c.plan.Resolved
	// visible collects, for each arm, everything that could affect the model. Two arms with equal lists are the same arm in effect.
	visible := make([][]any, len(arms))
	for _, h := range c.plan.Project.InUse {
		c.overlays(h.Name)
		var seen *weigh.Capture
		if c.usable[h.Name] {
			var err error
			seen, err = weigh.CaptureRequests(ctx, c.plan, c.lab, h.Name, false)
			if err != nil && ctx.Err() == nil {
				c.fault("cli", h.Name, err.Error(), "check the arms' args and env, and the CLI's version")
			}
		}
		for i, arm := range arms {
			sent, later := c.delivered(arm, h.Name)
			// Settings, such as variables and arguments, can matter without showing in the first request.
			view := []any{later, c.plan.Stored.Arms[i].Settings, c.subjects(arm, h.Name)}
			if seen == nil {
				visible[i] = append(visible[i], view, sent)
				continue
			}
			request := seen.Arms[i].Text()
			visible[i] = append(visible[i], view, withoutSlot(request))
			if !scripted.Contains(request, arm.SystemPrompt) {
				c.fault("arms", "arm "+arm.Name, "its system prompt never arrives on "+h.Name, "put the text in an overlay instead")
			}
		}
	}
	firstWith := map[spec.Digest]string{}
	for i, arm := range arms {
		if !plan.Compares(c.plan.Project, arm.Name) {
			continue
		}
		view := spec.HashOf(visible[i])
		twin, found := firstWith[view]
		if !found {
			firstWith[view] = arm.Name
			continue
		}
		c.fault("arms", "arm "+arm.Name, "it sends the same request as "+twin+", so comparing them measures only chance",
			"make it differ in something that reaches the model; keepcut weigh shows what does")
	}
}

// subjects returns, for each case that tests plugins or a skill, a hash of the files that the arm installs for them.
// Plugins and skills are installed for each case, so a request made without a case does not show them.
func (c *checker) subjects(arm plan.Arm, harness string) []spec.Digest {
	var digests []spec.Digest
	for _, testCase := range c.plan.Project.Suite {
		if len(testCase.Plugins) == 0 && testCase.Skill == "" {
			continue
		}
		trial := c.trial(testCase, harness, arm)
		installed := spec.Tree{}
		for _, f := range c.plan.Project.Instructions.Files {
			for _, path := range f.Reach[harness].Paths {
				if file, ok := trial.Files[path]; ok && f.Subject != "" {
					installed[path] = file
				}
			}
		}
		digests = append(digests, spec.Spec{Files: installed, Plugins: trial.Plugins}.Key())
	}
	return digests
}

// withoutSlot drops the lines that name the slot: the folder that the trial ran in, which differs between workers.
func withoutSlot(request string) string {
	lines := slices.DeleteFunc(strings.Split(request, "\n"), func(line string) bool { return strings.Contains(line, workspace.RootName()) })
	return strings.Join(lines, "\n")
}

// delivered predicts the text of an arm that is in every request, and the files that can be loaded later.
func (c *checker) delivered(arm plan.Arm, harness string) (sent string, later spec.Tree) {
	set := c.plan.Project.Instructions
	files := arm.Files[harness]
	if h := c.plan.Project.Harness(harness); h.Install == "" && h.Play == nil {
		return "", files // a user's own command may read anything
	}
	if arm.Overlay != "" {
		set = c.find(files, harness)
		if set == nil {
			return string(files.Hash()), nil
		}
	}
	later = spec.Tree{}
	for _, f := range set.Files {
		if reach := f.Reach[harness]; reach.Delivery == instruction.OnDemand && files[reach.Paths[0]].Data != nil {
			later[f.Path] = files[reach.Paths[0]]
		}
	}
	return scripted.Flatten(string(set.Sent(files, harness))), later
}

// find returns the instructions that a harness would find among some files, or nil if that fails.
func (c *checker) find(files spec.Tree, harness string) *instruction.Set {
	dir, err := os.MkdirTemp("", "kc-check-")
	if err != nil {
		return nil
	}
	defer os.RemoveAll(dir)
	dir, err = filepath.EvalSymlinks(dir)
	if err != nil || workspace.WriteTree(dir, files) != nil {
		return nil
	}
	loader := instruction.Loader{Name: harness, Loading: c.plan.Project.Instructions.Loading(harness)}
	options := instruction.Options{
		Loaders:        []instruction.Loader{loader},
		HarnessFolders: registry.OwnFolders(),
		Listing:        files.Paths(),
		Split:          instruction.ByFile,
	}
	set, err := instruction.Find(dir, options)
	if err != nil {
		return nil
	}
	return set
}

// overlays reports each arm whose overlay has no file that the harness loads. An overlay is a folder of files that an
// arm lays over the project's.
func (c *checker) overlays(harness string) {
	for _, arm := range c.plan.Resolved {
		if arm.Overlay == "" || len(c.plan.Project.Config.Include) > 0 {
			continue
		}
		overlay, _ := instruction.ReadTree(arm.Overlay) // the plan has read it
		set := c.find(arm.Files[harness], harness)
		fromOverlay := func(f *instruction.File) bool {
			return slices.ContainsFunc(f.Reach[harness].Paths, func(p string) bool { return overlay[p].Data != nil })
		}
		if set != nil && !slices.ContainsFunc(set.Files, fromOverlay) {
			c.fault(
				"arms",
				"arm "+arm.Name,
				fmt.Sprintf("the text of its overlay never arrives: %s loads none of its files (%s)", harness, strings.Join(overlay.Paths(), ", ")),
				"lay the overlay out like the repository, with "+c.plan.Project.Instructions.Loading(harness).Roots[0]+" at its top",
			)
		}
	}
}
