package suite

import (
	"strings"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/guard/banner"
	"github.com/keepcut/keepcut/internal/project/config"
	"github.com/keepcut/keepcut/internal/spec"
)

// bound reads the lower and the upper limit on a measure, such as the number of shell calls. Either limit may be absent.
func bound(measure string, least, most input.Value) *spec.Bound {
	b := &spec.Bound{Measure: measure}
	least.Decode(&b.Min)
	most.Decode(&b.Max)
	least.AtLeast(0)
	most.AtLeast(0)
	if b.Min != nil && b.Max != nil && *b.Max < *b.Min {
		most.Faultf("the upper bound is below the lower one, so nothing could pass; change one")
	}
	return b
}

type firstCommandFile struct {
	graderKeys
	Command string `yaml:"command"`
}

type recoveryFile struct {
	graderKeys
	Matches string `yaml:"matches"`
	Flags   string `yaml:"flags"`
}

type outputFile struct {
	graderKeys
	Equals input.Value `yaml:"equals" holds:"any"`
}

// readShellGrader reads a grader of what happened in the shell.
func readShellGrader(g *spec.Grader, v input.Value) {
	switch v.Key("type").Text() {
	case "measure":
		g.Measure = measureGrader(v)
	case "first_command":
		v.Decode(new(firstCommandFile))
		g.FirstCommand = &spec.FirstCommand{Command: strings.TrimSpace(v.Need("command").Text())}
	case "recovery":
		var f recoveryFile
		v.Decode(&f)
		g.Recovery = &spec.Recovery{Pattern: config.Pattern(v.Need("matches"), v.Key("flags")), Flags: f.Flags}
	default:
		var f outputFile
		v.Decode(&f)
		if !hasKey(v, "equals") {
			v.Need("equals")
		}
		g.Output = &spec.Output{Equals: f.Equals.JSON()}
	}
}

type measureFile struct {
	graderKeys
	Measure string      `yaml:"measure" holds:"measure"`
	ID      string      `yaml:"id"`
	Min     input.Value `yaml:"min" holds:"number"`
	Max     input.Value `yaml:"max" holds:"number"`
}

func measureGrader(v input.Value) *spec.Bound {
	var f measureFile
	v.Decode(&f)
	b := bound(v.Need("measure").OneOf("measure", measures()...), f.Min, f.Max)
	_, hasIDs := spec.Measures{}.Tallies()[b.Measure]
	b.ID = f.ID
	switch {
	case b.Measure == spec.FirstClean && b.Min == nil && b.Max == nil:
		b.Min = new(1.0)
	case b.Max == nil && (b.Min == nil || *b.Min == 0):
		v.Faultf("nothing could fail this grader; give it a max, or a min above 0")
	}
	if f.ID != "" && b.Measure != "" && !hasIDs {
		v.Key("id").Faultf("%s has no ids; take this out", b.Measure)
	} else if f.ID != "" && !banner.ValidID(f.ID) {
		v.Key("id").Faultf("%q cannot be an id, so it would never be counted; write lower-case letters, digits and dashes", f.ID)
	}
	return b
}
