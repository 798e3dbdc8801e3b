package starter

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/plainjson"
	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/project/config"
)

// Detect returns the CLI that suits the project in dir best. In order, it prefers a CLI
// that finds instructions there, a CLI that is installed, a CLI that finds its own
// files and not its fallbacks, and the CLI that is earlier in clis.
func Detect(dir string, clis []*harness.Harness) *harness.Harness {
	exists := func(path string) bool {
		_, err := os.Stat(filepath.Join(dir, path))
		return path != "" && err == nil
	}
	score := func(h *harness.Harness) (n int) {
		if slices.ContainsFunc(h.Loading.Roots, exists) || exists(h.Loading.Rules) {
			n = 5
		} else if slices.ContainsFunc(h.Loading.Fallbacks, exists) {
			n = 4
		}
		if _, err := exec.LookPath(h.Program); err == nil {
			n += 2
		}
		return n
	}
	return slices.MaxFunc(clis, func(a, b *harness.Harness) int { return score(a) - score(b) })
}

// Config returns a keepcut.yaml that uses some harnesses, and mentions the other CLIs.
func Config(inUse, clis []*harness.Harness) string {
	var names, others []string
	for _, h := range inUse {
		names = append(names, h.Name)
	}
	for _, h := range clis {
		if !slices.Contains(names, h.Name) {
			others = append(others, h.Name)
		}
	}
	line := plainjson.String(names[0])
	if len(names) > 1 {
		for i, name := range names {
			names[i] = plainjson.String(name)
		}
		line = "[" + strings.Join(names, ", ") + "]"
	}
	if len(others) > 0 {
		line += "   # or " + strings.Join(others, ", ") + ", or a list"
	}
	return fmt.Sprintf(`# keepcut's settings. Every key is optional.
harness: %s
cases: evals
budget_usd: %d   # a run stops once it has spent this much

# model: NAME                # default: the CLI's own
# instructions:
#   split: section           # the size of a unit: file, section, block, paragraph or item
#   pin: ["FILE#section"]    # policy, which is never cut
# prepare: npm ci            # run once, for cases with workspace: repo
# project_hooks: true        # run this repository's own hooks in trials
`, line, config.DefaultBudget)
}

// Create writes a file and the folders above it, unless anything is at its path,
// even a broken link. It reports whether it wrote.
func Create(path, content string) (bool, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return false, err
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	_, err = f.WriteString(content)
	err = errors.Join(err, f.Close())
	if err != nil {
		return false, errors.Join(err, os.Remove(path)) // or the next init would keep half a file
	}
	return true, nil
}
