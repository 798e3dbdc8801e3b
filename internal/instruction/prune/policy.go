package prune

import (
	"fmt"
	"slices"
	"strings"
)

// Evidence is what is known about a run's patch today. It decides whether keepcut may write the patch.
type Evidence struct {
	// Certified means that the run's final trials confirmed the smaller set of instructions.
	// Rehearsed means that a script played the model.
	Certified, Rehearsed bool
	// ProjectErr is the reason why the project could not be read, or nil.
	ProjectErr error
	// Changed lists the instruction files that have changed, gone or appeared since the run.
	Changed []string
	// Pinned says which pins the patch would break. A pin is a selector in the configuration whose text must never be removed.
	Pinned []string
	// Untested says which configured harnesses load a changed file, and were not tested.
	Untested []string
}

// Doubts returns every reason not to write the patch.
func (e Evidence) Doubts() []string {
	var doubts []string
	if !e.Certified {
		doubts = append(doubts, "the set was not certified")
	}
	if e.Rehearsed {
		doubts = append(doubts, "the run was rehearsed, so no real model has been tested")
	}
	if e.ProjectErr != nil {
		oneLine := strings.Join(strings.Fields(e.ProjectErr.Error()), " ")
		doubts = append(doubts, "today's pins and harnesses could not be read ("+oneLine+")")
	}
	if len(e.Changed) > 0 {
		doubts = append(doubts, "the instructions have changed since the run ("+strings.Join(e.Changed, ", ")+")")
	}
	return slices.Concat(doubts, e.Pinned, e.Untested)
}

// CheckWritable returns an error unless the patch is free of doubts.
func (e Evidence) CheckWritable() error {
	doubts := e.Doubts()
	if len(doubts) == 0 {
		return nil
	}
	again := "keepcut ablate again"
	if len(e.Untested) > 0 {
		again += " without --harness"
	}
	return fmt.Errorf("not written: %s. Run %s, or review the patch that keepcut prune prints", strings.Join(doubts, "; "), again)
}

// Label returns the sentence that heads the printed patch of a run.
func (e Evidence) Label(run string) string {
	if doubts := e.Doubts(); len(doubts) > 0 {
		return fmt.Sprintf("From the run %s, but %s.", run, strings.Join(doubts, "; "))
	}
	return fmt.Sprintf("Certified by the run %s.", run)
}
