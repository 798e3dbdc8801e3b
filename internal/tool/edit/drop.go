package edit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/base/plainjson"
	"github.com/keepcut/keepcut/internal/base/shell"
	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/instruction/prune"
	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/spec"
)

// Drop returns the edit that removes the units with some ids. It changes no file.
func Drop(p *project.Project, ids []string) (*Edit, error) {
	var selectors []spec.Selector
	for _, id := range ids {
		selectors = append(selectors, spec.Selector{Text: id, Where: "--drop"})
	}
	dropped, err := p.Select(selectors)
	if err != nil {
		return nil, err
	}
	sub := p.Instructions.All()
	sub.MarkAll(dropped, false)
	patch, err := prune.Make(p.PatchDir(), p.Instructions, sub)
	if err != nil {
		return nil, err
	}
	review := p.Review(patch, dropped)
	patch.Warnings = slices.Concat(patch.Warnings, review.Pinned, review.Warnings)
	if remains := p.Remains(dropped); remains != "" {
		patch.Warnings = append(patch.Warnings, remains)
	}
	how := "keepcut ablate --unit " + shell.Quote(ids[0])
	dropsRoot := slices.ContainsFunc(p.Instructions.Files, func(f *instruction.File) bool { return f.IsRoot() && dropped.CoversFile(f) })
	if len(ids) > 1 || dropsRoot {
		for i, id := range ids {
			ids[i] = plainjson.String(id)
		}
		how = fmt.Sprintf("add `arms: {lean: {drop: [%s]}}` to keepcut.yaml, then keepcut run --arm full,lean", strings.Join(ids, ", "))
	}
	if patch.Dir != p.Options.Dir {
		how += " --instructions " + shell.Quote(input.Display(patch.Dir))
	}
	labels := []string{"Untested: no trial supports this cut.", "To test it: " + how}
	return &Edit{Patch: patch, Labels: labels, Removed: review.Removed}, nil
}
