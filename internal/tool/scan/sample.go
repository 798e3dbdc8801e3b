package scan

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/keepcut/keepcut/internal/base/jsonvalues"
	"github.com/keepcut/keepcut/internal/harness"
)

// A sampleFile holds a log. Those that keepcut writes also say what the log lacks.
type sampleFile struct {
	stdout                      string
	failed, bounded, incomplete bool
}

// readSample takes a file's first value, and returns nil if that is an event.
func readSample(first []byte, rest *jsonvalues.Reader) (*sampleFile, error) {
	var file struct{ Type, Stdout, Outcome, Bounded, Incomplete json.RawMessage }
	isObject := harness.DecodeLog(first, &file)
	if !isObject || file.Type != nil && rest.Spread() {
		return nil, notEvent(first, rest.Spread())
	}
	if file.Type != nil || file.Stdout == nil {
		return nil, nil
	}
	sample := &sampleFile{
		failed:     string(file.Outcome) == `"error"`,
		bounded:    string(file.Bounded) == "true",
		incomplete: string(file.Incomplete) == "true",
	}
	err := json.Unmarshal(file.Stdout, &sample.stdout)
	if err != nil || file.Stdout[0] != '"' {
		return nil, errors.New("a sample's stdout is not a string")
	}
	if !rest.AtEnd() {
		return nil, errors.New("an event has no type; a sample must be alone in its file")
	}
	return sample, nil
}

func (s *Scanner) sample(ctx context.Context, file *sampleFile) error {
	inputs := &s.Counts.Inputs
	inputs.EvalSamples++
	if file.failed {
		inputs.Errors++
	}
	if file.bounded {
		inputs.Bounded++
		return nil
	}
	if file.incomplete {
		inputs.Incomplete++
	}
	return s.log(ctx, strings.NewReader(file.stdout), true)
}
