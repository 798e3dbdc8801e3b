package project

import (
	"maps"
	"path/filepath"
	"slices"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/spec"
)

// A SettingsFile is one of the repository's files that configure a harness.
type SettingsFile struct {
	harness.SettingsFile
	harness string
	// Data is the file's content on disk. plain is the same content without its instructions.
	Data, plain []byte
	isTracked   bool
}

// findSettings reads the repository's settings for the harnesses in use.
func (p *Project) findSettings() (found []SettingsFile) {
	for _, h := range p.InUse {
		for _, f := range h.SettingsFiles {
			data, err := input.ReadBytes(p.Config.Path(f.Path))
			if err != nil {
				continue // every settings file is optional
			}
			plain := p.Instructions.Loading(h.Name).WithoutPassages(f.Path, data)
			found = append(found, SettingsFile{SettingsFile: f, harness: h.Name, Data: data, plain: plain})
		}
	}
	if len(found) == 0 {
		return nil
	}
	tracked, _ := p.Tracked() // without git, nothing is tracked
	for i, f := range found {
		// A tracked link may lead to an ignored file that holds a key, so the content's own file must be tracked too.
		found[i].isTracked = slices.Contains(tracked, f.Path) && slices.Contains(tracked, p.linkTarget(f.Path))
	}
	return found
}

// linkTarget returns where a path in the project leads after following links, relative to the project, or "" if it leads nowhere.
func (p *Project) linkTarget(path string) string {
	root, err := filepath.EvalSymlinks(p.Config.Dir)
	if err != nil {
		return ""
	}
	target, err := filepath.EvalSymlinks(p.Config.Path(path))
	if err != nil {
		return ""
	}
	relative, _ := filepath.Rel(root, target) // both are absolute
	return filepath.ToSlash(relative)
}

// AllowedSettings returns the part of a settings file's content, data, that an empty workspace may get:
// the harness's allowlisted keys, and the hooks if the configuration asks for them.
func (p *Project) AllowedSettings(f SettingsFile, data []byte) harness.Document {
	return harness.ParseDocument(f.Path, data).Only(slices.Concat(f.Keys, p.Automation.brought[f.Path]))
}

// WithSettings adds the repository's settings to an arm's files. inRepository says whether the workspace has the repository's files.
// If the arm has a settings file because of the instructions in it, that file loses the hooks and servers that are off.
func (p *Project) WithSettings(files spec.Tree, harnessName string, inRepository bool) spec.Tree {
	if len(p.Automation.Settings) == 0 {
		return files
	}
	all := spec.Tree{}
	maps.Copy(all, files)
	for _, f := range p.Automation.Settings {
		own, isInArm := files[f.Path]
		isWhole := inRepository && f.isTracked
		if f.harness != harnessName || isWhole && !isInArm {
			continue
		}
		if !isInArm {
			own.Data = f.plain
		}
		doc := harness.ParseDocument(f.Path, own.Data)
		if isWhole {
			maps.DeleteFunc(doc, func(key string, _ any) bool { return slices.Contains(p.Automation.off[f.Path], key) })
		} else {
			doc = p.AllowedSettings(f, own.Data)
		}
		if f.Confine != nil {
			f.Confine(doc)
		}
		delete(all, f.Path)
		if len(doc) > 0 {
			all[f.Path] = spec.File{Data: doc.Encode(f.Path)}
		}
	}
	return all
}
