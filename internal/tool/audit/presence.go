package audit

import (
	"cmp"
	"slices"
	"sync"

	"github.com/keepcut/keepcut/internal/base/git"
	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// A presence says whether a conversation had what a grader guards.
type presence int

const (
	unknown presence = iota
	had
	lacked
)

func presenceOf(held bool) presence {
	if held {
		return had
	}
	return lacked
}

// A witness tells which guarded texts a conversation had. It is safe for concurrent use.
type witness struct {
	history *history
	// guarded has a timeline for each grader.
	guarded []*timeline

	mu sync.Mutex
	// byText caches, for the hash of a file, whether the file holds each grader's text.
	byText map[spec.Digest][]bool
	// byCommit caches the files that hold each grader's text. The value is nil for a commit that the repository lacks.
	byCommit map[string][][]string
}

func newWitness(h *history, guarded []*timeline) *witness {
	return &witness{history: h, guarded: guarded, byText: map[spec.Digest][]bool{}, byCommit: map[string][][]string{}}
}

// presence uses the best evidence there is: the instructions that the log records, else its commit, else its date.
func (w *witness) presence(grader int, c *trace.Saved) presence {
	w.mu.Lock()
	defer w.mu.Unlock()
	if recorded := w.recorded(grader, c); recorded != unknown {
		return recorded
	}
	holders, known := w.history.holdersAt(w.guarded[grader], c.Start)
	if atCommit := w.atCommit(c.Commit); atCommit != nil && w.guarded[grader].knownFrom.IsZero() {
		holders, known = atCommit[grader], true
	}
	if !known {
		return unknown
	}
	today := w.history.project.Instructions
	return presenceOf(slices.ContainsFunc(holders, func(path string) bool { return reads(c.Harness, fileAt(today, path)) }))
}

// recorded looks in the instructions that a log records.
func (w *witness) recorded(grader int, c *trace.Saved) presence {
	isComplete := c.RecordsInstructions
	for _, loaded := range c.Instructions {
		if loaded.Text == "" {
			isComplete = isComplete && loaded.OnDemand
			continue
		}
		if w.holds(cmp.Or(loaded.Path, w.rootFile(c.Harness)), loaded.Text)[grader] {
			return had
		}
	}
	// Text that loads on demand may have been there to load, and so may text whose file is gone.
	s := w.guarded[grader].subject
	onDemand := func(f *instruction.File) bool { return f.Reach[c.Harness].Delivery == instruction.OnDemand }
	if !isComplete || s.home == nil || onDemand(s.home) || slices.ContainsFunc(s.files, onDemand) {
		return unknown
	}
	return lacked
}

// rootFile returns the path of the first file that a harness always sends. It stands for recorded text that has no path.
func (w *witness) rootFile(harness string) string {
	for _, f := range w.history.project.Instructions.Files {
		if f.Reach[harness].Delivery == instruction.Always {
			return f.Path
		}
	}
	return ""
}

// holds reports, for each grader, whether a version of a file holds the guarded text.
func (w *witness) holds(path, text string) []bool {
	key := spec.HashOf([]string{path, text})
	if held, ok := w.byText[key]; ok {
		return held
	}
	p := w.history.project
	v := parseVersion(p.Instructions, p.Split(), path, []byte(text))
	held := make([]bool, len(w.guarded))
	for i, t := range w.guarded {
		held[i] = v.holding(t.subject).held
	}
	w.byText[key] = held
	return held
}

// atCommit returns, for each grader, the files that hold the guarded text at a commit. It returns nil if git cannot tell.
func (w *witness) atCommit(ref string) [][]string {
	holders, ok := w.byCommit[ref]
	if ok || ref == "" {
		return holders
	}
	w.byCommit[ref] = nil
	dir := w.history.project.Config.Dir
	commit, err := git.Commit(dir, ref)
	if err != nil {
		return nil
	}
	entries, err := git.Entries(dir, commit, w.history.paths()...)
	if err != nil {
		return nil
	}
	holders = make([][]string, len(w.guarded))
	err = git.Read(dir, slices.DeleteFunc(entries, notText), func(e git.Entry, data []byte) error {
		for i, held := range w.holds(e.Path, string(data)) {
			if held {
				holders[i] = append(holders[i], e.Path)
			}
		}
		return nil
	})
	if err != nil {
		return nil
	}
	w.byCommit[ref] = holders
	return holders
}
