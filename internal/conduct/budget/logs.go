// Package budget works out what a plan is likely to cost, and which questions fit the money at hand. It uses what is known
// for free: earlier runs, saved conversations and the price table. Nothing in it enters a verdict.
package budget

import (
	"context"
	"fmt"
	"time"

	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/tool/audit"
)

// patience is how long a plan reads conversations that the user did not name.
const patience = 2 * time.Second

// Logs holds what saved conversations tell a plan. The zero value means that there are none.
type Logs struct {
	audit.Counts
	// Failure says why the conversations were left out, or is "".
	Failure string
}

// ReadLogs counts the conversations at paths. With no paths it counts the user's own in the project, for a short time and
// with no error.
func ReadLogs(ctx context.Context, p *project.Project, paths []string) (Logs, error) {
	if len(paths) == 0 {
		return readOwnLogs(ctx, p), ctx.Err()
	}
	counts, err := audit.Count(ctx, p.Options, paths)
	if err != nil {
		return Logs{}, fmt.Errorf("--logs: %w", err)
	}
	if counts.Conversations == 0 {
		return Logs{Failure: "--logs holds no conversation"}, ctx.Err()
	}
	return Logs{Counts: counts}, ctx.Err()
}

func readOwnLogs(ctx context.Context, p *project.Project) Logs {
	const tooSlow = "they could not be read in time; name them with --logs to wait"
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	options := p.Options
	done := make(chan Logs, 1)
	go func() {
		counts, err := audit.Count(limited, options, nil)
		switch {
		case err != nil:
			done <- Logs{Failure: err.Error()}
		case counts.Partial && counts.Conversations == 0:
			done <- Logs{Failure: tooSlow}
		default:
			done <- Logs{Counts: counts}
		}
	}()
	select {
	case logs := <-done:
		return logs
	case <-time.After(2 * patience): // Count cannot interrupt git, or the walk of a slow disk
		return Logs{Failure: tooSlow}
	}
}

// Describe says what was read, for a plan. It returns "" if there are no conversations.
func (l Logs) Describe() string {
	if l.Failure != "" {
		return "left out: " + l.Failure
	}
	if l.Conversations == 0 {
		return ""
	}
	text := term.Count(l.Conversations, "saved conversation")
	if !l.From.IsZero() {
		text += fmt.Sprintf(", %s to %s", l.From.Format("2 Jan"), l.To.Format("2 Jan 2006"))
	}
	if l.Partial {
		text += "; later ones were left out to save time, and --logs reads all that it names"
	}
	if l.UnpricedRequests > 0 {
		text += fmt.Sprintf("; no dollars for %s to a model with no list price", term.Count(l.UnpricedRequests, "request"))
	} else if l.USDPerMonth == nil {
		text += "; dollars a month need a week of them"
	}
	return text
}
