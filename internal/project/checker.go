package project

import (
	"errors"
	"fmt"
	"os/exec"

	"github.com/keepcut/keepcut/internal/base/process"
	"github.com/keepcut/keepcut/internal/harness"
)

// findChecker hashes the files of the guard's checker, so that trials under different checkers are never taken for the same.
func (p *Project) findChecker() error {
	g := p.Config.Shell.Guard
	if g == nil || len(g.Checker) == 0 {
		return nil
	}
	args := process.Resolve(p.Config.Dir, g.Checker)
	path, err := exec.LookPath(args[0])
	if err == nil {
		g.CheckerHash, err = harness.Fingerprint(path, "", g.Checker, args)
	}
	if err != nil {
		return fmt.Errorf(
			"keepcut.yaml: the guard's checker %s cannot be run (%w); correct its path, or run chmod +x on it",
			g.Checker[0],
			errors.Unwrap(err),
		)
	}
	return nil
}
