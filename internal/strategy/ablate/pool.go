package ablate

// A task is a case that guards nothing, and is there for the rule graders to watch. The tasks of one harness and model form a
// pool, which has one certificate for getting them done. A task that shows any sign of trouble is promoted: from then on it is
// screened, certified or set aside by itself, like a case that has guards.

// minTaskTrials is the number of graded trials of the candidate that each task has before a set is certified.
const minTaskTrials = 4

// poolTasks marks and returns the cases that are tasks. With CutUntested the cases are all that speaks for a cut, so none is pooled.
func poolTasks(p Problem, cases []*track) []*track {
	var tasks []*track
	for _, c := range cases {
		usualMargin := len(c.strict) == 0 && c.rho == 1-p.Margin
		if !p.CutUntested && usualMargin && len(c.Names)+len(c.Steers) == 0 {
			tasks = append(tasks, c)
		}
	}
	if len(tasks) < 2 {
		return nil
	}
	for _, c := range tasks {
		c.pooled = true
	}
	return tasks
}

// follow gives a case the watches' candidate. The old candidate's trials are kept as an estimate, unless they looked bad.
func (c *track) follow(candidate set) {
	if c.candidate != candidate && c.onCandidate.Fail > 0 && c.belief().worse > 0.3 {
		c.forgetCandidate()
	}
	c.candidate = candidate
}

// promote takes tasks out of their pool, and screens them.
func (s *Search) promote(tasks ...*track) {
	for _, c := range tasks {
		if !c.pooled {
			continue
		}
		c.pooled = false
		if s.screening {
			s.screen(c)
		}
	}
}

// screenPool takes a closer look at each task whose own graders may tell the two sets apart. It reports whether it did anything.
func (s *Search) screenPool() bool {
	const doubt = 0.5
	acted := false
	for _, c := range s.tracks {
		if c.pooled && c.differs(c.candidate, s.full) && s.screenTask(c, doubt) {
			acted = true
		}
	}
	return acted
}

// screenTask orders a trial of a task, or promotes it, if the belief that the two sets differ on it is above doubt.
// It reports whether it did either.
func (s *Search) screenTask(c *track, doubt float64) bool {
	const sure = 0.97
	if c.all.Pass == c.all.total() {
		return false
	}
	b := c.belief()
	differs := b.worse + b.better
	longInDoubt := differs > doubt && c.onCandidate.total()+c.onFull.total() >= maxScreenTrials
	switch {
	case differs > sure, longInDoubt, s.losesTooMany(c), c.oftenLimited():
		s.promote(c)
	case differs <= doubt:
		return false
	case preferCandidate(c.onCandidate, c.onReference):
		s.share(c, c.candidate)
	default:
		s.share(c, s.full)
	}
	return true
}

// inspectPool is the last step before a set is certified. The pool's average could hide one task that does worse or costs more,
// so each task is looked at by itself. inspectPool reports whether it did anything.
func (s *Search) inspectPool() bool {
	acted := false
	for _, c := range s.tracks {
		if c.pooled && c.differs(c.candidate, s.full) && s.inspectTask(c) {
			acted = true
		}
	}
	return acted
}

// inspectTask orders a trial of a task, or promotes it, unless it is clear of doubt. It reports whether it did either.
func (s *Search) inspectTask(c *track) bool {
	const doubt, maxCostTrials = 0.1, 30
	inDoubt := c.looksCostlier() || c.costs.mayDouble()
	settled := c.costs.excess() > startsSearch || c.costTrials >= maxCostTrials
	switch {
	case c.onCandidate.graded() < minTaskTrials:
		s.share(c, c.candidate)
	case c.lacksPrices():
		s.share(c, s.full)
	case settled && c.looksCostlier():
		s.promote(c)
	case settled || !inDoubt:
		return s.screenTask(c, doubt)
	case c.costs.onCandidate.N < c.costs.onReference.N:
		c.costTrials++
		s.share(c, c.candidate)
	default:
		c.costTrials++
		s.share(c, s.full)
	}
	return true
}
