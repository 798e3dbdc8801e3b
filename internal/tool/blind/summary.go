package blind

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/base/stats"
	"github.com/keepcut/keepcut/internal/spec"
)

// A Summary combines judges. Its keys are a superset of the dsh judge summary's.
type Summary struct {
	Schema      int       `json:"schema"`
	GeneratedAt time.Time `json:"generatedAt"`
	Judges      []string  `json:"judges"`
	Actors      []string  `json:"actors"`
	// Cells is by actor, then by arm.
	Cells     map[string]map[string]Cell `json:"cells"`
	Agreement Agreement                  `json:"agreement"`
	// Rehearsed means that a judge or an agent was scripted.
	Rehearsed bool `json:"rehearsed"`
	// Own counts the rows left out because the judge's own model ran the trial. Unscored counts the rows with no score.
	Own      int `json:"own"`
	Unscored int `json:"unscored"`
	// Unconfirmed counts the scores used although the judge's or the agent's model was not seen to answer.
	Unconfirmed int `json:"unconfirmed"`
	// Ignored lists the scripted judges that were left out because there are live ones.
	Ignored []string `json:"ignored,omitempty"`
}

// A Cell is the mean over trials of each trial's mean over judges, with its 95% interval.
type Cell struct {
	Samples int     `json:"samples"`
	Mean    float64 `json:"mean"`
	Low     float64 `json:"low"`
	High    float64 `json:"high"`
	// Model is the agent's, or "" if unknown.
	Model string `json:"model,omitempty"`
}

// Read returns the judges' files in some folders. Copies of a file count once.
func Read(dirs []string) (files []*File, err error) {
	seen := map[spec.Digest]bool{}
	for _, dir := range dirs {
		entries, err := os.ReadDir(dir)
		if err != nil {
			return nil, fmt.Errorf("%w; give a folder that keepcut judge wrote to", err)
		}
		entries = slices.DeleteFunc(entries, func(e os.DirEntry) bool {
			return !strings.HasPrefix(e.Name(), "judge-") || filepath.Ext(e.Name()) != ".json" || e.Name() == SummaryName+".json"
		})
		if len(entries) == 0 {
			return nil, fmt.Errorf("%s holds no judge-*.json; write one with keepcut judge RUN", input.Display(dir))
		}
		for _, e := range entries {
			path := filepath.Join(dir, e.Name())
			data, err := os.ReadFile(path)
			if err != nil {
				return nil, err
			}
			f, err := decode(path, data)
			if err != nil {
				return nil, err
			}
			if hash := spec.Hash(data); !seen[hash] {
				seen[hash] = true
				files = append(files, f)
			}
		}
	}
	return files, nil
}

// An actor is one model in one run. Labels are for show, and need not be unique.
type actor struct{ label, run, via, model string }

// scored is a trial and its scores, by the judge's name.
type scored struct {
	actor
	row    Row
	scores map[string][]int
}

// Summarise combines judges that used one rubric.
func Summarise(files []*File) (*Summary, error) {
	s := &Summary{Schema: Schema, GeneratedAt: time.Now().UTC(), Judges: []string{}, Actors: []string{}, Cells: map[string]map[string]Cell{}}
	live := slices.ContainsFunc(files, func(f *File) bool { return !f.Rehearsed })
	trials := map[string]*scored{}
	var first *File
	for _, f := range files {
		if f.Rehearsed && live {
			s.Ignored = append(s.Ignored, f.Label)
			continue
		}
		first = cmp.Or(first, f)
		if first.Rubric != f.Rubric {
			return nil, fmt.Errorf(
				"the judges %q and %q used different rubrics, so their scores cannot be combined; keep them in separate folders",
				first.Label,
				f.Label,
			)
		}
		s.add(f, trials)
	}
	if first == nil {
		return nil, errors.New("there are no judges to combine")
	}
	s.combine(trials)
	return s, nil
}

// combine fills in the actors, their cells and the judges' agreement.
func (s *Summary) combine(trials map[string]*scored) {
	samples := map[actor]map[string]*stats.Sample{}
	models := map[actor]string{}
	var votes [][]int
	for _, id := range slices.Sorted(maps.Keys(trials)) {
		t := trials[id]
		// A judge that scored the trial several times counts once: by its mean here, and by its first score in the agreement.
		var mean stats.Sample
		var firstScores []int // one for each judge
		for _, name := range slices.Sorted(maps.Keys(t.scores)) {
			var repeats stats.Sample
			for _, score := range t.scores[name] {
				repeats.Add(float64(score))
			}
			mean.Add(repeats.Mean)
			firstScores = append(firstScores, t.scores[name][0])
		}
		votes = append(votes, firstScores)
		if samples[t.actor] == nil {
			samples[t.actor] = map[string]*stats.Sample{}
			models[t.actor] = cmp.Or(strings.Join(t.row.Agent.Answered, ", "), t.model)
		}
		if samples[t.actor][t.row.Arm] == nil {
			samples[t.actor][t.row.Arm] = &stats.Sample{}
		}
		samples[t.actor][t.row.Arm].Add(mean.Mean)
	}
	s.Agreement = agree(votes)
	for a, arms := range samples {
		name := a.name(slices.Collect(maps.Keys(samples)))
		s.Actors = append(s.Actors, name)
		s.Cells[name] = map[string]Cell{}
		for arm, sample := range arms {
			e := stats.Share(sample.Mean/MaxScore, sample.N)
			s.Cells[name][arm] = Cell{Samples: sample.N, Mean: sample.Mean, Low: e.Low * MaxScore, High: e.High * MaxScore, Model: models[a]}
		}
	}
	slices.Sort(s.Actors)
}

// add puts one judge's scores into trials, and counts the rows that are left out.

func (s *Summary) add(f *File, trials map[string]*scored) {
	label := f.Label
	for n := 2; slices.Contains(s.Judges, label); n++ {
		label = fmt.Sprintf("%s (%d)", f.Label, n)
	}
	s.Judges = append(s.Judges, label)
	// One model under two labels counts as one judge, or it would raise the agreement by agreeing with itself.
	judge := "label " + label
	if names := f.names(); len(names) > 0 {
		judge = names[0]
	}
	repeats := map[string]int{}
	for _, r := range f.Rows {
		id := r.Trial
		who := actor{label: r.Actor, run: r.Run, via: r.Agent.Via, model: r.Agent.Model}
		if id == "" {
			// The dsh judge names no runs, but a sample that appears twice comes from two runs.
			id = fmt.Sprintf("%q %q %q %d", r.Actor, r.Case, r.Arm, r.Sample)
			repeats[id]++
			who.run = fmt.Sprint("run ", repeats[id])
			id += who.run
		}
		unconfirmed := !f.Rehearsed && !f.modelsConfirmed(r)
		switch {
		case f.Owns(r), unconfirmed && r.Actor == f.Label:
			s.Own++
		case r.Score == nil:
			s.Unscored++
		default:
			if unconfirmed {
				s.Unconfirmed++
			}
			s.Rehearsed = s.Rehearsed || f.Rehearsed || r.Rehearsed
			if trials[id] == nil {
				trials[id] = &scored{actor: who, row: r, scores: map[string][]int{}}
			}
			trials[id].scores[judge] = append(trials[id].scores[judge], *r.Score)
		}
	}
}

// name returns the actor's label. If other actors share the label, the model, harness or run that differs follows in brackets.
func (a actor) name(all []actor) string {
	var parts []string
	for _, part := range []func(actor) string{
		func(x actor) string { return x.model }, func(x actor) string { return x.via }, func(x actor) string { return x.run },
	} {
		if part(a) != "" && slices.ContainsFunc(all, func(b actor) bool { return b.label == a.label && part(b) != part(a) }) {
			parts = append(parts, part(a))
		}
	}
	if len(parts) == 0 {
		return a.label
	}
	return a.label + " (" + strings.Join(parts, ", ") + ")"
}
