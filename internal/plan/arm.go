package plan

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/lists"
	"github.com/keepcut/keepcut/internal/base/sandbox"
	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/project/config"
	"github.com/keepcut/keepcut/internal/spec"
)

// An Arm is a configured arm, resolved against the instructions.
type Arm struct {
	config.Arm
	// Subset is what it keeps of the instructions.
	Subset instruction.Subset
	// Files are by harness.
	Files   map[string]spec.Tree
	overlay spec.Tree
	// PluginFiles holds the files of the arm's own plugins, by their folder in a trial.
	PluginFiles map[string]spec.Tree
	// PluginServers holds the MCP servers of those plugins.
	PluginServers map[string]spec.Server
	// earlier means that its instructions are those of Project.earlier.
	earlier bool
}

// selectArms returns the arms that the flags name, else those of the
// configuration, else full and bare.
func selectArms(p *project.Project) ([]config.Arm, error) {
	builtin := config.BuiltinArms()
	known := slices.Concat(p.Config.Arms, builtin)
	names := func(arms []config.Arm) (list []string) {
		for _, a := range arms {
			list = append(list, a.Name)
		}
		return list
	}
	var patterns []string
	configured := names(p.Config.Arms)
	if p.Options.Ablation != "" {
		configured = nil
	}
	defaults := defaultArms(p)
	if defaults[0] == config.Full && p.Config.Pruned() && !slices.ContainsFunc(p.Instructions.Files, (*instruction.File).Delivered) {
		defaults = defaults[:1] // prune has left no instructions, so bare would be the same arm
	}
	for _, pattern := range lists.FirstNonEmpty(p.Options.Arms, lists.FirstNonEmpty(configured, defaults)) {
		// A glob reaches the built-in arms only if it matches no configured one,
		// and then each of them under one spelling.
		nearest := lists.FirstNonEmpty(project.Matching(pattern, names(p.Config.Arms)), project.Matching(pattern, names(builtin[:config.PlainArms])))
		patterns = append(patterns, lists.FirstNonEmpty(nearest, []string{pattern})...)
	}
	chosen, err := project.Choose("--arm", "arm", patterns, names(known))
	var arms []config.Arm
	for _, name := range chosen {
		arms = append(arms, known[slices.Index(names(known), name)])
	}
	return arms, err
}

// Resolve works out an arm's files.
func Resolve(p *project.Project, a config.Arm) (Arm, error) {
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
	arm := Arm{Arm: a, Subset: sub, Files: placeFiles(p, set.Texts(sub))}
	errs := []error{keepErr, dropErr}
	if a.Overlay != "" {
		overlay, err := instruction.ReadTree(a.Overlay)
		errs = append(errs, err)
		arm.overlay = overlay
		for _, files := range arm.Files {
			maps.Copy(files, overlay)
		}
	}
	arm.PluginFiles = map[string]spec.Tree{}
	arm.PluginServers = map[string]spec.Server{}
	for i, dir := range a.Plugins {
		tree, err := instruction.ReadTree(dir)
		errs = append(errs, err)
		maps.DeleteFunc(tree, func(path string, _ spec.File) bool { return sandbox.Within(path, "evals") })
		name := instruction.PluginName(dir)
		folder := ArmPluginFolder(i, dir)
		arm.PluginFiles[folder] = tree
		maps.Copy(arm.PluginServers, project.ServersOf(name, folder, instruction.PluginReader(dir)))
		for _, h := range p.InUse {
			if !h.Loading.Plugins {
				errs = append(errs, fmt.Errorf("the arm %s has plugins, which %s cannot load; take the harness or the arm out", a.Name, h.Name))
			}
		}
	}
	return arm, errors.Join(append(errs, checkDescriptions(p, arm))...)
}

// placeFiles returns each harness's files.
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
	// What an arm has of the subjects depends on the case.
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

// ArmPluginFolder returns where a trial has the i-th plugin of its arm. The name of dir could give the arm away.
func ArmPluginFolder(i int, dir string) string {
	return string(rune('a'+i)) + "/" + instruction.PluginName(dir)
}
