package findings

import (
	"encoding/json"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/keepcut/keepcut/internal/base/git"
	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// fewestConversations is how many conversations must have had a unit before it gets a finding.
// What one conversation in five does is missed by so many less than one time in twenty.
const fewestConversations = 15

// A Usage counts what conversations did with each unit. It keeps nothing of a conversation but counts.
// Its methods may be called from several goroutines.
type Usage struct {
	set   *instruction.Set
	mutex sync.Mutex
	units []*unitUsage
}

// A unitUsage holds what is looked for on behalf of one unit, and in how many conversations it was seen.
type unitUsage struct {
	unit instruction.Unit
	// line is the unit's first line of text.
	line     int
	commands []command
	subject  subject
	trigger  trigger

	// hadAlways counts the conversations that were always sent the unit, and hadOnDemand those that could load it.
	hadAlways, hadOnDemand int
	// touched counts those of hadAlways that touched the subject.
	touched int
	// isRun and isLoaded say whether any conversation ran one of the commands, or loaded the unit on demand.
	isRun, isLoaded bool
	// mayBeInvoked means that the user could have invoked the unit in a conversation whose log would not show that.
	mayBeInvoked bool
}

// NewUsage returns an empty Usage for the instructions of the folder dir.
func NewUsage(dir string, set *instruction.Set) *Usage {
	files, _ := git.Files(dir) // without git no unit has a subject
	tree := newFileTree(files)
	u := &Usage{set: set}
	for _, d := range parseAll(set) {
		fileTrigger := triggerOf(d.file)
		for _, part := range d.byUnit() {
			u.units = append(u.units, &unitUsage{
				unit:     part.blocks[0].unit,
				line:     part.blocks[0].line,
				commands: commandsOf(part),
				subject:  subjectOf(part, tree, files),
				trigger:  fileTrigger,
			})
		}
	}
	return u
}

// Add counts a saved conversation. had reports whether the repository had a unit at the time; nil means that it had them all.
// A conversation without calls is not counted, since it shows nothing of how the agent works.
func (u *Usage) Add(t *trace.Trace, had func(instruction.Unit) bool) {
	if t.Saved == nil || len(t.Calls()) == 0 {
		return
	}
	a := activityOf(t)
	u.mutex.Lock()
	defer u.mutex.Unlock()
	for _, use := range u.units {
		use.isRun = use.isRun || slices.ContainsFunc(use.commands, a.ran)
		delivery := u.set.ReachOf(use.unit, t.Saved.Harness).Delivery
		if delivery == instruction.OnDemand && !use.isLoaded {
			use.isLoaded = use.trigger.isPulledBy(a)
		}
		if had != nil && !had(use.unit) {
			continue
		}
		switch delivery {
		case instruction.OnDemand:
			use.hadOnDemand++
			use.mayBeInvoked = use.mayBeInvoked || use.unit.File.Kind.Listable() && !t.Saved.RecordsSlashCommands
		case instruction.Always:
			use.hadAlways++
			if use.subject.isTouchedBy(a) {
				use.touched++
			}
		}
	}
}

// Findings returns what is unused or too widely sent, in the order of the units.
// A file that never loaded has one finding, on its first unit.
func (u *Usage) Findings() []Finding {
	u.mutex.Lock()
	defer u.mutex.Unlock()
	var found []Finding
	neverLoaded := map[*instruction.File]bool{}
	for _, use := range u.units {
		switch {
		case neverLoaded[use.unit.File]:
		case use.isNeverLoaded():
			neverLoaded[use.unit.File] = true
			found = append(found, use.neverLoaded())
		case use.isNeverRun():
			found = append(found, use.neverRun())
		case use.isTooWide():
			found = append(found, use.tooWide())
		}
	}
	return found
}

func (u *unitUsage) finding(kind Kind) Finding {
	return Finding{Kind: kind, Unit: u.unit.ID, File: u.unit.File.Path, Line: u.line}
}

// An activity is what one conversation did.
type activity struct {
	commands []string
	// paths are the files and folders that tools were given, and the instruction files that the CLI loaded.
	paths []string
	// invoked holds the names of the skills and commands that were used, and subagents those of the subagents. None has a plugin's prefix.
	invoked, subagents []string
	// loaded holds the texts that the CLI loaded on demand.
	loaded []string
}

func activityOf(t *trace.Trace) activity {
	var a activity
	for _, call := range t.Calls() {
		var in struct {
			Command      string `json:"command"`
			FilePath     string `json:"file_path"`
			Path         string `json:"path"`
			Skill        string `json:"skill"`
			SubagentType string `json:"subagent_type"`
		}
		_ = json.Unmarshal(call.Input, &in) // another tool's arguments may have other types
		if in.Command != "" {
			a.commands = append(a.commands, in.Command)
		}
		for _, p := range []string{in.FilePath, in.Path} {
			if p != "" {
				a.paths = append(a.paths, path.Clean(p))
			}
		}
		if in.Skill != "" {
			a.invoked = append(a.invoked, withoutPrefix(in.Skill))
		}
		if call.Tool == trace.Agent && in.SubagentType != "" {
			a.subagents = append(a.subagents, withoutPrefix(in.SubagentType))
		}
	}
	for _, invoked := range t.Saved.SlashCommands {
		a.invoked = append(a.invoked, withoutPrefix(invoked))
	}
	for _, loaded := range t.Saved.Instructions {
		if loaded.OnDemand {
			a.paths = append(a.paths, loaded.Path)
			a.loaded = append(a.loaded, loaded.Text)
		}
	}
	slices.Sort(a.paths)
	a.paths = slices.Compact(a.paths)
	return a
}

// withoutPrefix turns "plugin:review" and "/review" into "review".
func withoutPrefix(invoked string) string { return invoked[strings.LastIndexAny(invoked, ":/")+1:] }

// hasCommandWith reports whether any shell command contains the text.
func (a activity) hasCommandWith(text string) bool {
	return slices.ContainsFunc(a.commands, func(line string) bool { return strings.Contains(line, text) })
}
