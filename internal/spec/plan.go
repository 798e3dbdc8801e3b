package spec

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// The files that mark a folder as keepcut's output, and not the user's own.
const (
	PlanFile      = "plan.json"
	TrialsFile    = "trials.jsonl"
	AggregateFile = "aggregate-result.json" // as `claude plugin eval` calls its result
)

// The files that keepcut reads from the top of a project.
const (
	ConfigFile  = "keepcut.yaml"
	RemovedFile = "keepcut-removed.txt"
)

// A Plan is what a run sets out to do, with the hashes of its inputs.
type Plan struct {
	Schema int    `json:"schema"`
	Run    string `json:"run"`
	// Command is "run", "ablate" or "certify".
	Command   string    `json:"command"`
	Keepcut   string    `json:"keepcut"` // keepcut's version
	Created   time.Time `json:"created"`
	Label     string    `json:"label,omitempty"`
	Seed      uint64    `json:"seed"`
	Rehearsed bool      `json:"rehearsed"`

	// Subscription means that some trials drew on an allowance, so their dollars are list-price equivalents.
	Subscription bool `json:"subscription,omitempty"`
	// HooksOff means that the repository has hooks of its own, and that the configuration switched them off.
	HooksOff bool `json:"hooks_off,omitempty"`
	// Regraded is set if this run grades another run's trials again, and names that run.
	Regraded string `json:"regraded,omitempty"`
	// Retest is set if this run repeats the cells that did not pass in another run, and names that run.
	Retest  string  `json:"retest,omitempty"`
	Request Request `json:"request,omitzero"`

	Harnesses []PlannedHarness `json:"harnesses"`
	Cases     []PlannedCase    `json:"cases"`
	Rules     []PlannedRule    `json:"rules,omitempty"`
	// Arms starts with the baseline, which the others are compared with.
	Arms    []PlannedArm    `json:"arms"`
	Units   []PlannedUnit   `json:"units"`
	Plugins []PlannedPlugin `json:"plugins,omitempty"`
	// Rows are run under the arms that ArmsOf gives.
	Rows []Row `json:"rows"`
	// Against is set if the first arm has the instructions of a git ref, and the second today's.
	Against *Against `json:"against,omitempty"`
	// FailOn is "regression" if a regression should fail the run.
	FailOn string `json:"fail_on,omitempty"`
	// Contracts marks a run, not a search, in which some case has a contract grader.
	Contracts bool `json:"contracts,omitempty"`
	// Teaching marks a run, not a search, that has a guard or a case from a cases.json.
	Teaching bool `json:"teaching,omitempty"`
	// Shell identifies the shell and its guard, if either is configured.
	Shell Digest `json:"shell,omitempty"`
	// Shared means that the units come from a folder outside the project.
	Shared bool `json:"shared,omitempty"`
	// Base identifies the repository's files, if a case starts from them.
	Base Digest `json:"base,omitempty"`
	// Shard is set if the run is to do only a part of the plan. The other fields describe the whole plan.
	Shard Shard `json:"shard,omitzero"`
	// Merged is set if the run was put together from shards.
	Merged *Merged `json:"merged,omitempty"`
}

// A Shard is one of Count parts of a plan. Index runs from 1. The zero Shard is the whole.
type Shard struct {
	Index int `json:"index"`
	Count int `json:"count"`
}

// Whole reports whether s is the zero Shard.
func (s Shard) Whole() bool { return s == Shard{} }

// MaxShards is the most shards that a plan can be divided into.
const MaxShards = 10_000

// Valid reports whether s is a part that can exist.
func (s Shard) Valid() bool { return 1 <= s.Index && s.Index <= s.Count && s.Count <= MaxShards }

func (s Shard) String() string { return fmt.Sprintf("%d/%d", s.Index, s.Count) }

// Merged says what a run was put together from.
type Merged struct {
	// Count is the number of shards that the plan was divided into.
	Count int `json:"count"`
	// Runs lists the runs that were merged, in the order of their shards.
	Runs []ShardRun `json:"runs"`
	// Repeated counts the results that were left out, since their trials already had one.
	Repeated int `json:"repeated,omitempty"`
}

// A ShardRun is a run of one shard.
type ShardRun struct {
	Index int    `json:"index"`
	Run   string `json:"run"`
}

// Has reports whether a run is one of those merged. m may be nil.
func (m *Merged) Has(run string) bool {
	return m != nil && slices.ContainsFunc(m.Runs, func(r ShardRun) bool { return r.Run == run })
}

// Reused reports whether a trial was paid for by an earlier run, and not by this one or its shards.
func (p Plan) Reused(r Record) bool {
	run, _, _ := strings.Cut(r.Origin, "/")
	return r.Origin != "" && (p.Regraded != "" || !p.Merged.Has(run))
}

// Against says how the instructions differ at a git ref.
type Against struct {
	Ref    string `json:"ref"`
	Commit string `json:"commit"`
	// Changed holds the ids of the units that differ. Uncovered holds those of them that no case or rule grader covers.
	Changed   []string `json:"changed"`
	Uncovered []string `json:"unguarded"`
	// OnlyByRules holds, for each changed unit that no case covers, the names of the rule graders that do.
	OnlyByRules map[string][]string `json:"only_by_rules,omitempty"`
}

// Current returns the arm that has the project's present instructions. Thresholds and contracts must hold in that arm.
func (p Plan) Current() string {
	if p.Against != nil {
		return p.Arms[1].Name
	}
	return p.Arms[0].Name
}

// A Request is the command line of a run, as far as resuming it needs.
type Request struct {
	Flags map[string]string `json:"flags,omitempty"`
	// Paths are relative to the project.
	Paths []string `json:"paths,omitempty"`
}

// Trials returns the size of the whole matrix.
func (p Plan) Trials() int {
	n := 0
	for _, r := range p.Rows {
		n += r.Runs * len(p.ArmsOf(r))
	}
	return n
}

// ArmsOf returns the arms that a row is run under.
func (p Plan) ArmsOf(r Row) []PlannedArm {
	if r.FirstOnly {
		return p.Arms[:1]
	}
	if r.Arms != nil {
		return slices.DeleteFunc(slices.Clone(p.Arms), func(a PlannedArm) bool { return !slices.Contains(r.Arms, a.Name) })
	}
	return p.Arms
}

// Has reports whether a row is run under an arm.
func (p Plan) Has(r Row, arm string) bool {
	return slices.ContainsFunc(p.ArmsOf(r), func(a PlannedArm) bool { return a.Name == arm })
}

// Compared returns the arms that are compared with the first arm in a row. It returns none if the row is not run under the first
// arm.
func (p Plan) Compared(r Row) []PlannedArm {
	if !p.Has(r, p.Arms[0].Name) {
		return nil
	}
	return p.ArmsOf(r)[1:]
}

// A PlannedPlugin is a plugin under test. Hash covers the whole plugin except its units.
type PlannedPlugin struct {
	Name    string `json:"name"`
	Version string `json:"version,omitempty"`
	Path    string `json:"path"`
	Hash    Digest `json:"hash"`
}

// A Row is a case on one harness and model.
type Row struct {
	Case    string `json:"case"`
	Harness string `json:"harness"`
	Model   string `json:"model"`
	Runs    int    `json:"runs"`
	// FirstOnly means that the case is not compared, and runs under the first arm alone.
	FirstOnly bool `json:"first_only,omitempty"`
	// Arms, if not nil, are the only arms that the case runs under.
	Arms []string `json:"arms,omitempty"`
}

// Cell returns the row's cell for an arm.
func (r Row) Cell(arm string) Cell { return Cell{r.Case, arm, r.Harness, r.Model} }

// A PlannedHarness is a harness that a run uses. Version is "" in a plan that is only listed.
type PlannedHarness struct {
	Name    string `json:"name"`
	Version string `json:"version,omitempty"`
}

// A PlannedCase describes a case. Hash covers what the agent can observe, and Start covers what builds the workspace.
type PlannedCase struct {
	Name string `json:"name"`
	// Path is relative to the project.
	Path         string   `json:"path"`
	Tags         []string `json:"tags,omitempty"`
	Covers       []string `json:"guards,omitempty"`
	CoveredBytes int      `json:"guard_bytes"`
	Tier         string   `json:"tier,omitempty"`
	Claim        string   `json:"claim,omitempty"`
	Prompt       string   `json:"prompt"`
	Hash         Digest   `json:"hash"`
	Start        Digest   `json:"start"`
	Repo         bool     `json:"repo,omitempty"`
	// Bounded means that the case's text is not stored.
	Bounded bool `json:"bounded,omitempty"`
	// Roles maps the names of graders to their roles. It is set only in a teaching run.
	Roles map[string]Role `json:"roles,omitempty"`
	// Imported has the rest of a case in another tool's format.
	Imported *Imported `json:"imported,omitempty"`
	Graders  []Digest  `json:"graders"`
}

// Imported holds what reports in another tool's format need of a case.
type Imported struct {
	Format   Format   `json:"format"`
	Source   string   `json:"source,omitempty"`
	MaxTurns int      `json:"max_turns,omitempty"`
	Seconds  float64  `json:"timeout_seconds"`
	Graders  []Grader `json:"graders"`
}

// A PlannedArm describes an arm. Its files are those of any harness in the run.
type PlannedArm struct {
	Name  string        `json:"name"`
	Files []PlannedFile `json:"files"`
	Bytes int           `json:"bytes"`
	// Settings hashes all of the arm but its files.
	Settings Digest `json:"settings"`
}

// A PlannedFile is an instruction file as an arm has it.
type PlannedFile struct {
	Path  string `json:"path"`
	Bytes int    `json:"bytes"`
	Hash  Digest `json:"hash"`
}

// A PlannedUnit describes a unit.
type PlannedUnit struct {
	ID    string `json:"id"`
	Bytes int    `json:"bytes"`
	// Hash is the hash of the unit's text. A stored run may lack it.
	Hash Digest `json:"hash,omitempty"`
}
