package plan

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/instruction"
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
	plugins map[string]spec.Tree
	servers map[string]spec.Server // those of its plugins
	// earlier means that its instructions are those of Project.earlier.
	earlier bool
}

// selectArms returns the arms that the flags name, else those of the
// configuration, else full and bare.
func (p *Project) selectArms() ([]config.Arm, error) {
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
	if p.Ablation != "" {
		configured = nil
	}
	defaults := p.defaultArms()
	if defaults[0] == config.Full && p.Config.Pruned() && !slices.ContainsFunc(p.Instructions.Files, (*instruction.File).Delivered) {
		defaults = defaults[:1] // prune has left no instructions, so bare would be the same arm
	}
	for _, pattern := range orElse(p.Arms, orElse(configured, defaults)) {
		// A glob reaches the built-in arms only if it matches no configured one,
		// and then each of them under one spelling.
		nearest := orElse(matching(pattern, names(p.Config.Arms)), matching(pattern, names(builtin[:config.PlainArms])))
		patterns = append(patterns, orElse(nearest, []string{pattern})...)
	}
	chosen, err := choose("--arm", "arm", patterns, names(known))
	var arms []config.Arm
	for _, name := range chosen {
		arms = append(arms, known[slices.Index(names(known), name)])
	}
	return arms, err
}

// Resolve works out an arm's files.
func (p *Project) Resolve(a config.Arm) (Arm, error) {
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
	arm := Arm{Arm: a, Subset: sub, Files: p.place(set.Texts(sub))}
	errs := []error{keepErr, dropErr}
	if a.Overlay != "" {
		overlay, err := instruction.ReadTree(a.Overlay)
		errs = append(errs, err)
		arm.overlay = overlay
		for _, files := range arm.Files {
			maps.Copy(files, overlay)
		}
	}
	arm.plugins = map[string]spec.Tree{}
	arm.servers = map[string]spec.Server{}
	for i, dir := range a.Plugins {
		tree, err := instruction.ReadTree(dir)
		errs = append(errs, err)
		maps.DeleteFunc(tree, func(path string, _ spec.File) bool { return firstSegment(path) == "evals" })
		name := instruction.PluginName(dir)
		folder := armPluginFolder(i, dir)
		arm.plugins[folder] = tree
		maps.Copy(arm.servers, serversOf(name, folder, instruction.PluginReader(dir)))
		for _, h := range p.InUse {
			if !h.Loading.Plugins {
				errs = append(errs, fmt.Errorf("the arm %s has plugins, which %s cannot load; take the harness or the arm out", a.Name, h.Name))
			}
		}
	}
	return arm, errors.Join(append(errs, p.checkDescriptions(arm))...)
}

func firstSegment(path string) string {
	for filepath.Dir(path) != "." {
		path = filepath.Dir(path)
	}
	return path
}

// place returns each harness's files.
func (p *Project) place(texts map[*instruction.File][]byte) map[string]spec.Tree {
	files := map[string]spec.Tree{}
	for _, h := range p.InUse {
		files[h.Name] = instruction.Place(texts, h.Name)
	}
	return files
}

func (p *Project) describeArm(a Arm) spec.PlannedArm {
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
	planned.Settings = spec.Spec{Plugins: a.plugins, Stage: spec.Stage{SystemPrompt: a.SystemPrompt}, Agent: p.agent(a)}.Key()
	if plugins := p.describePlugins(); plugins != nil && !a.NoSubject {
		planned.Settings = spec.HashOf([]any{planned.Settings, plugins})
	}
	return planned
}

// agent returns the settings that an arm has with every case and harness.
func (p *Project) agent(a Arm) spec.Agent {
	agent := spec.Agent{Args: a.Args, Patch: a.Patch, PassEnv: p.Config.PassEnv, Env: map[string]string{}, MCP: map[string]spec.Server{}}
	if p.Config.ProjectMCP {
		maps.Copy(agent.MCP, p.Automation.servers)
	}
	maps.Copy(agent.MCP, p.Config.MCP)
	maps.Copy(agent.MCP, a.MCP)
	maps.Copy(agent.Env, p.Config.Env)
	maps.Copy(agent.Env, a.Env)
	agent.Descriptions = p.descriptions(a)
	return agent
}

// armPluginFolder returns where a trial has the i-th plugin of its arm. The name of dir could give the arm away.
func armPluginFolder(i int, dir string) string {
	return string(rune('a'+i)) + "/" + instruction.PluginName(dir)
}
