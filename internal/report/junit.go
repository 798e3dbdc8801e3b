package report

import (
	"encoding/xml"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/store"
	"github.com/keepcut/keepcut/internal/strategy/ablate"
)

type junitRoot struct {
	XMLName xml.Name `xml:"testsuites"`
	Name    xmlText  `xml:"name,attr"`
	junitCounts
	Suites []*junitSuite `xml:"testsuite"`
}

type junitCounts struct {
	Tests    int        `xml:"tests,attr"`
	Failures int        `xml:"failures,attr"`
	Errors   int        `xml:"errors,attr"`
	Time     xmlSeconds `xml:"time,attr"`
}

type junitSuite struct {
	Name xmlText `xml:"name,attr"`
	junitCounts
	Skipped    int             `xml:"skipped,attr"`
	Timestamp  string          `xml:"timestamp,attr"`
	Properties []junitProperty `xml:"properties>property"`
	Cases      []junitCase     `xml:"testcase"`
}

type junitProperty struct {
	Name  string  `xml:"name,attr"`
	Value xmlText `xml:"value,attr"`
}

type junitCase struct {
	Name    xmlText     `xml:"name,attr"`
	Class   xmlText     `xml:"classname,attr"`
	Time    xmlSeconds  `xml:"time,attr,omitempty"`
	Skipped *junitFault `xml:"skipped"`
	Error   *junitFault `xml:"error"`
	Failure *junitFault `xml:"failure"`
	Out     xmlText     `xml:"system-out,omitempty"`
}

type junitFault struct {
	Message xmlText `xml:"message,attr"`
	Type    xmlText `xml:"type,attr,omitempty"`
	Text    xmlText `xml:",chardata"`
}

// xmlText is written with escapes for control characters, and for U+FFFE and U+FFFF, which XML also forbids.
type xmlText string

func (t xmlText) MarshalText() ([]byte, error) {
	text := term.PlainLines(string(t))
	text = strings.ReplaceAll(text, "\ufffe", `\ufffe`)
	text = strings.ReplaceAll(text, "\uffff", `\uffff`)
	return []byte(text), nil
}

// xmlSeconds is written as seconds. It holds milliseconds, so that sums are exact.
type xmlSeconds int64

func (s xmlSeconds) MarshalText() ([]byte, error) {
	return fmt.Appendf(nil, "%.3f", float64(s)/1000), nil
}

// JUnit prints a run's trials as test cases. For an ablation, which makes trials fail on purpose, it prints the verdicts.
// A trial with no result is an error, never a pass or a skip.
func JUnit(w io.Writer, run *store.Run, d *result.Document) error {
	records, err := run.InOrder()
	if err != nil {
		return err
	}
	j := junit{doc: d}
	j.Name = j.marked("keepcut " + d.Run)
	j.state()
	if d.Ablation != nil {
		j.verdicts()
	}
	if d.Certificate != nil {
		j.certificate()
	}
	for _, r := range records {
		if d.Ablation == nil && d.Certificate == nil {
			j.trial(r.Arm+" on "+agentName(r.Harness, r.Model), fmt.Sprintf("%s, run %d", r.Case, r.Repeat), r)
		} else if r.Outcome != spec.Pass && r.Outcome != spec.Fail {
			j.trial("trials without a result", fmt.Sprintf("%s, trial %d", r.Case, r.ID), r)
		}
	}
	data, err := xml.MarshalIndent(j.junitRoot, "", "  ")
	if err == nil {
		_, err = io.WriteString(w, xml.Header+string(data)+"\n")
	}
	return err
}

type junit struct {
	junitRoot
	doc *result.Document
}

func agentName(harness, model string) string { return strings.TrimSpace(harness + " " + model) }

// marked puts a rehearsal's warning in a name, since few JUnit viewers show properties.
func (j *junit) marked(name string) xmlText {
	if j.doc.Rehearsed {
		name += " (rehearsed)"
	}
	return xmlText(name)
}

func (j *junit) add(suite string, c junitCase) {
	c.Class = j.marked(suite)
	i := slices.IndexFunc(j.Suites, func(s *junitSuite) bool { return s.Name == c.Class })
	if i < 0 {
		d := j.doc
		i = len(j.Suites)
		j.Suites = append(j.Suites, &junitSuite{
			Name:      c.Class,
			Timestamp: d.Created.UTC().Format("2006-01-02T15:04:05"),
			Properties: []junitProperty{
				{"run", xmlText(d.Run)},
				{"rehearsed", xmlText(fmt.Sprint(d.Rehearsed))},
				{"complete", xmlText(fmt.Sprint(d.Complete))},
			},
		})
	}
	s := j.Suites[i]
	s.Cases = append(s.Cases, c)
	if c.Skipped != nil {
		s.Skipped++
	}
	for _, counts := range []*junitCounts{&j.junitCounts, &s.junitCounts} {
		counts.Tests++
		counts.Time += c.Time
		if c.Failure != nil {
			counts.Failures++
		} else if c.Error != nil {
			counts.Errors++
		}
	}
}

// certificate adds the verdict on an edit as one test.
func (j *junit) certificate() {
	c := j.doc.Certificate
	test := junitCase{Name: "the edit is certified", Out: xmlText(c.Summary)}
	fault := &junitFault{Type: "undecided", Message: xmlText(c.Summary)}
	switch c.Verdict {
	case ablate.EditWorse:
		fault.Type = "worse"
		test.Failure = fault
	case ablate.EditUndecided:
		test.Error = fault
	case ablate.EditCertified, ablate.EditBetter:
	}
	j.add("keepcut", test)
}

// state adds the tests of the run as a whole, so that trials which never ran cannot leave the report green.
func (j *junit) state() {
	d := j.doc
	c := junitCase{Name: "the run is complete", Out: xmlText(strings.Join(d.Notes, "\n"))}
	if !d.Complete {
		c.Error = &junitFault{Type: "incomplete", Message: xmlText(incompleteness(d))}
	}
	j.add("keepcut", c)
	if g := d.Gate; g != nil {
		c := junitCase{
			Name: "the gate",
			Out:  xmlText(strings.Join(append([]string{g.Summary}, g.Uncovered...), "\nChanged, and guarded by no case: ")),
		}
		switch {
		case g.Failed:
			c.Failure = &junitFault{Type: "gate", Message: xmlText(g.Summary)}
		case g.BrokeOff:
			c.Error = &junitFault{Type: "broke off", Message: xmlText(g.Summary)}
		case g.Blind:
			c.Error = &junitFault{Type: "too few results", Message: xmlText(g.Summary)}
		case !d.Complete:
			c.Error = &junitFault{Type: "incomplete", Message: xmlText(incompleteness(d))}
		}
		j.add("keepcut", c)
	}
}

func (j *junit) trial(suite, name string, r spec.Record) {
	c := junitCase{Name: xmlText(name), Time: xmlSeconds(math.Round(r.Last().Seconds * 1000))}
	if ends := r.RetriedAfter(); ends != nil {
		c.Out = xmlText("retried after: " + strings.Join(ends, ", "))
	}
	why := failureReasons(r)
	message := string(r.Outcome)
	if len(why) > 0 {
		message = why[0]
	}
	fault := &junitFault{Type: xmlText(r.Outcome), Message: xmlText(message), Text: xmlText(strings.Join(why, "\n"))}
	if r.Outcome == spec.Fail {
		c.Failure = fault
	} else if r.Outcome != spec.Pass {
		c.Error = fault
	}
	j.add(suite, c)
}

func (j *junit) verdicts() {
	for _, u := range j.doc.Units {
		says := xmlText(fmt.Sprintf("%s: %s", u.Verdict, u.Reason))
		c := junitCase{Name: xmlText(u.ID), Out: says}
		switch u.Verdict {
		case ablate.Keep, ablate.Cut:
		case ablate.Harmful:
			c.Failure = &junitFault{Type: xmlText(u.Verdict), Message: says}
		case ablate.Ignored, ablate.Untested, ablate.Pinned, ablate.Undelivered:
			c.Skipped = &junitFault{Message: says}
		default:
			c.Error = &junitFault{Type: xmlText(u.Verdict), Message: says}
		}
		j.add("units", c)
	}
	for i, covered := range slices.Concat(j.doc.Covered, j.doc.SetAside) {
		c := junitCase{Name: xmlText(covered.Case + " on " + agentName(covered.Harness, covered.Model))}
		if i >= len(j.doc.Covered) {
			c.Error = &junitFault{Type: "set aside", Message: xmlText("set aside: " + covered.Reason)}
		}
		j.add("cases", c)
	}
}
