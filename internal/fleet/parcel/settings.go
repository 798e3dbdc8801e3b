package parcel

import (
	"path/filepath"
	"slices"

	"github.com/keepcut/keepcut/internal/base/sandbox"
	"github.com/keepcut/keepcut/internal/instruction/prune"
	"github.com/keepcut/keepcut/internal/plan"
	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/spec"
)

// reduceSettings makes sure that a settings file travels with only its instructions and its allowlisted keys, since
// any other key may hold a secret. A file goes whole only if it is needed and git tracks it, or if --carry names it.
// reduceSettings edits c and earlier. It returns the hash of the original of each collected file that it has reduced,
// by its path from the project.
func reduceSettings(p *project.Project, c *collector, earlier spec.Tree, carried []string) map[string]spec.Digest {
	tracked, _ := p.Tracked() // without git, nothing is tracked
	originals := map[string]spec.Digest{}
	for _, f := range p.Automation.Settings {
		name := p.Config.Path(f.Path)
		real := sandbox.Normal(name)[0]
		relative, _ := filepath.Rel(p.Config.Dir, real) // both are absolute
		isCollected := c.has(real)
		if isCollected && (slices.Contains(tracked, relative) || slices.Contains(carried, real)) {
			continue
		}
		allowed := p.AllowedSettings(f, f.Data)
		if !isCollected {
			if len(allowed) > 0 && !c.has(name) {
				c.files[name] = spec.File{Data: allowed.Encode(f.Path)}
			}
		} else {
			c.files[real] = spec.File{Data: allowed.Encode(f.Path)}
			originals[relative] = spec.Hash(f.Data)
		}
		if then, exists := earlier[relative]; exists && !slices.Contains(tracked, relative) {
			earlier[relative] = spec.File{Data: p.AllowedSettings(f, then.Data).Encode(f.Path)}
		}
	}
	return originals
}

// warnOfReducedUnits tells the user of an ablation which files prune will not be able to edit.
func warnOfReducedUnits(search *plan.Ablation, reduced map[string]spec.Digest) {
	for _, f := range search.Project.Instructions.Files {
		relative, _ := filepath.Rel(search.Project.Config.Dir, f.Source) // both are absolute
		if reduced[relative] != "" {
			search.Warnf("git does not track %s, so the workers get only its instructions and its harmless settings. "+
				"prune will refuse a cut that edits it; make such a cut by hand, or send the file whole with --carry", f.Path)
		}
	}
}

// settingsHash identifies the files that an empty workspace gets in each arm, including the repository's settings.
// Reducing a settings file does not change the hash.
func settingsHash(p *plan.Plan) spec.Digest {
	var hashes []spec.Digest
	for _, arm := range p.Resolved {
		for _, h := range p.Project.InUse {
			hashes = append(hashes, p.Project.WithSettings(arm.Files[h.Name], h.Name, false).Hash())
		}
	}
	return spec.HashOf(hashes)
}

// withoutSettingsFiles returns a copy of the arms that does not list the project's settings files.
func withoutSettingsFiles(p *project.Project, arms []spec.PlannedArm) []spec.PlannedArm {
	isSettings := func(file spec.PlannedFile) bool {
		return slices.ContainsFunc(p.Automation.Settings, func(f project.SettingsFile) bool { return f.Path == file.Path })
	}
	arms = slices.Clone(arms)
	for i, arm := range arms {
		arms[i].Files = slices.DeleteFunc(slices.Clone(arm.Files), isSettings)
	}
	return arms
}

// AdaptPatch makes a patch that a worker has made refer to the files on the sending machine.
// A change to a reduced file keeps the reduced file's hash, so prune refuses to apply it to the original.
func (parcel *Parcel) AdaptPatch(patch *prune.Patch) {
	patch.Dir = parcel.PatchDir
	for path, original := range parcel.Reduced {
		if _, isInput := patch.Inputs[path]; isInput {
			patch.Inputs[path] = original
		}
	}
}
