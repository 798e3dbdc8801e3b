package audit

import (
	"bytes"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/spec"
)

// A subject is text whose presence is looked for in other versions of the instructions: a unit, or all that a grader guards.
type subject struct {
	// unit is the id of a unit. If it is "", guards name the text.
	unit   string
	guards []spec.Selector
	// files are today's files that hold the text. There are none if the text was removed.
	files []*instruction.File
	// home is the first of them, or the file that the text was removed from. It is nil if that file is gone too.
	home *instruction.File
	// lines are the lines of the text's latest version.
	lines []string
}

func unitSubject(u instruction.Unit) subject {
	return subject{unit: u.ID, files: []*instruction.File{u.File}, home: u.File, lines: wordyLines(u.Text())}
}

func guardedSubject(set *instruction.Set, guards []spec.Selector) subject {
	s := subject{guards: guards}
	selected := selectAll(set, guards)
	s.lines = wordyLines(set.Text(selected))
	for _, u := range set.Units {
		if selected.Touches(u) && !slices.Contains(s.files, u.File) {
			s.files = append(s.files, u.File)
			s.home = s.files[0]
		}
	}
	return s
}

// selectAll returns what the guards name together. A guard may name nothing.
func selectAll(set *instruction.Set, guards []spec.Selector) instruction.Subset {
	all := set.None()
	for _, guard := range guards {
		guard.Removed = true
		selected, _ := set.Select(guard) // a removed selector gives no error
		all.MarkAll(selected, true)
	}
	return all
}

// wordyLines returns the lines of text that have a letter, with their spacing made uniform.
func wordyLines(text []byte) []string {
	var lines []string
	for line := range bytes.Lines(text) {
		if bytes.ContainsFunc(line, unicode.IsLetter) && !bytes.HasPrefix(line, []byte("```")) {
			lines = append(lines, strings.Join(strings.Fields(string(line)), " "))
		}
	}
	return lines
}

// A version is one instruction file as a commit or a log has it.
type version struct {
	set   *instruction.Set
	lines map[string]bool
}

// parseVersion splits data as today's file at the same path is split, so that the same ids name its parts.
func parseVersion(today *instruction.Set, split instruction.Split, filePath string, data []byte) version {
	like := fileAt(today, filePath)
	if like == nil {
		like = &instruction.File{Path: filePath, Names: []string{filePath}, Kind: instruction.Rule}
		if path.Base(filePath) == "SKILL.md" {
			like.Kind = instruction.Skill
		}
	}
	v := version{set: instruction.Version(like, data, split), lines: map[string]bool{}}
	for _, line := range wordyLines(data) {
		v.lines[line] = true
	}
	return v
}

// fileAt returns the file that has a path among its names, or nil.
func fileAt(set *instruction.Set, filePath string) *instruction.File {
	for _, f := range set.Files {
		if slices.Contains(f.Names, filePath) {
			return f
		}
	}
	return nil
}

// A holding says whether one version of a file has a subject.
type holding struct {
	held bool
	// named is the text that has the subject's name, with uniform spacing. It is "" if the text is there under another name.
	named string
}

// holding looks for a subject by its name, and then by its lines. A rule whose heading was reworded, or that
// was moved from another file, is therefore not taken to be new.
func (v version) holding(s subject) holding {
	named := v.set.Text(selectAll(v.set, s.guards))
	if i := slices.IndexFunc(v.set.Units, func(u instruction.Unit) bool { return u.ID == s.unit }); i >= 0 {
		named = v.set.Units[i].Text()
	}
	if words := strings.Fields(string(named)); len(words) > 0 {
		return holding{held: true, named: strings.Join(words, " ")}
	}
	var total, found int
	for _, line := range s.lines {
		if strings.HasPrefix(line, "#") {
			continue // the heading may be what was reworded
		}
		total += len(line)
		if v.lines[line] {
			found += len(line)
		}
	}
	return holding{held: found > 0 && 3*found >= 2*total}
}
