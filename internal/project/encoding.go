package project

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/keepcut/keepcut/internal/base/input"
)

// checkEncodings refuses an instruction file that is saved as UTF-16. Agent CLIs read it as UTF-8, so
// the model gets noise, and every rule in it would look useless. It warns of lines that end in CR alone.
func (p *Project) checkEncodings() error {
	var faults []error
	for _, f := range p.Instructions.Files {
		if !f.Delivered() {
			continue
		}
		name := input.Display(f.Source)
		switch {
		// Decoding UTF-8 removes at most a byte order mark. Any other change means UTF-16.
		case !bytes.HasSuffix(f.Data, input.Decode(f.Data)):
			faults = append(faults, fmt.Errorf("%s: it is saved as UTF-16, which agent CLIs send to the model as noise; save it as UTF-8", name))
		case bytes.Contains(f.Data, []byte("\r")) && !bytes.Contains(f.Data, []byte("\n")):
			p.warnf("%s: its lines end in CR alone, so it reads as one line and one unit; save it with LF or CRLF", name)
		}
	}
	return errors.Join(faults...)
}
