// Package suite reads cases. Every format becomes a spec.Case here.
package suite

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/spec"
)

// A Suite is the cases under some paths.
type Suite struct {
	Cases    []spec.Case
	Warnings []string
}

// A loader holds the state of one call of Load.
type loader struct {
	Suite
	evalDir string
	docs    []*input.Document
	errs    []error
	taken   map[string]bool // the names of the cases found
	found   []foundCase
	seen    map[string]bool // files and folders, without links
}

// Load reads the cases in the given files and folders. Its error lists every fault of every file, and the Suite then holds what
// could be read. For a plugin's folder, Load reads the plugin's folder of cases, whose name evalDir may give.
func Load(paths []string, evalDir ...string) (Suite, error) {
	l := &loader{taken: map[string]bool{}, seen: map[string]bool{}}
	if len(evalDir) > 0 {
		l.evalDir = evalDir[0]
	}
	for _, p := range paths {
		p, _ = filepath.Abs(p) // without a working directory, Stat fails too
		switch info, err := os.Stat(p); {
		case errors.Is(err, fs.ErrNotExist):
			l.errs = append(l.errs, fmt.Errorf("%s: no such file or folder; give a case file or a folder of cases", input.Display(p)))
		case err != nil:
			l.errs = append(l.errs, err)
		case info.IsDir():
			l.folder(p)
		case slices.Contains(caseFileNames(), filepath.Base(p)):
			l.folder(filepath.Dir(p))
		default:
			l.file(p, true)
		}
	}
	l.nameCases()
	var faults, warnings input.Faults
	for _, d := range l.docs {
		faults = append(faults, d.Faults...)
		warnings = append(warnings, d.Warnings...)
	}
	for _, w := range warnings.Sorted() {
		l.Warnings = append(l.Warnings, w.Error())
	}
	return l.Suite, errors.Join(append(l.errs, faults.Err())...)
}

// caseFileNames returns the names of the files that make a folder a case.
func caseFileNames() []string { return []string{"case.yaml", "case.yml", "prompt.md"} }

// markSeen records that a file or folder has been seen, and reports whether it was new.
func (l *loader) markSeen(path string) bool {
	resolved, _ := filepath.EvalSymlinks(path)
	isNew := !l.seen[resolved]
	l.seen[resolved] = true
	return isNew
}

// folder reads the cases in and below dir.
func (l *loader) folder(dir string) {
	if !l.markSeen(dir) {
		return
	}
	if cases := EvalDir(dir, l.evalDir); cases != "" && cases != dir {
		if _, err := os.Stat(cases); err == nil {
			l.folder(cases)
			return
		}
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		l.errs = append(l.errs, err)
	}
	if slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return slices.Contains(caseFileNames(), e.Name()) }) {
		l.nativeFolder(dir)
		return
	}
	for _, e := range entries {
		p := filepath.Join(dir, e.Name())
		switch info, err := os.Stat(p); {
		case err != nil || strings.HasPrefix(e.Name(), "."):
		case !info.IsDir():
			l.file(p, false)
		case !slices.Contains([]string{"node_modules", "results", "mocks", "fixtures"}, e.Name()):
			l.folder(p)
		}
	}
}

// file reads a file that holds cases, and chooses its format. named means that the user gave the file's path.
// A file that was only found in a folder is skipped if it is plainly not a case.
func (l *loader) file(path string, named bool) {
	ext := strings.ToLower(filepath.Ext(path))
	if ext != ".json" && ext != ".yaml" && ext != ".yml" {
		if named {
			l.errs = append(l.errs, fmt.Errorf("%s: not a case; give a .yaml or .json file, or a folder", input.Display(path)))
		}
		return
	}
	if !l.markSeen(path) || isRulesFile(path) {
		return
	}
	doc := l.read(path)
	has := func(keys ...string) bool {
		return slices.ContainsFunc(keys, func(key string) bool { return doc.Root.Key(key).Present() })
	}
	switch {
	case doc == nil || len(doc.Faults) > 0 && !doc.Root.Present():
	case ext == ".json" && l.teaching(path, doc): // read as teaching cases
	case ext == ".json" && l.skill(path, doc): // read as a skill's cases
	case ext == ".json" && !has("execution", "graders") && (has("oracles", "prompt", "fixture") || named && doc.Root.IsMap()):
		l.ablation(path, doc)
	case has("execution", "graders", "prompt", "fixture", "guards") || named:
		l.native(path, strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)), doc, nil, nil)
	case doc.Root.IsList() && strings.HasPrefix(filepath.Base(path), "graders."):
		doc.Root.Warnf("passed over; rule graders are read only from %s", spec.RulesFile)
	case doc.Root.IsList() || has("evals", "cases"):
		doc.Root.Warnf("passed over, since it is not a case in a format that keepcut reads")
	}
}

// read parses a file, and keeps the document so that Load reports its faults. It returns nil if the file cannot be read.
func (l *loader) read(path string) *input.Document {
	doc, err := input.Read(path)
	if err != nil {
		l.errs = append(l.errs, err)
		return nil
	}
	l.docs = append(l.docs, doc)
	return doc
}
