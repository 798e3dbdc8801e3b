
// An ablation's rule graders: how each fared, and the trials in which it applied.

const ruleGradersByName = new Map(((search ?? edit)?.rules ?? []).map((rule, place) => [rule.name, {...rule, place}]));
const ruleCoverage = doc.rule_graders ?? [];
const RULE_LETTERS = {p: 'pass', f: 'fail', d: 'did_not_apply', s: 'soft'};

// ruleOutcome returns a rule grader's outcome in a trial, or undefined if the trial was not graded.
const ruleOutcome = (name, t) => RULE_LETTERS[(search ?? edit).rule_letters[t.id]?.[ruleGradersByName.get(name)?.place]];
const ruleLink = (name, text = name) => link('rule', {name}, text);
const ruleTrialLink = (t, text) => link('trial', {id: t.id, at: 'rules'}, text);

function ruleBadge(outcome, suffix = '') {
  const [tone, words] = RULE_OUTCOMES[outcome] ?? ['error', 'no result'];
  return h('span.badge.' + tone, words + suffix);
}

// ruleMargins continues the certificate's sentence about cases.
function ruleMargins() {
  const covered = ruleCoverage.filter(c => c.covered), lenient = covered.filter(c => c.lenient);
  const howMany = own => count(new Set(own.map(c => c.grader)).size, 'rule grader');
  return covered.length > 0 && [' It also covers ', link('', {at: 'rule-graders'}, howMany(covered)), '.',
    lenient.length > 0 && ` The margin is ${lenient[0].shown.margin} for ${howMany(lenient)} whose own units stay.`];
}

function ruleCoverageTable(rows) {
  const status = c => c.covered ? [`margin ${c.shown.margin}`, c.lenient && h('span.small', ' as its units stay')]
    : [h('span.badge.undecided', 'not covered'), c.reason && h('span.small', ' ', c.reason)];
  return byAgent(rows, own => table('table', ['Grader', 'Full set', 'Smaller set', 'Status'], own,
    c => [ruleLink(c.grader), tally(c.full, true), tally(c.candidate, true), status(c)]));
}

function ruleCoverageSection() {
  const lead = 'How often each rule was followed, out of the trials where it applied. A grader’s name leads to its trials.';
  return ruleCoverage.length > 0 && section('rule-graders', 'Rule graders', lead, ruleCoverageTable(ruleCoverage));
}

function gradersOfUnit(u) {
  const own = ruleCoverage.filter(c => ruleGradersByName.get(c.grader)?.units.includes(u.place));
  return own.length > 0 && section('rule-graders', 'Its rule graders', 'Followed, out of the trials where they applied.', ruleCoverageTable(own));
}

function ruleEvidence(e) {
  const [has, lacks] = sidesOf(e);
  const side = (heading, t, own) => h('div', h('h4', heading, ': ', tally(t, true), graded(t) > 0 && ' followed'),
    t.did_not_apply > 0 && h('p.small', `It did not apply in ${count(t.did_not_apply, 'trial')}.`), evidenceChips(e, own));
  const pair = evidencePair(e);
  return h('div.card', h('h3', 'The rule grader ', ruleLink(e.grader), e.case && `, in ${e.case}`, agents.length > 1 && ` (${agentName(e)})`),
    h('div.columns', side('With the unit', e.with, has), side('Without it', e.without, lacks)),
    h('p.actions', pair && compareLink(pair, true), ruleLink(e.grader, 'All trials of this grader')));
}

function ruleView(query) {
  const rule = ruleGradersByName.get(query.get('name'));
  if (!rule || !search) return null;
  const order = [...Object.keys(RULE_OUTCOMES), undefined];
  const rank = t => order.indexOf(ruleOutcome(rule.name, t));
  const hadUnits = t => {
    const had = rule.units.filter(place => search.sets[t.arm]?.[place] !== '0').length;
    return had === rule.units.length ? 'with' : had === 0 ? 'without' : 'with some';
  };
  return [
    crumbs(link('', {at: 'rule-graders'}, 'Rule graders')), title(rule.name),
    h('p.lead', rule.applies_when && `It applies in a task in which ${rule.applies_when}. `,
      rule.units.length > 0 && ['It guards ', rule.units.map((place, i) => [i > 0 && ', ', unitLink(units[place])]), '.']),
    ruleCoverageTable(ruleCoverage.filter(c => c.grader === rule.name)),
    section('trials', 'Trials', 'Those that broke the rule come first.',
      table('table.trials', ['Trial', 'The rule', 'Its units', 'Case', 'Stage'], trials.toSorted((a, b) => rank(a) - rank(b)),
        t => [ruleTrialLink(t, `Trial ${t.id}`), ruleBadge(ruleOutcome(rule.name, t)), hadUnits(t), rowName(t), t.step], 50)),
  ];
}
