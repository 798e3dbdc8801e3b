package brief

import (
	"fmt"
	"strings"

	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/project/edit"
)

// untestedChanges returns a row for each change since HEAD that no guard tests. Removed text is in no unit of today,
// so the list of units cannot show it. The result is "" if there is no such change, or no commit.
func untestedChanges(p *project.Project) string {
	const shown = 10
	committed := p.Committed()
	if committed == nil || p.Shared != nil {
		return ""
	}
	var rows []string
	for _, change := range edit.Describe(committed, p).Changes {
		// Added text is listed among the units, so a file that has never been committed needs no row.
		if change.Untested != "" && change.TokensBefore > 0 && len(rows) < shown {
			rows = append(rows, term.Plain(fmt.Sprintf("%s  %s: %s", change.ID, change.Kind, change.Untested))+"\n")
		}
	}
	return strings.Join(rows, "")
}
