package probe

import (
	"context"
	"maps"
	"time"
)

// Schema numbers the format of the documents that keepcut probe prints and stores.
const Schema = 1

// A Result is a probe's outcome, compared with its row on the scoreboard.
type Result struct {
	Probe
	Outcome
	// Previous is "" if there was no row.
	Previous Status `json:"previous"`
	Delta    string `json:"delta"`
	// Regressed means that the probe is red (failing) now, and passed the last time that it was not skipped.
	Regressed bool `json:"regression"`
}

// A Score is the result of running some probes.
type Score struct {
	Schema  int       `json:"schema"`
	Started time.Time `json:"started"`
	Board   string    `json:"board"`
	Written bool      `json:"written"`
	Ran     int       `json:"ran"`
	Passed  int       `json:"pass"`
	Red     int       `json:"red"`
	Skipped int       `json:"skipped"`
	// Rate is the share of passes among the probes that ran and were not skipped; nil if there are none.
	Rate *float64 `json:"pass_rate"`
	// Regressions lists the ids of the failing probes that passed before, and PersistentRed lists the other failing probes.
	Regressions   []string `json:"regressions"`
	PersistentRed []string `json:"persistent_red"`
	Probes        []Result `json:"probes"`

	selection Selection
	was       *board
}

// Score runs probes and compares them with the scoreboard. It does not change the scoreboard; Record does.
func (s Suite) Score(ctx context.Context, r Runner, selection Selection, progress func(Result)) (*Score, error) {
	was, err := s.readBoard(nil)
	if err != nil {
		return nil, err
	}
	score := &Score{
		Schema:        Schema,
		Started:       time.Now().UTC().Truncate(time.Second),
		Board:         s.Board(),
		Regressions:   []string{},
		PersistentRed: []string{},
		selection:     selection,
		was:           was,
	}
	err = r.Run(ctx, selection.Probes, func(p Probe, o Outcome) {
		result := compare(p, o, was.rows[rowKey(p.ID)])
		score.add(result)
		progress(result)
	})
	return score, err
}

func compare(p Probe, o Outcome, was row) Result {
	p.Tier, p.Source = shown(p.Tier), shown(p.Source)
	r := Result{Probe: p, Outcome: o, Previous: was.status, Regressed: was.passed && o.Status.Red()}
	switch {
	case was.status == "" && o.Status == Pass:
		r.Delta = "new-pass"
	case was.status == "":
		r.Delta = "new-fail"
	case was.status == o.Status:
		r.Delta = "unchanged"
	default:
		r.Delta = string(was.status) + "->" + string(o.Status)
	}
	return r
}

func (s *Score) add(r Result) {
	s.Ran++
	s.Probes = append(s.Probes, r)
	switch {
	case r.Status == Pass:
		s.Passed++
	case r.Status == Skipped:
		s.Skipped++
	case r.Regressed:
		s.Red++
		s.Regressions = append(s.Regressions, r.ID)
	default:
		s.Red++
		s.PersistentRed = append(s.PersistentRed, r.ID)
	}
	if s.Passed+s.Red > 0 {
		s.Rate = new(float64(s.Passed) / float64(s.Passed+s.Red))
	}
}

// Record writes a score to the scoreboard. It reads the scoreboard again first, since other runs may have changed it.
// Only a run of the whole suite removes the rows of probes that are gone.
func (s Suite) Record(ctx context.Context, score *Score, hide func(string) string) error {
	return s.exclusively(ctx, func() error {
		b, err := s.readBoard(score.was)
		ids := score.selection.all
		whole := !score.selection.filtered
		if whole && err == nil { // a probe may have been added and run meanwhile
			ids, err = s.list()
		}
		if err != nil {
			return err
		}
		for _, r := range score.Probes {
			k := rowKey(r.ID)
			when := score.Started.Format("2006-01-02 15:04")
			now := b.rows[k]
			// A slow run must not overwrite the result of a run that started later.
			changed := now != score.was.rows[k] && now.status != NotRun
			if changed && now.when >= when && b.written.After(r.began) {
				continue
			}
			b.rows[k] = row{
				id:     cell(r.ID),
				tier:   cell(r.Tier),
				when:   when,
				status: r.Status,
				source: cell(hide(r.Source)),
				passed: r.Status == Pass || r.Status == Skipped && now.passed,
			}
		}
		// A probe that has no row yet gets one that says "(not run)".
		present := make(map[string]bool, len(ids))
		for _, id := range ids {
			k := rowKey(id)
			present[k] = true
			if b.rows[k].status == "" {
				p := s.read(id)
				b.rows[k] = row{id: cell(id), tier: cell(p.Tier), when: "—", status: NotRun, source: cell(hide(p.Source))}
			}
		}
		maps.DeleteFunc(b.rows, func(id string, _ row) bool { return whole && !present[id] })
		err = s.writeBoard(b)
		score.Written = err == nil
		return err
	})
}
