package config

import (
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/spec"
)

// RemovedFileName is the file in which prune lists the selectors whose units it has removed, one a line.
const RemovedFileName = spec.RemovedFile

// RemovedHeader is the comment at the top of a new RemovedFileName.
const RemovedHeader = `# keepcut prune removed the units that these selectors named. Commit this file.
# Their cases go on as regression tests. If you bring a unit back, delete its line.
`

// readRemoved reads the list of removed selectors, and marks the configuration's selectors that are on it. Pins are never marked.
func (c *Config) readRemoved() error {
	data, err := input.ReadBytes(c.Path(RemovedFileName))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	c.Files = append(c.Files, c.Path(RemovedFileName))
	for line := range strings.Lines(string(input.Clean(data))) {
		if text := strings.TrimSpace(line); text != "" && !strings.HasPrefix(text, "#") {
			c.removed = append(c.removed, text)
		}
	}
	c.MarkRemoved(c.Include)
	for _, arm := range c.Arms {
		c.MarkRemoved(arm.Keep)
		c.MarkRemoved(arm.Drop)
	}
	return nil
}

// Pruned reports whether the project lists any removed selector.
func (c *Config) Pruned() bool { return len(c.removed) > 0 }

// MarkRemoved sets Removed on the selectors whose units prune has removed.
func (c *Config) MarkRemoved(selectors []spec.Selector) {
	for i, sel := range selectors {
		selectors[i].Removed = slices.Contains(c.removed, strings.TrimSpace(sel.Text))
	}
}
