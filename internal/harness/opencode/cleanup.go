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

// A tidier is a parser that, once the CLI has ended, removes what it put in the
// workspace for itself. That would otherwise be graded as the agent's work.
type tidier struct {
	*parser
	litter []string
}

// newTidier must be called before the CLI starts. The CLI installs a package in
// .opencode if that folder is there, and no setting stops it.
func newTidier(l harness.Launch) harness.Parser {
	t := tidier{parser: newParser(l)}
	if _, err := os.Stat(filepath.Join(l.Work, ".opencode")); err != nil || l.Work == "" {
		return t
	}
	for _, name := range []string{".gitignore", "node_modules", "package.json", "package-lock.json", "bun.lock"} {
		if _, err := os.Lstat(filepath.Join(l.Work, ".opencode", name)); errors.Is(err, fs.ErrNotExist) {
			t.litter = append(t.litter, ".opencode/"+name)
		}
	}
	return t
}

func (t tidier) End(exit harness.Exit) trace.Trace {
	tr := t.parser.End(exit)
	root, err := os.OpenRoot(t.work)
	if err != nil {
		return tr
	}
	defer root.Close()
	for _, name := range t.litter {
		own := slices.ContainsFunc(tr.Calls(), func(c *trace.Call) bool { return c.Tool != trace.Read && bytes.Contains(c.Input, []byte(name)) })
		if !own {
			_ = root.RemoveAll(name) // what stays shows among the changes
		}
	}
	return tr
}
