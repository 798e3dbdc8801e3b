package opencode

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// A cleaningParser is a parser that also removes the files that the CLI created in the workspace for its own use,
// once the CLI has ended. The files would otherwise be graded as the agent's work.
type cleaningParser struct {
	*parser
	// leftovers lists the paths that the CLI may create and that did not exist before it started.
	leftovers []string
}

// newCleaningParser must be called before the CLI starts. The CLI installs a package in
// .opencode if that folder is there, and no setting stops it.
func newCleaningParser(l harness.Launch) harness.Parser {
	t := cleaningParser{parser: newParser(l)}
	if _, err := os.Stat(filepath.Join(l.Work, ".opencode")); err != nil || l.Work == "" {
		return t
	}
	for _, name := range []string{".gitignore", "node_modules", "package.json", "package-lock.json", "bun.lock"} {
		if _, err := os.Lstat(filepath.Join(l.Work, ".opencode", name)); errors.Is(err, fs.ErrNotExist) {
			t.leftovers = append(t.leftovers, ".opencode/"+name)
		}
	}
	return t
}

func (t cleaningParser) End(exit harness.Exit) trace.Trace {
	tr := t.parser.End(exit)
	root, err := os.OpenRoot(t.work)
	if err != nil {
		return tr
	}
	defer root.Close()
	for _, name := range t.leftovers {
		agentTouched := slices.ContainsFunc(tr.Calls(), func(c *trace.Call) bool {
			return c.Tool != trace.Read && bytes.Contains(c.Input, []byte(name))
		})
		if !agentTouched {
			_ = root.RemoveAll(name) // a file that cannot be removed shows among the trial's changes
		}
	}
	return tr
}
