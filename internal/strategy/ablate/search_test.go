package ablate

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/keepcut/keepcut/internal/spec"
)

// An agent answers an order for case c under the kept units.
type agent func(o spec.Order, c int, kept []bool) spec.Observation

// passes returns a deterministic agent.
func passes(rule func(c int, kept []bool) bool) agent {
	return func(_ spec.Order, c int, kept []bool) spec.Observation {
		if rule(c, kept) {
			return spec.Observation{Outcome: spec.Pass}
		}
		return spec.Observation{Outcome: spec.Fail}
	}
}

func always() agent { return passes(func(int, []bool) bool { return true }) }

// except gives the outcome to the trials that when selects.
func (a agent) except(outcome spec.Outcome, when func(o spec.Order, c int, kept []bool) bool) agent {
	return func(o spec.Order, c int, kept []bool) spec.Observation {
		if when(o, c, kept) {
			return spec.Observation{Outcome: outcome}
		}
		return a(o, c, kept)
	}
}

func (a agent) reaching(paths ...string) agent {
	return func(o spec.Order, c int, kept []bool) spec.Observation {
		seen := a(o, c, kept)
		seen.Reached = paths
		return seen
	}
}

func problem(units int, cases ...Case) Problem {
	p := Problem{Seed: 1, Cases: cases}
	for u := range units {
		p.Units = append(p.Units, Unit{ID: fmt.Sprint("u", u), Path: fmt.Sprint(u, ".md"), Tokens: 10 + u})
	}
	for c := range cases {
		p.Cases[c].Row = spec.Row{Case: fmt.Sprint("c", c), Harness: "h"}
	}
	return p
}

func cutting(p Problem) Problem { p.CutUntested = true; return p }
func focus(p Problem) Problem   { p.Focused = true; return p }
func naming(units ...int) Case  { return Case{Names: units, Steers: units} }

// drive plays a search with up to jobs orders in flight, stopping after limit
// observations, and checks the contract on the way.
func drive(t *testing.T, p Problem, a agent, jobs, limit int) (Conclusion, []spec.Order) {
	t.Helper()
	s := New(p)
	var orders []spec.Order
	repeats := map[spec.Cell]int{}
	for seen := 0; seen < limit; seen++ {
		for len(orders) < seen+jobs {
			o, ok := s.Next()
			if !ok {
				break
			}
			orders = append(orders, o)
			repeats[o.Cell]++
			if o.ID != len(orders) || o.Repeat != repeats[o.Cell] || o.Fresh != (o.Step == Confirm || o.Step == Certify) {
				t.Fatalf("order %d is %+v", len(orders), o)
			}
		}
		if seen == len(orders) {
			if !s.Conclusion().Finished {
				t.Fatalf("stalled after %d trials: %s", seen, s.Status())
			}
			break
		}
		o := orders[seen]
		kept := s.Kept(o.Arm)
		for u, unit := range p.Units {
			if (unit.Pinned || unit.Undelivered != "") && !kept[u] {
				t.Fatalf("arm %s lacks %+v", o.Arm, unit)
			}
		}
		s.Observe(a(o, slices.IndexFunc(p.Cases, func(c Case) bool { return c.Cell(o.Arm) == o.Cell }), kept))
		if s.Status() == "" {
			t.Fatal("no status")
		}
	}
	c := s.Conclusion()
	checkConclusion(t, s, c)
	return c, orders
}

func checkConclusion(t *testing.T, s *Search, c Conclusion) {
	t.Helper()
	if c.Finished != (c.TrialsLeft == 0) || c.Certified && !c.Finished {
		t.Errorf("finished %v, certified %v, with %d trials left", c.Finished, c.Certified, c.TrialsLeft)
	}
	if len(c.Covered)+len(c.SetAside) != len(s.tracks) {
		t.Errorf("%d covered and %d set aside of %d cases", len(c.Covered), len(c.SetAside), len(s.tracks))
	}
	for u, r := range c.Units {
		if r.Reason == "" || r.Verdict == Cut && (!c.Certified || !r.Remove) || r.Remove && r.Verdict != Cut && r.Verdict != Harmful &&
			(r.Verdict != Untested || !c.Certified || !s.problem.CutUntested) {
			t.Errorf("certified %v, yet %+v", c.Certified, r)
		}
		if c.Certified && (s.round.set.has(u) == r.Remove || s.Kept(c.Arm)[u] == r.Remove) {
			t.Errorf("the certified set is not the one to write: %+v", r)
		}
	}
	if !c.Certified {
		return
	}
	for _, track := range s.tracks {
		if track.aside == "" && !track.pooled && track.differs(s.round.set, s.full) && !track.proved(s.certificateAlpha()) {
			t.Errorf("certified without case %s", track.Case.Case)
		}
	}
	for _, w := range s.watches {
		if w.needsCertificate(s.round.set) && !w.proved(s.certificateAlpha()) {
			t.Errorf("certified without rule grader %q", w.Name)
		}
	}
}

// verdicts lists the verdicts, each marked "-" if the unit is removed.
func verdicts(c Conclusion) string {
	var words []string
	for _, r := range c.Units {
		if r.Remove {
			words = append(words, "-"+string(r.Verdict))
		} else {
			words = append(words, string(r.Verdict))
		}
	}
	return strings.Join(words, " ")
}

type scene struct {
	name      string
	problem   Problem
	agent     agent
	want      string
	certified bool
	most      int // trials; 0 is no limit
}

func scenes() []scene {
	needs := func(u int) agent { return passes(func(c int, k []bool) bool { return c > 0 || k[u] }) }
	first := func(_ spec.Order, c int, _ []bool) bool { return c == 0 }
	policy := cutting(problem(3, Case{}))
	policy.Units[0].Pinned = true
	policy.Units[1].Undelivered = "nothing imports it"
	pinned := focus(problem(1, naming(0)))
	pinned.Units[0].Pinned = true
	onDemand := Case{Names: []int{0}, OnDemand: []int{0}}

	return []scene{
		{"needed, named and neither", problem(3, naming(0), naming(1)), needs(0), "keep -cut untested", true, 60},
		{"wrong guard", problem(3, naming(1)), needs(2), "untested -cut keep", true, 0},
		{"steering cannot cut", problem(2, Case{Steers: []int{0, 1}}), always(), "untested untested", false, 8},
		{"cut untested", cutting(problem(2, Case{})), always(), "-untested -untested", true, 20},
		{"pinned and undelivered", policy, always(), "pinned undelivered -untested", true, 0},
		{"all needed", cutting(problem(1, Case{})), needs(0), "keep", false, 20},
		{"no cases", cutting(problem(1)), always(), "untested", false, 0},
		{"no units", problem(0, Case{}), always(), "", false, 0},
		{
			"twins",
			cutting(problem(4, Case{})),
			passes(func(_ int, k []bool) bool { return k[1] || k[3] }),
			"-untested keep -untested -untested",
			true,
			0,
		},
		{
			"pair",
			cutting(problem(4, Case{})),
			passes(func(_ int, k []bool) bool { return k[1] && k[3] }),
			"-untested keep -untested keep",
			true,
			0,
		},
		{
			"shared need",
			cutting(problem(3, Case{}, Case{}, Case{})),
			passes(func(_ int, k []bool) bool { return k[1] }),
			"-untested keep -untested",
			true,
			0,
		},
		{"harmful", problem(3, Case{}), passes(func(_ int, k []bool) bool { return !k[1] }), "untested -harmful untested", true, 0},
		{
			"hidden",
			cutting(problem(4, Case{})),
			passes(func(_ int, k []bool) bool { return k[2] && !k[0] }),
			"-harmful -untested keep -untested",
			true,
			0,
		},
		{
			"keep overrides harmful",
			cutting(problem(2, Case{}, Case{})),
			passes(func(c int, k []bool) bool { return k[0] == (c == 0) }),
			"keep -untested",
			true,
			0,
		},
		{"a kept unit needs an antidote", cutting(problem(3, Case{}, Case{})), passes(func(c int, k []bool) bool {
			return c == 0 && k[0] || c == 1 && (!k[0] || k[2])
		}), "keep -untested keep", true, 0},
		{
			"guard set aside",
			cutting(problem(3, Case{Steers: []int{0}}, naming(0, 1))),
			always().except(spec.Fail, first),
			"undecided -cut -untested",
			true,
			0,
		},
		{"all set aside", cutting(problem(2, Case{})), always().except(spec.Fail, first), "undecided undecided", false, 0},
		{"always soft", problem(2, naming(0)), always().except(spec.Soft, first), "undecided undecided", false, 10},
		{"lost only without a unit", cutting(problem(2, Case{}, Case{})), always().except(spec.Error, func(_ spec.Order, c int, k []bool) bool {
			return c == 0 && !k[0]
		}), "undecided -untested", true, 0},
		{"unread cannot support", problem(2, Case{Names: []int{0}, Unread: []int{0}}, Case{}), always(), "untested untested", false, 0},
		{"unread by all", cutting(problem(2, Case{Unread: []int{0}})), always(), "undelivered -untested", true, 0},
		{
			"only reader set aside",
			cutting(problem(2, Case{}, Case{Unread: []int{0}})),
			always().except(spec.Fail, first),
			"undecided -untested",
			true,
			0,
		},
		{"on demand, reached", problem(2, onDemand), always().reaching("0.md"), "-cut untested", true, 0},
		{"on demand, not reached", problem(2, onDemand), always().reaching("1.md"), "untested untested", false, 10},

		{"focused keep", focus(problem(1, naming(0))), needs(0), "keep", false, 10},
		{"focused keep by one of two", focus(problem(1, naming(0), naming(0))), needs(0), "keep", false, 20},
		{"focused cut", focus(problem(1, naming(0))), always(), "-cut", true, 11},
		{"focused harmful", focus(problem(1, Case{})), passes(func(_ int, k []bool) bool { return !k[0] }), "-harmful", true, 16},
		{"focused steered", focus(problem(1, Case{Steers: []int{0}})), always(), "untested", false, 8},
		{"focused steered and cut", cutting(focus(problem(1, Case{Steers: []int{0}}))), always(), "-untested", true, 11},
		{"focused reached", focus(problem(1, onDemand)), always().reaching("0.md"), "-cut", true, 11},
		{"focused not reached", focus(problem(1, onDemand)), always(), "untested", false, 10},
		{"focused failing", focus(problem(1, naming(0), naming(0))), always().except(spec.Fail, first), "undecided", false, 20},
		{"focused error", focus(problem(1, naming(0))), always().except(spec.Error, first), "undecided", false, 8},
		{"focused pinned", pinned, always(), "pinned", false, 0},
	}
}

const unlimited = 1_000_000

func TestVerdicts(t *testing.T) {
	for _, sc := range scenes() {
		t.Run(sc.name, func(t *testing.T) {
			c, orders := drive(t, sc.problem, sc.agent, 1, unlimited)
			if got := verdicts(c); got != sc.want || c.Certified != sc.certified {
				t.Errorf("got %q, certified %v; want %q, %v", got, c.Certified, sc.want, sc.certified)
			}
			if sc.most > 0 && len(orders) > sc.most {
				t.Errorf("took %d trials, want at most %d", len(orders), sc.most)
			}
			if !sc.certified && !sc.problem.Focused && slices.ContainsFunc(orders, func(o spec.Order) bool { return o.Step == Certify }) {
				t.Error("spent trials on a certificate that could remove nothing")
			}
		})
	}
}

func TestKillsChangeNoVerdict(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, sc := range scenes() {
		_, orders := drive(t, sc.problem, sc.agent, 1, unlimited)
		for range 40 {
			var killed []int
			for range 1 + rng.IntN(5) {
				killed = append(killed, 1+rng.IntN(len(orders)+1))
			}
			a := sc.agent.except(spec.Error, func(o spec.Order, _ int, _ []bool) bool { return slices.Contains(killed, o.ID) })
			if c, _ := drive(t, sc.problem, a, 1, unlimited); verdicts(c) != sc.want {
				t.Errorf("%s, losing %v: got %q, want %q", sc.name, killed, verdicts(c), sc.want)
				break
			}
		}
	}
}

func TestCap(t *testing.T) {
	p := cutting(problem(4, Case{}, Case{}))
	a := passes(func(c int, k []bool) bool { return c == 0 && k[1] || c == 1 && !k[2] })
	_, orders := drive(t, p, a, 1, unlimited)
	for limit := range len(orders) {
		c, _ := drive(t, p, a, 1, limit)
		if c.Finished {
			t.Fatalf("finished after %d of %d trials", limit, len(orders))
		}
		if got, want := verdicts(c), "undecided keep -harmful undecided"; limit == len(orders)-1 && got != want {
			t.Errorf("one trial short: got %q, want %q", got, want)
		}
	}
}

func TestBadSpellDoesNotLoseACase(t *testing.T) {
	p := cutting(problem(6, Case{}, Case{}))
	sound := passes(func(c int, k []bool) bool { return c > 0 || k[3] })
	over := false // the spell lasts until the other case is being certified
	failing := sound.except(spec.Fail, func(o spec.Order, c int, _ []bool) bool {
		over = over || o.Step == Certify
		return c == 0 && !over
	})
	// A case with only errors blocks every cut, so there is no certificate to wait for. This spell outlasts the first look.
	lost := 0
	erring := sound.except(spec.Error, func(_ spec.Order, c int, _ []bool) bool {
		if c == 0 {
			lost++
		}
		return c == 0 && lost <= lostTrialLimit+1
	})
	for spell, a := range map[string]agent{"failures": failing, "errors": erring} {
		if c, _ := drive(t, p, a, 1, unlimited); verdicts(c) != "-untested -untested -untested keep -untested -untested" || len(c.SetAside) > 0 {
			t.Errorf("after a spell of %s: %s, with %v set aside", spell, verdicts(c), c.SetAside)
		}
	}
}

// chaos returns a random problem and an agent with arbitrary rates and losses,
// whose answers depend only on the order.
func chaos(seed uint64) (Problem, agent) {
	rng := rand.New(rand.NewPCG(seed, 3))
	units := 1 + rng.IntN(7)
	focused := rng.IntN(4) == 0
	if focused {
		units = 1
	}
	some := func() []int { return rng.Perm(units)[:rng.IntN(units+1)*rng.IntN(2)] }
	cases := make([]Case, 1+rng.IntN(4))
	for c := range cases {
		cases[c] = Case{Steers: some(), Names: some(), Unread: some(), OnDemand: some(), Idle: rng.IntN(8) == 0}
		if rng.IntN(3) == 0 {
			cases[c].Graders = prohibiting().Graders
		}
	}
	p := problem(units, cases...)
	p.Seed = seed
	p.Focused = focused
	p.CutUntested = rng.IntN(3) > 0
	p.Margin = []float64{0, 0.2, 0.6, 0.95}[rng.IntN(4)]
	p.Units[0].Pinned = rng.IntN(8) == 0
	return p, func(o spec.Order, c int, kept []bool) spec.Observation {
		cell := uint64(c)
		for _, k := range kept[max(units-1-int(seed%3), 0):] {
			cell *= 2
			if k {
				cell++
			}
		}
		truth := rand.New(rand.NewPCG(seed, cell))
		luck := rand.New(rand.NewPCG(seed+uint64(o.ID)<<20, 4))
		rate := []float64{0, 0.3, 0.6, 0.75, 0.9, 1, 1, 1}[truth.IntN(8)]
		loss := []float64{0, 0, 0, 0, 0, 0.1, 0.4, 1}[truth.IntN(8)]
		cost := []float64{0, 1, 1, 1.2, 3}[truth.IntN(5)] * (0.5 + luck.Float64())
		switch {
		case luck.Float64() < loss:
			return spec.Observation{Outcome: spec.Soft}
		case luck.Float64() < rate:
			return spec.Observation{Outcome: spec.Pass, Reached: []string{fmt.Sprint(luck.IntN(units), ".md")}, Dollars: cost}
		}
		never := []spec.Outcome{spec.Pass, spec.Fail, spec.Soft}[luck.IntN(3)]
		return spec.Observation{Outcome: spec.Fail, Dollars: cost, Limited: luck.IntN(4) == 0, Graders: map[string]spec.Outcome{"never": never}}
	}
}

func TestAnyAgentEndsAlikeAtAnyJobs(t *testing.T) { checkEndsAlikeAtAnyJobs(t, 500, chaos) }

// checkEndsAlikeAtAnyJobs requires that the search ends in each seeded world, and that it is the same search with one job and with eight.
func checkEndsAlikeAtAnyJobs(t *testing.T, seeds uint64, world func(seed uint64) (Problem, agent)) {
	for seed := range seeds {
		p, a := world(seed)
		c, orders := drive(t, p, a, 1, 50_000)
		if !c.Finished {
			t.Fatalf("seed %d: no end in sight", seed)
		}
		c8, orders8 := drive(t, p, a, 8, 50_000)
		if !slices.Equal(orders, orders8) || !cmp.Equal(c, c8) {
			t.Fatalf("seed %d: eight jobs gave another search:\n%s", seed, cmp.Diff(c, c8))
		}
		drive(t, p, a, 3, len(orders)/2)
		if t.Failed() {
			t.Fatalf("seed %d", seed)
		}
	}
}
