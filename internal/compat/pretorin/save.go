// Package pretorin writes a contract suite's result as Pretorin's trajectory evaluations did: results.yaml, matrix.md and traces/.
// keepcut replaces those evaluations. A contract suite is a run in which some case has a contract grader, which checks
// the agent's tool calls.
package pretorin

import (
	"bytes"
	"fmt"

	"go.yaml.in/yaml/v4"

	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/store"
)

// MatrixFile is the one of these files that is meant for people.
const MatrixFile = "matrix.md"

// results is the content of results.yaml.
type results struct {
	Schema    int          `yaml:"schema"`
	Run       string       `yaml:"run"`
	Rehearsed bool         `yaml:"rehearsed"`
	Results   []Trajectory `yaml:"results"`
}

// Save writes the files into the run's folder.
func Save(run *store.Writer, doc *result.Document) error {
	trials, err := trajectories(&run.Run)
	if err != nil {
		return err
	}
	verdicts, err := yaml.Marshal(results{Schema: spec.Schema, Run: run.Plan.Run, Rehearsed: run.Plan.Rehearsed, Results: trials})
	if err != nil {
		return err
	}
	if err := run.SaveText("results.yaml", verdicts); err != nil {
		return err
	}
	if err := run.SaveText(MatrixFile, []byte(matrix(run.Plan, doc.Cells))); err != nil {
		return err
	}
	for _, t := range trials {
		var data bytes.Buffer
		if err := term.JSON(&data, t); err != nil {
			return err
		}
		if err := run.SaveText(fmt.Sprintf("traces/%d.json", t.Trial), data.Bytes()); err != nil {
			return err
		}
	}
	return nil
}
