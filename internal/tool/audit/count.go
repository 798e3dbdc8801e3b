package audit

import (
	"context"
	"sync"
	"time"

	"github.com/keepcut/keepcut/internal/base/git"
	"github.com/keepcut/keepcut/internal/harness/conversations"
	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// Counts is the part of an audit that a plan uses. It holds no text from a conversation.
type Counts struct {
	Conversations int
	// From and To are the start of the first conversation and the end of the last.
	From, To time.Time
	// Partial means that the reading was stopped, so the latest conversations are missing.
	Partial bool
	// UnpricedRequests counts the requests whose model has no known price. They are in no sum.
	UnpricedRequests int
	// USDPerMonth holds what each unit costs in 30 days, by its id. It is nil if the conversations cover under a week,
	// or if no request has a price.
	USDPerMonth map[string]float64
	Graders     []Grader
	// LatestModels holds the main model of each harness's latest conversation.
	LatestModels map[string]string
}

// Count is a quick audit: it looks for no findings, and loads the project only if there is a conversation.
// It reads logs, or the user's own if there are none. When ctx ends, Count returns what it has counted.
func Count(ctx context.Context, options project.Options, logs []string) (Counts, error) {
	options.NoCases = true
	options.EveryCLI = true
	c := &counter{options: options, models: map[string]string{}, starts: map[string]time.Time{}}
	which := conversations.Options{Paths: logs, Repository: options.Dir, Env: options.Host}
	_, err := conversations.Read(ctx, which, c.add)
	if err != nil && ctx.Err() == nil {
		return Counts{}, err
	}
	counts := Counts{Partial: err != nil}
	if c.auditor == nil {
		return counts, c.err
	}
	c.fill(&counts)
	return counts, nil
}

// A counter is one call of Count.
type counter struct {
	options project.Options

	once sync.Once
	// auditor is nil until the first conversation, and stays nil if err is set.
	auditor *Auditor
	err     error

	mu sync.Mutex
	// models and starts describe the latest conversation of each harness.
	models map[string]string
	starts map[string]time.Time
}

func (c *counter) load() {
	p, err := project.Load(c.options)
	if err != nil {
		c.err = err
		return
	}
	// The graders need the history of the instructions, which a partial clone would fetch over the network.
	if git.IsPartial(p.Config.Dir) {
		p.Rules = nil
	}
	c.auditor = newAuditor(p, -1)
	if len(p.Rules) > 0 {
		c.auditor.readHistory()
	}
}

func (c *counter) add(t *trace.Trace) {
	c.once.Do(c.load)
	if c.auditor == nil {
		return
	}
	c.auditor.count(t)

	c.mu.Lock()
	defer c.mu.Unlock()
	saved := t.Saved
	if saved.Start.After(c.starts[saved.Harness]) {
		c.starts[saved.Harness] = saved.Start
		c.models[saved.Harness] = mainModel(saved)
	}
}

func (c *counter) fill(counts *Counts) {
	a := c.auditor
	totals := &a.totals
	counts.Conversations = totals.Conversations
	counts.From = totals.From
	counts.To = totals.To
	counts.UnpricedRequests = totals.UnpricedRequests
	counts.LatestModels = c.models
	for i, rule := range a.project.Rules {
		counts.Graders = append(counts.Graders, a.tallies[i].grader(rule))
	}
	if totals.perMonth(totals.SpendUSD) == 0 {
		return
	}
	counts.USDPerMonth = map[string]float64{}
	for i, u := range a.project.Instructions.Units {
		counts.USDPerMonth[u.ID] = totals.perMonth(a.units[i].usd)
	}
}
