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
	LoadBearing  Verdict = "LOAD-BEARING" // green with the file, and red without
	Prunable     Verdict = "PRUNABLE"     // green both ways
	Changed      Verdict = "CHANGED"      // it differs in some other way
	Inconclusive Verdict = "INCONCLUSIVE" // the same both ways, and not green
)

// A Dependence is one probe, with a file and without it.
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
// A symbolic link stands for itself.
func (s Suite) Target(name string) (string, error) {
	path, err := filepath.Abs(name)
	if inRoot := filepath.Join(s.Root, name); !filepath.IsAbs(name) && (exists(inRoot) || !exists(path)) {
		path = inRoot
	}
	if dir, linkErr := filepath.EvalSymlinks(filepath.Dir(path)); linkErr == nil {
		path = filepath.Join(dir, filepath.Base(path))
	}
	switch info, statErr := os.Lstat(path); {
	case statErr != nil:
		return "", fmt.Errorf("--ablate: there is no file %s; give a path from %s", input.Display(path), s.Root)
	case !info.Mode().IsRegular() && info.Mode()&os.ModeSymlink == 0:
		return "", fmt.Errorf("--ablate: %s is not a file; name one file", input.Display(path))
	}
	return path, err
}

// Ablate runs probes with a file and then without it. The caller must have entered the suite alone.
func (s Suite) Ablate(ctx context.Context, r Runner, probes []Probe, target string) (*Ablation, error) {
	a := &Ablation{Schema: Schema, Target: target}
	if err := r.Run(ctx, probes, func(p Probe, o Outcome) { a.Probes = append(a.Probes, Dependence{ID: p.ID, With: o}) }); err != nil {
		return nil, err
	}
	without, remade, err := s.without(ctx, r, probes, target)
	for i := 0; i < len(probes) && err == nil; i++ {
		d, own := &a.Probes[i], remade
		// A probe that makes the file again would hide its absence from the others.
		d.Without = without[i]
		if remade && len(probes) > 1 {
			var alone []Outcome
			alone, own, err = s.without(ctx, r, probes[i:i+1], target)
			if err != nil {
				break
			}
			d.Without = alone[0]
		}
		d.decide(own)
	}
	return a, err
}

// without runs probes while a file is away, and reports whether something made it again.
func (s Suite) without(ctx context.Context, r Runner, probes []Probe, target string) (outcomes []Outcome, remade bool, err error) {
	away, err := s.takeAway(target)
	if err != nil {
		return nil, false, err
	}
	// After a signal the file comes back at once, while the probes are still being ended.
	restore := sync.OnceValues(func() (bool, error) { return s.bringBack(away) })
	defer context.AfterFunc(ctx, func() { _, _ = restore() })() // its result is read below
	err = r.Run(ctx, probes, func(_ Probe, o Outcome) { outcomes = append(outcomes, o) })
	remade, restoreErr := restore()
	if restoreErr != nil {
		s.Say(restoreErr.Error())
	}
	return outcomes, remade, errors.Join(err, restoreErr)
}

func (d *Dependence) decide(remade bool) {
	how := func(o Outcome) string {
		if o.Reason == "" {
			return string(o.Status)
		}
		return fmt.Sprintf("%s (%s)", o.Status, o.Reason)
	}
	switch with, without := d.With, d.Without; {
	case remade:
		d.Verdict = Inconclusive
		d.Reason = "the file was made again while the probe ran"
	case with.Status == Pass && without.Status == Pass:
		d.Verdict = Prunable
	case with.Status == Pass && without.Status.Red():
		d.Verdict = LoadBearing
	case with.Status == without.Status && with.Code == without.Code:
		d.Verdict, d.Reason = Inconclusive, how(with)+" both ways, so it says nothing about the file"
	default:
		d.Verdict, d.Reason = Changed, how(with)+" with the file, and "+how(without)+" without"
	}
}
