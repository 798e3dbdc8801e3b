package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/keepcut/keepcut/internal/atomicfile"
	"github.com/keepcut/keepcut/internal/input"
	"github.com/keepcut/keepcut/internal/report"
	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/shell"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/store"
)

// conclude prints what there is, however the run ended.
func (s *session) conclude(stopped error) error {
	doc, err := result.Build(&s.run.Run)
	if err == nil {
		err = errors.Join(s.print(s.stdout, doc, s.flags.format()), s.aggregate(doc), s.contracts(s.run, doc), s.teaching(s.run, doc))
	}
	resume := s.resumeCommand()
	debts, debtsErr := s.run.Debts()
	switch err = errors.Join(stopped, err, debtsErr); {
	case err != nil:
		return exitError{exitIncomplete, fmt.Errorf("stopped early: %w\n%s goes on from here, and accepts higher caps", err, resume)}
	case !doc.Complete && doc.Ablation != nil:
		return exitError{exitIncomplete, errors.New("incomplete: errors left some units undecided")}
	case len(debts) > 0:
		return exitError{exitIncomplete, fmt.Errorf("incomplete: the cleanup of %s failed; %s tries it again", report.Count(len(debts), "trial"), resume)}
	case !doc.Complete:
		return exitError{exitIncomplete, fmt.Errorf("incomplete: some trials stayed in error; %s tries them again", resume)}
	}
	return s.gates(doc)
}

// gates applies all the gates of a complete run. Those of a shard wait for the merge.
func (s *session) gates(doc *result.Document) error {
	if doc.Shard != nil {
		return nil
	}
	return cmp.Or(regressionGate(doc.Gate), s.gate(doc), contractGate(s.run.Plan, doc))
}

func (s *session) resumeCommand() string {
	resume := fmt.Sprintf("%s %s --resume", map[bool]string{false: "keepcut", true: "keepcut-fleet"}[s.remote != nil], s.run.Plan.Command)
	if !s.run.Plan.Shard.Whole() { // the latest may be another
		resume += " --shard " + s.run.Plan.Shard.String()
	}
	if out := filepath.Dir(s.run.Dir); out != store.Root(s.flags.Dir) {
		resume += " --out " + shell.Quote(input.Display(out))
	}
	return resume
}

// aggregate writes the result of imported cases in the format of `claude plugin eval`.
func (s *session) aggregate(doc *result.Document) error {
	if doc.Ablation != nil || !result.Imports(s.run.Plan) {
		return nil
	}
	a, err := result.NewAggregate(&s.run.Run, doc, s.flags.Dir, *cmp.Or(s.flags.threshold, new(1.0)), s.flags.Jobs)
	if err == nil {
		err = s.run.Save(spec.AggregateFile, a)
	}
	if dir := s.flags.aggregateDir; err == nil && dir != "" {
		var data []byte
		if data, err = os.ReadFile(filepath.Join(s.run.Dir, spec.AggregateFile)); err == nil {
			err = errors.Join(os.MkdirAll(dir, 0o700), atomicfile.Write(filepath.Join(dir, spec.AggregateFile), data, 0o600))
		}
	}
	return err
}

// gate applies --threshold. A case that could not be scored does not reach it.
func (s *session) gate(doc *result.Document) error {
	var below []string
	for _, c := range doc.Cells {
		switch t := s.flags.threshold; {
		case t == nil || c.Arm != s.run.Plan.Current():
		case c.Score == nil:
			below = append(below, c.Case+" (no score)")
		case *c.Score < *t-1e-6:
			below = append(below, fmt.Sprintf("%s (%.2f)", c.Case, *c.Score))
		}
	}
	if below == nil {
		return nil
	}
	return exitError{exitFault, fmt.Errorf("below the threshold of %g: %s", *s.flags.threshold, strings.Join(below, ", "))}
}

func (f trialFlags) format() string {
	if f.json {
		return formatJSON
	}
	return formatText
}
