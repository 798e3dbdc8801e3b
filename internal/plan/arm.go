package plan

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/sandbox"
	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/project/config"
	"github.com/keepcut/keepcut/internal/spec"
)

// An Arm is a configured arm, resolved against the instructions.
type Arm struct {
	config.Arm
	// Subset says which instructions the arm keeps.
	Subset instruction.Subset
	// Files holds the arm's instruction files for each harness, by the harness's name.
	Files   map[string]spec.Tree
	overlay spec.Tree
	// PluginFiles holds the files of the arm's own plugins, by their folder in a trial.
	PluginFiles map[string]spec.Tree
	// PluginServers holds the MCP servers of those plugins.
	PluginServers map[string]spec.Server
	// earlier means that the arm's instructions come from Plan.Past.
	earlier bool
}

// Resolve works out an arm's files. It returns the arm even if there is an error.
func Resolve(p *project.Project, configured config.Arm) (Arm, error) {
	kept, selectErr := keptBy(p, configured)
	arm := Arm{Arm: configured, Subset: kept, Files: placeFiles(p, p.Instructions.Texts(kept))}
	overlayErr := arm.readOverlay()
	pluginsErr := arm.readPlugins(p.InUse)
	descriptionsErr := checkDescriptions(p, arm)
	return arm, errors.Join(selectErr, overlayErr, pluginsErr, descriptionsErr)
}

// keptBy returns the instructions that an arm keeps.
func keptBy(p *project.Project, a config.Arm) (instruction.Subset, error) {
	set := p.Instructions
	sub := set.All()
	kept, keepErr := p.Select(a.Keep)
	dropped, dropErr := p.Select(a.Drop)
	for _, f := range set.Files {
		if a.RootOnly && f.Kind == instruction.Root || a.SubjectOnly && f.Subject != "" {
			kept.MarkFile(f, true)
		}
	}
	if a.Keep != nil || a.RootOnly || a.SubjectOnly {
		sub = kept
		set.FollowImports(sub)
	}
	sub.MarkAll(dropped, false)
	for _, f := range set.LargestRules(a.DropLargest) {
		sub.MarkFile(f, false)
	}
	if a.Keep == nil {
		set.DropOrphans(sub)
	}
	return sub, errors.Join(keepErr, dropErr)
}

// readOverlay copies the arm's overlay over its files.
func (arm *Arm) readOverlay() error {
	if arm.Overlay == "" {
		return nil
	}
	overlay, err := instruction.ReadTree(arm.Overlay)
	arm.overlay = overlay
	for _, files := range arm.Files {
		maps.Copy(files, overlay)
	}
	return err
}

// readPlugins reads the arm's own plugins, without their cases. Every harness in use must be able to load plugins.
func (arm *Arm) readPlugins(inUse []*harness.Harness) error {
	arm.PluginFiles = map[string]spec.Tree{}
	arm.PluginServers = map[string]spec.Server{}
	var errs []error
	for i, dir := range arm.Plugins {
		tree, err := instruction.ReadTree(dir)
		errs = append(errs, err)
		maps.DeleteFunc(tree, func(path string, _ spec.File) bool { return sandbox.Within(path, "evals") })
		folder := ArmPluginFolder(i, dir)
		arm.PluginFiles[folder] = tree
		maps.Copy(arm.PluginServers, project.ServersOf(instruction.PluginName(dir), folder, instruction.PluginReader(dir)))
		for _, h := range inUse {
			if !h.Loading.Plugins {
				errs = append(errs, fmt.Errorf("the arm %s has plugins, which %s cannot load; take the harness or the arm out", arm.Name, h.Name))
			}
		}
	}
	return errors.Join(errs...)
}

// placeFiles puts the texts at the paths where each harness looks for them.
func placeFiles(p *project.Project, texts map[*instruction.File][]byte) map[string]spec.Tree {
	files := map[string]spec.Tree{}
	for _, h := range p.InUse {
		files[h.Name] = instruction.Place(texts, h.Name)
	}
	return files
}

func describeArm(p *project.Project, a Arm) spec.PlannedArm {
	all := spec.Tree{}
	for _, h := range p.InUse {
		maps.Copy(all, a.Files[h.Name])
	}
	// Where a trial has a plugin or a skill depends on the case, so those files are listed by their own paths.
	for _, f := range p.Instructions.Files {
		under := slices.ContainsFunc(p.Suite, func(c spec.Case) bool {
			return slices.Contains(c.Plugins, f.Subject) || c.Skill == filepath.Dir(f.Source)
		})
		for _, reach := range f.Reach {
			for _, at := range reach.Paths {
				if file, has := all[at]; has && f.Subject != "" {
					maps.DeleteFunc(all, func(name string, _ spec.File) bool {
						return name == at || f.Kind == instruction.Skill && strings.HasPrefix(name, filepath.Dir(at)+"/")
					})
					if !under || !a.NoSubject {
						all[f.Path] = spec.File{Data: file.Data}
						for name, support := range f.Support {
							all[filepath.Join(filepath.Dir(f.Path), name)] = support
						}
					}
				}
			}
		}
	}
	planned := spec.PlannedArm{Name: a.Name, Bytes: all.Bytes(), Files: []spec.PlannedFile{}}
	for _, path := range all.Paths() {
		planned.Files = append(planned.Files, spec.PlannedFile{Path: path, Bytes: len(all[path].Data), Hash: spec.Hash(all[path].Data)})
	}
	planned.Settings = spec.Spec{Plugins: a.PluginFiles, Stage: spec.Stage{SystemPrompt: a.SystemPrompt}, Agent: AgentOf(p, a)}.Key()
	if plugins := describePlugins(p); plugins != nil && !a.NoSubject {
		planned.Settings = spec.HashOf([]any{planned.Settings, plugins})
	}
	return planned
}

// AgentOf returns the settings that an arm has with every case and harness.
func AgentOf(p *project.Project, a Arm) spec.Agent {
	agent := spec.Agent{Args: a.Args, Patch: a.Patch, PassEnv: p.Config.PassEnv, Env: map[string]string{}, MCP: map[string]spec.Server{}}
	if p.Config.ProjectMCP {
		maps.Copy(agent.MCP, p.Automation.MCP)
	}
	maps.Copy(agent.MCP, p.Config.MCP)
	maps.Copy(agent.MCP, a.MCP)
	maps.Copy(agent.Env, p.Config.Env)
	maps.Copy(agent.Env, a.Env)
	agent.Descriptions = descriptionsOf(p, a)
	return agent
}

// ArmPluginFolder returns the folder in which a trial has the i-th plugin of its arm.
// It does not use the name of dir, which could tell the agent which arm it is in.
func ArmPluginFolder(i int, dir string) string {
	return string(rune('a'+i)) + "/" + instruction.PluginName(dir)
}
