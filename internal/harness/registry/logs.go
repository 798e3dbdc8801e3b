package registry

import (
	"sync"

	"github.com/keepcut/keepcut/internal/harness"
)

// A LogFormat is a format of logs, and the name of the CLI that writes it.
type LogFormat struct {
	harness.LogFormat
	Harness string
}

// Logs returns the formats of saved logs, in the order in which to try them.
var Logs = sync.OnceValue(func() []LogFormat {
	var formats []LogFormat
	for _, cli := range CLIs() {
		for _, format := range cli.Logs {
			formats = append(formats, LogFormat{LogFormat: format, Harness: cli.Name})
		}
	}
	return formats
})

// A Detector gives each event of one file to the format that knows it.
type Detector struct {
	readers []harness.LogReader
	last    int // the reader that last knew an event, and so is asked first; -1 if none has
}

// NewDetector returns a Detector whose formats report to log.
func NewDetector(log harness.Log) *Detector {
	detector := &Detector{last: -1}
	for _, format := range Logs() {
		detector.readers = append(detector.readers, format.Open(log))
	}
	return detector
}

// Read is a harness.LogReader for all the formats.
func (d *Detector) Read(event []byte) (bool, error) {
	if d.last >= 0 {
		known, err := d.readers[d.last](event)
		if known {
			return true, err
		}
	}
	for i, reader := range d.readers {
		known, err := reader(event)
		if known {
			d.last = i
			return true, err
		}
	}
	return false, nil
}

// Format returns the format of the last event that was known, or nil.
func (d *Detector) Format() *LogFormat {
	if d.last < 0 {
		return nil
	}
	return &Logs()[d.last]
}
