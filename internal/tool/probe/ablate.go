package probe

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/keepcut/keepcut/internal/base/input"
)

// A Verdict says whether a probe depends on a file.
type Verdict string

// The verdicts.
const (
	LoadBearing  Verdict = "LOAD-BEARING" // passes with the file, and fails without it
	Prunable     Verdict = "PRUNABLE"     // passes both ways
	Changed      Verdict = "CHANGED"      // the outcomes differ in some other way
	Inconclusive Verdict = "INCONCLUSIVE" // the same outcome both ways, which is not a pass
)

// A Dependence holds one probe's outcomes with a file and without it.
type Dependence struct {
	ID      string  `json:"id"`
	Verdict Verdict `json:"verdict"`
	// Reason explains Changed and Inconclusive.
	Reason  string  `json:"reason"`
	With    Outcome `json:"with"`
	Without Outcome `json:"without"`
}

// An Ablation says which probes depend on a file.
type Ablation struct {
	Schema int          `json:"schema"`
	Target string       `json:"target"`
	Probes []Dependence `json:"probes"`
}

// Target resolves the file to ablate: against the project or, if it is not there, the working directory.
// If the file is a symbolic link, the link is ablated and not its target.
func (s Suite) Target(name string) (string, error) {
	path, err := filepath.Abs(name)
	inRoot := filepath.Join(s.Root, name)
	if !filepath.IsAbs(name) && (exists(inRoot) || !exists(path)) {
		path = inRoot
	}
	if dir, linkErr := filepath.EvalSymlinks(filepath.Dir(path)); linkErr == nil {
		path = filepath.Join(dir, filepath.Base(path))
	}
	info, statErr := os.Lstat(path)
	switch {
	case statErr != nil:
		return "", fmt.Errorf("--ablate: there is no file %s; give a path from %s", input.Display(path), s.Root)
	case !info.Mode().IsRegular() && info.Mode()&os.ModeSymlink == 0:
		return "", fmt.Errorf("--ablate: %s is not a file; name one file", input.Display(path))
	}
	return path, err
}

// Ablate runs probes with a file and then without it. The caller must have called Enter with alone set.
func (s Suite) Ablate(ctx context.Context, r Runner, probes []Probe, target string) (*Ablation, error) {
	a := &Ablation{Schema: Schema, Target: target}
	err := r.Run(ctx, probes, func(p Probe, o Outcome) { a.Probes = append(a.Probes, Dependence{ID: p.ID, With: o}) })
	if err != nil {
		return nil, err
	}
	without, anyRecreated, err := s.without(ctx, r, probes, target)
	if err != nil {
		return a, err
	}
	for i := range probes {
		d := &a.Probes[i]
		d.Without = without[i]
		recreated := anyRecreated
		// A probe that recreates the file hides its absence from the other probes, so each probe runs again alone.
		if anyRecreated && len(probes) > 1 {
			var alone []Outcome
			alone, recreated, err = s.without(ctx, r, probes[i:i+1], target)
			if err != nil {
				return a, err
			}
			d.Without = alone[0]
		}
		d.decide(recreated)
	}
	return a, nil
}

// without runs probes with the target moved away, and reports whether something recreated the target meanwhile.
func (s Suite) without(ctx context.Context, r Runner, probes []Probe, target string) (outcomes []Outcome, recreated bool, err error) {
	away, err := s.takeAway(target)
	if err != nil {
		return nil, false, err
	}
	// After a signal the file comes back at once, while the probes are still being ended.
	restore := sync.OnceValues(func() (bool, error) { return s.bringBack(away) })
	defer context.AfterFunc(ctx, func() { _, _ = restore() })() // its result is read below
	err = r.Run(ctx, probes, func(_ Probe, o Outcome) { outcomes = append(outcomes, o) })
	recreated, restoreErr := restore()
	if restoreErr != nil {
		s.Say(restoreErr.Error())
	}
	return outcomes, recreated, errors.Join(err, restoreErr)
}

func (d *Dependence) decide(recreated bool) {
	how := func(o Outcome) string {
		if o.Reason == "" {
			return string(o.Status)
		}
		return fmt.Sprintf("%s (%s)", o.Status, o.Reason)
	}
	with, without := d.With, d.Without
	switch {
	case recreated:
		d.Verdict = Inconclusive
		d.Reason = "the file was made again while the probe ran"
	case with.Status == Pass && without.Status == Pass:
		d.Verdict = Prunable
	case with.Status == Pass && without.Status.Red():
		d.Verdict = LoadBearing
	case with.Status == without.Status && with.Code == without.Code:
		d.Verdict = Inconclusive
		d.Reason = how(with) + " both ways, so it says nothing about the file"
	default:
		d.Verdict = Changed
		d.Reason = how(with) + " with the file, and " + how(without) + " without"
	}
}
