package plan

import "slices"

// Judged reports whether a trial of the plan may ask a judge.
func (p *Plan) Judged() bool { return len(p.Judges()) > 0 }

// Uncounted names the plan's harnesses and judges that report neither a cost nor tokens.
func (p *Plan) Uncounted() []string {
	var names []string
	for _, h := range p.Project.InUse {
		if p.Project.PrintsOnlyText(h.Name) {
			names = append(names, h.Name)
		}
	}
	for _, j := range p.Judges() {
		// A rehearsal plays such a judge inside keepcut.
		if !p.Project.CountsJudge(j) && !p.Stored.Rehearsed && !slices.Contains(names, j.Via) {
			names = append(names, "the judge via "+j.Via)
		}
	}
	return names
}
