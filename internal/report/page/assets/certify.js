
// The summary of a certification: the verdict on an edit, what the edit changed, and the checks.

// EDIT_VERDICTS gives each verdict its tone and its headline, in the order in which the checks are listed.
const EDIT_VERDICTS = new Map([
  ['worse', ['fail', 'The edit is worse than']],
  ['undecided', ['undecided', 'The edit is not certified against']],
  ['better', ['pass', 'The edit is better than']],
  ['certified', ['pass', 'The edit is certified against']],
]);

const edits = doc.changes ?? [];
const checkRank = c => [...EDIT_VERDICTS.keys()].indexOf(c.verdict);
const checks = (doc.checks ?? []).map((c, place) => ({...c, place})).sort((a, b) => checkRank(a) - checkRank(b));

const editVerdict = name => EDIT_VERDICTS.get(name) ?? EDIT_VERDICTS.get('undecided');
const editBadge = name => h('span.badge.' + editVerdict(name)[0], name);

function certifySummary() {
  return [
    editAnswer(), editChanges(), editChecks(),
    problems(doc.problems.filter(p => p.outcome !== 'fail'), 'Only the trials without a result are listed here. The checks lead to those that failed.'),
    doc.trials > 0 && costs(), about(),
  ];
}

function editAnswer() {
  const worse = checks.find(c => c.verdict === 'worse');
  const saved = doc.tokens_before - doc.tokens_after;
  const change = saved === 0 ? '' : ` (${number(Math.abs(saved))} ${saved > 0 ? 'fewer' : 'more'})`;
  return h('section', {id: 'answer'}, eyebrow('Certification'), title(`${editVerdict(doc.verdict)[1]} ${doc.against}`),
    h('p.certificate', editBadge(doc.verdict), ' ', doc.summary),
    worse && h('p.actions', checkActions(worse)),
    facts([
      ['Sent with every request', [h('strong', `${number(doc.tokens_before)} → ${count(doc.tokens_after, 'token')}`), change]],
      ['Compared with', [doc.against, ', commit ', h('code', doc.against_commit.slice(0, 12))]],
    ]),
    doc.untested.length > 0 && h('p.banner', h('strong', 'Untested.'), ' Nothing vouches for ',
      link('', {at: 'changed'}, count(doc.untested.length, 'changed unit')), '. ', h('code', 'keepcut brief'), ' has your agent write guards.'),
    notes(),
    h('p.small', 'A verdict holds for these cases, this harness and this model, and rules also carry policy that no case can see.'));
}

function editChanges() {
  const guardLink = (name, matches) => {
    const check = checks.find(matches);
    return check ? link('', {at: 'check-' + check.place}, name) : name;
  };
  const guards = change => [
    ...(change.cases ?? []).map(name => guardLink(name, c => !c.rule && c.case === name)),
    ...(change.graders ?? []).map(name => guardLink(name, c => c.rule && c.grader === name)),
  ];
  const testedBy = change => [
    guards(change).map((guard, i) => [i > 0 && ', ', guard]),
    change.untested && h('div', h('span.badge.undecided', 'untested'), ' ', h('span.small', change.untested)),
    !change.untested && guards(change).length === 0 && h('span.muted', 'needs no trial'),
  ];
  return edits.length > 0 && section('changed', 'What changed', `The units that differ from ${doc.against}. Tokens are estimates. The page does not hold the text of the edit: read that in git.`,
    table('table', ['Unit', 'Change', 'Tokens', 'Guarded by'], edits.toSorted((a, b) => !!b.untested - !!a.untested), change => [
      h('code', change.id), change.shown.facts.join('; '), `${number(change.tokens_before)} → ${number(change.tokens_after)}`, testedBy(change),
    ]));
}

function editChecks() {
  const lead = 'Each check compares the trials before and after the edit. '
    + 'An edit that loses a check’s margin, which is a share of the rate before, is certified at most 1 time in 20.';
  return checks.length > 0 && section('checks', 'Checks', lead, checks.map(checkCard));
}

function checkCard(c) {
  const [before, after] = sidesOf(c);
  const side = (heading, t, own) => h('div', h('h4', heading, ': ', tally(t, true), graded(t) > 0 && (c.rule ? ' followed' : ' passed')),
    t.did_not_apply > 0 && h('p.small', `It did not apply in ${count(t.did_not_apply, 'trial')}.`), evidenceChips(c, own));
  return h('div.card', {id: 'check-' + c.place},
    h('h3', {tabindex: -1}, editBadge(c.verdict), ' ', c.shown.subject, agents.length > 1 && ` on ${agentName(c)}`),
    h('p', c.reason[0].toUpperCase() + c.reason.slice(1), '.', c.verdict === 'certified' && c.shown.loss && ` It loses at most ${c.shown.loss} of its rate.`,
      ` The margin is ${c.shown.margin}.`),
    c.claim && h('p.small', 'The case’s claim: ', c.claim),
    h('div.columns', side('Before the edit', c.with, before), side('After the edit', c.without, after)),
    h('p.actions', checkActions(c)));
}

function checkActions(c) {
  const pair = evidencePair(c);
  const scope = c.case ? rowQuery(c) : agentQuery(c);
  const failing = {...scope, arm: edit.after, grader: c.grader, outcome: c.grader ? null : 'fail'};
  return [
    pair && compareLink(pair, c.rule),
    c.without.fail > 0 && link('trials', failing, c.rule ? 'Trials that broke it after the edit' : 'Trials that failed after the edit'),
    link('trials', scope, c.case ? 'All trials of this case' : 'All trials'),
  ];
}
