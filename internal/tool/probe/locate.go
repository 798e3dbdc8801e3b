package probe

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/keepcut/keepcut/internal/project/config"
)

// Locate returns the suite in dir. If dir is "", it takes the folder from the configuration, or else searches from auditRoot.
// An empty auditRoot means the working directory. timeout is the configured time for each probe, or the default.
func Locate(ctx context.Context, dir, auditRoot string, say func(string)) (suite Suite, timeout time.Duration, err error) {
	start, err := filepath.Abs(cmp.Or(auditRoot, "."))
	if err == nil {
		start, err = filepath.EvalSymlinks(start)
	}
	if err != nil {
		return Suite{}, 0, fmt.Errorf("%w; set AUDIT_ROOT to a project's folder, or unset it", err)
	}
	if err := RecoverAbove(ctx, start, say); err != nil {
		return Suite{}, 0, err
	}
	root, err := config.Root(start)
	if err != nil {
		return Suite{}, 0, err
	}
	cfg := &config.Config{}
	if _, err := os.Stat(filepath.Join(root, config.FileName)); err == nil {
		cfg, err = config.Load(root)
		if err != nil {
			return Suite{}, 0, err
		}
	}
	dir = cmp.Or(dir, cfg.Probes.Dir)
	if dir == "" {
		suite, err = Find(start)
	} else {
		suite, err = suiteInFolder(root, dir)
	}
	return suite, cmp.Or(cfg.Probes.Timeout, DefaultTimeout), err
}

// suiteInFolder returns the suite whose probes are in dir.
func suiteInFolder(projectRoot, dir string) (Suite, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return Suite{}, err
	}
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	// Concurrent runs lock a suite's root, so the root must not depend on whether the suite was named or found.
	named := At(projectRoot, dir)
	if found, err := Find(dir); err == nil && found.Probes == named.Probes {
		return found, nil
	}
	return named, nil
}
