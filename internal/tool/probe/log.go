package probe

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/keepcut/keepcut/internal/base/input"
)

// Memory returns the folder of the project's daily logs, to which --log appends. The folder is the argument given if that
// is set, or else paths.memory in harness.yaml, or else .oh/memory.
func (s Suite) Memory(given string) (string, error) {
	if given != "" {
		return s.absolute(given), nil
	}
	doc, err := input.Read(filepath.Join(s.Root, "harness.yaml"))
	if errors.Is(err, fs.ErrNotExist) {
		doc, err = input.Parse("", nil), nil
	}
	if err != nil {
		return "", err
	}
	return s.absolute(cmp.Or(doc.Root.Key("paths").Key("memory").Text(), ".oh/memory")), doc.Faults.Err()
}

// Log appends an entry for the score to the day's log in a memory folder, and returns the log's path.
func (s *Score) Log(memory, observation string) (string, error) {
	oneLine := func(text string) string {
		return strings.ReplaceAll(cell(strings.Join(strings.Fields(text), " ")), `\|`, "|")
	}
	usual := "No probe is red."
	if s.Red > 0 {
		usual = fmt.Sprintf("%d regressed, and %d more red.", len(s.Regressions), len(s.PersistentRed))
	}
	entry := fmt.Sprintf(
		"## eval -- %s UTC\n"+
			"- **Result**: OP\n"+
			"- **Ran**: %d probes (%d PASS / %d REGRESSION / %d SKIPPED)\n"+
			"- **Regressions**: %s\n"+
			"- **Observation**: %s\n",
		s.Started.Format("15:04"),
		s.Ran,
		s.Passed,
		s.Red,
		s.Skipped,
		cmp.Or(oneLine(strings.Join(s.Regressions, ", ")), "none"),
		cmp.Or(oneLine(observation), usual),
	)
	path := filepath.Join(memory, s.Started.Format("2006-01-02"), "log.md")
	if old, _ := os.ReadFile(path); len(old) > 0 { // a log that cannot be read cannot be opened below either
		entry = "\n" + entry
		if old[len(old)-1] != '\n' {
			entry = "\n" + entry
		}
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return path, err
	}
	f, err := os.OpenFile(path, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o644)
	if err != nil {
		return path, err
	}
	_, err = f.WriteString(entry) // one write, so that entries do not mix
	return path, errors.Join(err, f.Close())
}
