package result

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/store"
)

// A Listing is the runs in a folder.
type Listing struct {
	Schema int    `json:"schema"`
	Dir    string `json:"dir"`
	// Runs has the newest first.
	Runs       []Listed     `json:"runs"`
	Unreadable []Unreadable `json:"unreadable"`
}

// Listed is the summary of one run in a Listing. Its fields are those of the run's Document.
type Listed struct {
	Run       string    `json:"run"`
	Dir       string    `json:"dir"`
	Created   time.Time `json:"created"`
	Command   string    `json:"command"`
	Label     string    `json:"label,omitempty"`
	Agents    []Agent   `json:"agents"`
	Trials    int       `json:"trials"`
	Planned   int       `json:"planned,omitempty"`
	Complete  bool      `json:"complete"`
	Rehearsed bool      `json:"rehearsed"`
	Regraded  string    `json:"regraded,omitempty"`
	Spend     *float64  `json:"spend_usd"`
}

// An Unreadable is a run that is damaged, or in a newer format.
type Unreadable struct {
	Run   string `json:"run"`
	Dir   string `json:"dir"`
	Error string `json:"error"`
}

// List reads the runs under root, which need not exist.
func List(root string) (*Listing, error) {
	root, err := filepath.Abs(root)
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(root)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	l := &Listing{Schema: spec.Schema, Dir: root, Runs: []Listed{}, Unreadable: []Unreadable{}}
	runs := make([]Listed, len(entries))
	errs := make([]error, len(entries))
	var readers sync.WaitGroup
	workers := runtime.GOMAXPROCS(0)
	for first := range workers {
		readers.Go(func() {
			for i := first; i < len(entries); i += workers {
				runs[i], errs[i] = listed(filepath.Join(root, entries[i].Name()))
			}
		})
	}
	readers.Wait()
	for i, e := range slices.Backward(entries) {
		dir := filepath.Join(root, e.Name())
		_, planErr := os.Lstat(filepath.Join(dir, "plan.json"))
		mayBeRun := planErr == nil || errors.Is(planErr, fs.ErrPermission)
		switch {
		case errs[i] == nil:
			l.Runs = append(l.Runs, runs[i])
		case mayBeRun || store.IsRun(dir):
			l.Unreadable = append(l.Unreadable, Unreadable{Run: e.Name(), Dir: dir, Error: errs[i].Error()})
		}
	}
	slices.SortStableFunc(l.Runs, func(a, b Listed) int { return cmp.Or(b.Created.Compare(a.Created), cmp.Compare(b.Run, a.Run)) })
	return l, nil
}

func listed(dir string) (Listed, error) {
	run, err := store.Open(dir)
	if err != nil {
		return Listed{}, err
	}
	d, err := Build(run)
	if err != nil {
		return Listed{}, err
	}
	if d.Ablation != nil {
		d.Planned = 0
	}
	return Listed{
		Run:       d.Run,
		Dir:       d.Dir,
		Created:   d.Created,
		Command:   d.Command,
		Label:     d.Label,
		Agents:    d.Agents,
		Trials:    d.Trials,
		Planned:   d.Planned,
		Complete:  d.Complete,
		Rehearsed: d.Rehearsed,
		Regraded:  d.Regraded,
		Spend:     d.Spend,
	}, nil
}
