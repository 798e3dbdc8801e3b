package findings

import (
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/keepcut/keepcut/internal/base/git"
	"github.com/keepcut/keepcut/internal/base/pattern"
	"github.com/keepcut/keepcut/internal/instruction"
)

// FindGone returns the paths, tasks and identifiers in code markup that the repository had when
// their line was written, and that a later commit removed. dir is a folder of the repository.
// A line or a removal that is not committed gives no finding.
//
// The note is "" if the whole history was read. Otherwise the note says what was missed, and how to get it.
func FindGone(dir string, set *instruction.Set) (found []Finding, note string) {
	if _, err := git.Commit(dir, "HEAD"); err != nil {
		return nil, "Names that are gone were not looked for: that needs git, and a repository with commits."
	}
	// Git would fetch each old file of a partial clone from the network.
	if promisors, _ := git.Output(dir, "config", "--get-regexp", `^remote\..*\.promisor$`, "true"); promisors != "" {
		return nil, "Names that are gone were not looked for: this is a partial clone. Clone without --filter."
	}
	found, err := findGone(dir, set)
	if err != nil {
		return found, "Names that are gone may have been missed, because git failed: " + err.Error()
	}
	if shallow, _ := git.Output(dir, "rev-parse", "--is-shallow-repository"); strings.TrimSpace(shallow) == "true" {
		return found, "Names that are gone may have been missed: this is a shallow clone. Run git fetch --unshallow."
	}
	return found, ""
}

// A suspect is a mention of something that the repository does not have now.
type suspect struct {
	mention
	// file is the path of the instruction file from the top of the repository.
	file string
	// lineText is the mention's line, without spacing.
	lineText string
	// written is the commit that wrote the line, or "" if the line is not committed.
	written string
}

// speaksOfThePast matches text that may name a thing because it is gone or is meant to go, or only as an example.
var speaksOfThePast = pattern.Lazy(`(?i)\b(removed|deleted|deprecated|retired|renamed|replaced|replaces|superseded|obsolete|legacy|` +
	`former(ly)?|previously|no longer|used to be|was|were|old)\b`)

func findGone(dir string, set *instruction.Set) ([]Finding, error) {
	top, err := git.Top(dir)
	if err != nil {
		return nil, err
	}
	top, err = filepath.EvalSymlinks(top)
	if err != nil {
		return nil, err
	}
	h := &history{top: top, wanted: map[name]bool{}, defined: map[string][]name{}, outdated: map[string][]git.Entry{}}
	deletions, err := h.deletions()
	if err != nil {
		return nil, err
	}
	suspects, err := dropPresent(top, allSuspects(top, set), deletions)
	if err != nil {
		return nil, err
	}
	if err := blameAll(h, suspects); err != nil {
		return nil, err
	}
	for _, s := range suspects {
		h.wanted[s.name] = true
	}
	var found []Finding
	reported := map[[2]string]bool{} // by unit and name
	for _, s := range suspects {
		key := [2]string{s.block.unit.ID, s.text}
		if s.written == "" || reported[key] {
			continue
		}
		f, err := s.investigate(h, deletions)
		if err != nil {
			return found, err
		}
		if f.Commit != "" {
			found = append(found, f)
			reported[key] = true
		}
	}
	return found, nil
}

// allSuspects returns the mentions in the repository's own instruction files.
func allSuspects(top string, set *instruction.Set) []suspect {
	var suspects []suspect
	for _, d := range parseAll(set) {
		file, err := filepath.Rel(top, d.file.Source)
		if err != nil || !filepath.IsLocal(file) {
			continue
		}
		lines := strings.Split(string(d.file.Data), "\n")
		for _, m := range d.mentions() {
			suspects = append(suspects, suspect{mention: m, file: filepath.ToSlash(file), lineText: withoutSpacing(lines[m.snippet.line-1])})
		}
	}
	return suspects
}

// dropPresent leaves out the suspects that the working tree has, the paths that no commit ever deleted,
// and the mentions that speak of the past.
func dropPresent(top string, suspects []suspect, deletions []change) ([]suspect, error) {
	files, err := git.Files(top, "--cached", "--others", "--exclude-standard")
	if err != nil {
		return nil, err
	}
	var deletedFiles []string
	for _, c := range deletions {
		deletedFiles = append(deletedFiles, c.path)
	}
	present := newFileTree(files)
	deleted := newFileTree(deletedFiles)
	missing := map[name]bool{}
	for _, s := range suspects {
		if s.kind != aPath {
			missing[s.name] = true
		}
	}
	deleteNamesInUse(missing, top, files)
	return slices.DeleteFunc(suspects, func(s suspect) bool {
		isMissing := missing[s.name]
		if s.kind == aPath {
			dir := path.Dir(s.file)
			isMissing = len(present.resolve(s.text, dir)) == 0 && len(deleted.resolve(s.text, dir)) > 0
		}
		return !isMissing || speaksOfThePast().MatchString(s.snippet.context) || speaksOfThePast().MatchString(s.block.heading)
	}), nil
}

// maxFileBytes bounds the files that are searched for names. A larger file is data.
const maxFileBytes = 4 << 20

// deleteNamesInUse deletes from names each task that a file defines, and each identifier that occurs outside documentation.
func deleteNamesInUse(names map[name]bool, top string, files []string) {
	tasks := maps.Clone(names)
	maps.DeleteFunc(tasks, func(n name, _ bool) bool { return n.kind == anIdentifier })
	for _, file := range files {
		onDisk := filepath.Join(top, file)
		info, err := os.Lstat(onDisk)
		if err != nil || !info.Mode().IsRegular() || info.Size() > maxFileBytes || isProse(file) || len(names) == 0 {
			continue
		}
		data, _ := os.ReadFile(onDisk) // an unreadable file has no names
		for _, word := range words(data) {
			if names[name{kind: anIdentifier, text: string(word)}] {
				delete(names, name{kind: anIdentifier, text: string(word)})
			}
		}
		if !sourceFile().MatchString(file) {
			for _, task := range definitions(file, data, tasks) {
				delete(names, task)
			}
		}
		delete(names, taskOfFile(file))
	}
}

// blameAll sets the commit that wrote each suspect's line.
func blameAll(h *history, suspects []suspect) error {
	lines := map[string]map[string]bool{} // by file
	for _, s := range suspects {
		if lines[s.file] == nil {
			lines[s.file] = map[string]bool{}
		}
		lines[s.file][s.lineText] = true
	}
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for file, texts := range lines {
		group.Go(func() error {
			commits, err := h.blame(file, texts)
			for i := range suspects {
				if suspects[i].file == file {
					suspects[i].written = commits[suspects[i].lineText]
				}
			}
			return err
		})
	}
	return group.Wait()
}

// investigate returns the suspect's finding, which has no Commit unless the suspect is gone.
func (s suspect) investigate(h *history, deletions []change) (Finding, error) {
	f := s.block.finding(Gone, s.snippet.line)
	var err error
	if s.kind == aPath {
		f.Commit, err = s.pathRemoval(h, deletions)
	} else {
		f.Commit, err = h.removal(s.name, s.written)
	}
	if err != nil || f.Commit == "" {
		return f, err
	}
	commit, err := h.describe(f.Commit)
	f.Detail = fmt.Sprintf("the %s `%s` was removed or renamed by %s", s.kind, s.text, commit)
	f.Next = fmt.Sprintf("correct or delete the line; git show %.8s has the change", f.Commit)
	return f, err
}

// pathRemoval returns the commit that deleted the suspect's path, or "" if the path did not exist when its line was written.
func (s suspect) pathRemoval(h *history, deletions []change) (string, error) {
	outdated, err := h.outdatedFiles(s.written)
	if err != nil {
		return "", err
	}
	var files []string
	for _, f := range outdated {
		files = append(files, f.Path)
	}
	matches := newFileTree(files).resolve(s.text, path.Dir(s.file))
	if len(matches) != 1 || foreignFile().MatchString(matches[0]) && !foreignFile().MatchString(s.text) {
		return "", nil
	}
	gone := matches[0]
	if mayExistUntracked(h.top, gone) {
		return "", nil
	}
	for _, c := range deletions {
		if c.path == gone || strings.HasPrefix(c.path, gone+"/") {
			return c.commit, nil
		}
	}
	return "", nil
}

// mayExistUntracked reports whether a path that git no longer tracks may still be of use. The path may lie behind a link
// or in a submodule. If git ignores it, then a build or each user makes it.
func mayExistUntracked(top, gone string) bool {
	onDisk := filepath.Join(top, gone)
	if target, err := filepath.EvalSymlinks(onDisk); err == nil && target != onDisk {
		return true
	}
	submodules, _ := git.Submodules(top) // the index has been read already
	if slices.ContainsFunc(submodules, func(dir string) bool { return strings.HasPrefix(gone, dir+"/") }) {
		return true
	}
	ignored, _ := git.Output(top, "check-ignore", "--", "./"+gone, "./"+gone+"/") // it fails if neither is ignored
	return ignored != ""
}
