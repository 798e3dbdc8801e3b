package scan

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/keepcut/keepcut/internal/base/jsonvalues"
	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/harness/registry"
	"github.com/keepcut/keepcut/internal/report/atif"
)

// A Fault is what is wrong at a place in an input.
type Fault struct {
	// Place is such as "line 3" or "stdout line 3".
	Place  string
	Reason error
}

func (f Fault) Error() string { return f.Place + ": " + f.Reason.Error() }

// A pass is one reading of a file, or of the log in a sample.
type pass struct {
	values   *jsonvalues.Reader
	formats  *registry.Detector
	inSample bool
	// trajectory takes each ATIF trajectory.
	trajectory func(*atif.Reading)

	events int
	sample *sampleFile // set if the file turns out to be one
}

// newPass returns a pass that tells log of the calls and results in text.
func newPass(text io.Reader, log harness.Log, inSample bool, trajectory func(*atif.Reading)) *pass {
	return &pass{values: jsonvalues.NewReader(text), formats: registry.NewDetector(log), inSample: inSample, trajectory: trajectory}
}

// recognized reports whether some event was of a known format.
func (p *pass) recognized() bool { return p.formats.Format() != nil }

func (p *pass) run(ctx context.Context) error {
	for ctx.Err() == nil {
		value, err := p.values.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return p.fault(err)
		}
		err = p.take(value)
		if err != nil {
			return p.fault(err)
		}
	}
	return ctx.Err()
}

func (p *pass) fault(reason error) Fault {
	place := fmt.Sprint("line ", p.values.Line())
	if p.inSample {
		place = "stdout " + place
	}
	return Fault{Place: place, Reason: reason}
}

// take reads a value as a trajectory, a sample or an event.
func (p *pass) take(value []byte) error {
	if !p.recognized() { // a CLI's log is not searched for trajectories
		trajectory, err := atif.Read(value)
		if err != nil {
			return err
		}
		if trajectory != nil {
			p.trajectory(trajectory)
			return nil
		}
	}
	if p.events == 0 && !p.inSample && !p.values.InArray() {
		sample, err := readSample(value, p.values)
		if err != nil || sample != nil {
			p.sample = sample
			return err
		}
	}
	p.events++
	return p.event(value)
}

// event gives an event to the format that knows it.
func (p *pass) event(value []byte) error {
	known, err := p.formats.Read(value)
	if known {
		return err
	}
	// CLIs add kinds of event, so any with a type will do.
	var other struct{ Type string }
	if harness.DecodeLog(value, &other) && other.Type != "" {
		return nil
	}
	return notEvent(value, false)
}

// notEvent returns the reason why a value is not an event. spread means that the value ran over several lines.
func notEvent(value []byte, spread bool) error {
	if spread || !json.Valid(value) {
		return jsonvalues.ErrJSON
	}
	return errors.New("an event has no type")
}
