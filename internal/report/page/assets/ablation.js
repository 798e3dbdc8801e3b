
// An ablation's summary, and the evidence for one unit.

const VERDICTS = new Map([
  ['keep', 'A case passes less often without it.'],
  ['harmful', 'A case passes more often without it.'],
  ['cut', 'The smaller set passed its final test without it, and a case names it.'],
  ['ignored', 'It is followed under one time in five, and no effect was shown.'],
  ['undecided', 'The trials did not settle it.'],
  ['untested', 'No effect was seen, but no case claims to test it.'],
  ['pinned', 'It states policy, so every set has it.'],
  ['undelivered', 'It never reaches the model.'],
]);

// withTrials completes some evidence with the ids of its trials. An older run may not show which trials those were.
const withTrials = (e, behind) => ({...e, with_trials: behind?.with, without_trials: behind?.without});

const passages = new Map((search?.passages ?? []).map(p => [p.id, p]));
const units = (doc.units ?? []).map((u, place) => ({
  ...u, place, evidence: (u.evidence ?? []).map((e, i) => withTrials(e, search.behind[place][i])),
  passage: passages.get(u.id), path: passages.get(u.id)?.path ?? u.id.split('#')[0],
  tone: VERDICTS.has(u.verdict) ? u.verdict : 'undecided',
}));
const coverage = [...doc.covered ?? [], ...(doc.set_aside ?? []).map(c => ({...c, aside: true}))];

const graded = tally => tally.pass + tally.fail;
const rank = u => [...VERDICTS.keys()].indexOf(u.tone);
const shortName = u => u.id.slice(u.path.length + 1) || u.path.split('/').slice(-2).join('/');
const unitLink = (u, text = u.id) => link('unit', {id: u.id}, text);
const isClaim = u => u.verdict === 'keep' || u.verdict === 'harmful';
const ratesInReason = u => u.evidence[0].rule && (isClaim(u) || u.verdict === 'ignored');

// unitsOfSet returns the units that a set has, and those that it lacks. Both are empty if the run does not say.
const unitsOfSet = arm => ['1', '0'].map(digit => units.filter(u => search?.sets[arm]?.[u.place] === digit));

// setName names a set of the search by what it holds or lacks, whichever is shorter to say.
function setName(arm) {
  if (arm === 'full') return 'full set';
  const [has, lacks] = unitsOfSet(arm);
  const names = own => own.map(shortName).join(', ');
  const role = arm === search.candidate ? 'smaller set' : arm;
  if (lacks.length === 0) return role;
  if (lacks.length <= 2) return `${role}, without ${names(lacks)}`;
  if (has.length === 0) return `${role}, with none of the ${number(units.length)} units`;
  if (has.length <= 2) return `${role}, with only ${names(has)}`;
  return `${role}, with ${number(has.length)} of ${count(units.length, 'unit')}`;
}

// setContents lists the units that a set has and lacks. It returns nothing for the full set.
function setContents(arm) {
  const [has, lacks] = unitsOfSet(arm);
  const named = (heading, own) => own.length > 0 && [h('p.small', heading), h('ul.chips', own.map(u => h('li', unitLink(u))))];
  return lacks.length > 0 && h('details.set', h('summary', `Ran without ${count(lacks.length, 'unit')} of ${number(units.length)}`),
    named('Without', lacks), named('With', has));
}

function verdict(u) {
  const usual = u.remove === (u.verdict === 'cut' || u.verdict === 'harmful');
  return h('span.badge.' + u.tone, u.verdict, !usual && (u.remove ? ', goes' : ', stays'));
}

// tally shows passes out of the trials with a result. A rule grader's counts come with their rate.
function tally(t, isRule) {
  if (graded(t) + t.lost === 0) return h('span.unknown', t.did_not_apply > 0 ? 'did not apply' : 'not run');
  return [h('strong', `${t.pass}/${graded(t)}`), isRule && graded(t) > 0 && ` (${figures.rates[`${t.pass}/${graded(t)}`]})`, t.lost > 0 && [' ', badge('soft', `${t.lost} soft or error`)]];
}

function counts(e) {
  const sides = [[e.with, ' with it'], [e.without, ' without it']].filter(([t]) => graded(t) + t.lost > 0);
  return sides.length > 0 && [e.rule ? 'Followed ' : 'Passed ', sides.map(([t, words], i) => [i > 0 && ', ', tally(t, e.rule), words]), '.'];
}

function ablationSummary() {
  return [
    answer(),
    section('files', 'The instructions', passages.size ? 'As they were when the run started. Each label leads to the unit’s evidence.' : 'This run did not store their text. Each label leads to the unit’s evidence.',
      list('div', [...Map.groupBy(units, u => u.path)], file, 20)),
    effects(), cases(), ruleCoverageSection(), patchSection(),
    problems(doc.problems.filter(p => p.outcome !== 'fail'), 'A search fails trials on purpose, so these are only the ones without a result.'),
    about(),
  ];
}

function answer() {
  const sorted = units.toSorted((a, b) => rank(a) - rank(b) || b.tokens - a.tokens);
  const goes = sorted.filter(u => u.remove), stays = sorted.filter(u => !u.remove);
  let headline = doc.complete ? 'Nothing is cut' : 'Nothing is cut so far';
  if (doc.focused && units.length === 1) {
    const [u] = units;
    headline = u.remove ? `${u.id} can go, saving about ${count(u.tokens, 'token')}` : `${u.id} stays`;
  } else if (goes.length > 0) {
    headline = `About ${number(doc.saved_tokens)} of ${count(doc.tokens, 'token')} can go (${figures.saved_share})`;
  }
  const sentTokens = u => u.verdict === 'undelivered' ? 0 : u.tokens; // as in the headline's total
  const column = (heading, own) => h('div.card',
    h('h2', heading, h('span.muted', `${count(own.length, 'unit')}, ${count(sum(own, sentTokens), 'token')}`)),
    own.length === 0 ? h('p.muted', 'Nothing.') : list('ul.rows', own, u => h('li',
      h('div.row.unit-row', verdict(u), unitLink(u), h('span.end.muted', count(u.tokens, 'token'))),
      h('p.small', u.reason, u.evidence.length === 1 && !ratesInReason(u) && [' ', counts(u.evidence[0])])), 5));
  return h('section', {id: 'answer'}, eyebrow('Ablation'), title(headline), certificate(goes),
    !doc.focused && tokenBar(sorted), notes(),
    !doc.focused || units.length > 1 ? h('div.columns', column('What goes', goes), column('What stays, and why', stays))
      : column(goes.length ? 'What goes' : 'What stays, and why', units),
    h('p.small', h('strong', 'Cut'), ' means that the set does without a unit, not that the unit has no effect. A verdict holds for these cases, this harness and this model, and rules also carry policy that no case can see.',
      doc.focused && goes.length > 0 && ' Only the cases below were run. Apply one cut before you test the next: two units can each cover for the other.'));
}

function certificate(goes) {
  const aside = doc.set_aside.length;
  const [tone, label, words] = standing(goes);
  return h('p.certificate', tone === 'pass' ? badge(tone, label) : h('span.badge.' + tone, label), ' ', words,
    aside > 0 && [' ', h('strong', link('', {at: 'cases'}, `${count(aside, 'case')} set aside`), ` ${aside === 1 ? 'is' : 'are'} not covered.`)]);
}

// standing returns the tone, the label and the sentences that say what an ablation has settled. Amber is for what is still open.
function standing(goes) {
  if (doc.certified) return ['pass', 'Certified', [certifiedWords(), ruleMargins()]];
  if (goes.length > 0) {
    return ['undecided', 'Not certified', 'Only harmful units go: a case did better without each. The set that remains has not passed a test as a whole.'];
  }
  if (!doc.complete || units.some(u => u.verdict === 'undecided' || u.verdict === 'cut')) {
    return ['undecided', 'Not certified', `No smaller set was shown to keep over ${figures.retained} of every case’s pass rate.`];
  }
  const kept = units.filter(u => u.verdict === 'keep').length;
  if (kept === 0) return ['untested', 'Nothing to cut', 'No unit goes, for the reasons below.'];
  const subject = units.length === 1 ? 'The unit was' : `${count(kept, 'unit')} of ${number(units.length)} ${kept === 1 ? 'was' : 'were'}`;
  return ['pass', 'Proved', `${subject} shown to be needed, on fresh trials. The chance that any unit with no effect is called keep in a run is at most 5%.`];
}

function certifiedWords() {
  const tasks = doc.covered.filter(c => c.pooled).length, alone = doc.covered.length - tasks;
  const tested = [
    (alone > 0 || tasks === 0) && (alone === 1 ? 'the one covered case' : `each of the ${alone} covered cases`),
    tasks > 0 && `the average of ${count(tasks, 'task')}`,
  ].filter(Boolean).join(', like ') + (alone > 0 && tasks > 0 ? ',' : '');
  return `The smaller set was tested whole, on fresh trials, and ${tested} was shown to keep over ${figures.retained} of its pass rate. `
    + `A set that loses ${figures.margin} or more on any of them gets this far at most 1 time in 20. A smaller loss is not ruled out.`;
}

function tokenBar(sorted) {
  const groups = [...Map.groupBy(sorted.filter(u => u.verdict !== 'undelivered' && u.tokens > 0).toSorted((a, b) => b.remove - a.remove), u => u.verdict + u.remove).values()];
  return h('div.tokens',
    h('div.bar', {'aria-hidden': 'true'}, groups.map(own => h(`span.${own[0].tone}${own[0].remove ? '.goes' : ''}`, {style: {flexGrow: sum(own, u => u.tokens)}}))),
    h('p.legend', groups.map(own => h('span', verdict(own[0]), ' ', number(sum(own, u => u.tokens)))),
      data.load_differs && doc.saved_tokens > 0 && h('span.end', 'Sent with every request: ', h('strong', `${number(doc.load_tokens)} → ${count(doc.load_tokens_after, 'token')}`))));
}

function unitText(u, lines) {
  if (u.passage?.borrowed) return h('p.muted', 'An imported file, whose text is not stored. Removing the unit removes only the import.');
  return u.passage ? source(u.passage.text, lines) : h('p', h('code', u.id), h('br'), h('span.small', u.reason));
}

function file([path, own]) {
  const rest = text => text?.trim() && h('div.passage.untested', h('div.gutter.small', 'not asked about'), h('div.text.muted', source(text, 5)));
  const saved = sum(own.filter(u => u.remove), u => u.tokens);
  const asked = sum(own, u => u.tokens);
  // A focused run asks about a part of a file, and an older one may not have stored the size of the whole.
  const total = doc.focused ? search.file_tokens?.[path] : asked;
  const size = total == null ? `${count(asked, 'token')} asked about` : count(Math.max(total, asked), 'token');
  return h('div.file', h('h3', h('code', path), h('span.muted', size, saved > 0 && `, of which ${number(saved)} go`)),
    own.map(u => [rest(u.passage?.before), h(`div.passage.${u.tone}${u.remove ? '.goes' : ''}`,
      h('a.gutter', {href: to('unit', {id: u.id})}, verdict(u), h('span.small', count(u.tokens, 'token')), h('span.hidden', ` evidence for ${u.id}`)),
      h('div.text', unitText(u, units.length > 12 ? 5 : 16))), rest(u.passage?.after)]));
}

function cases() {
  const cell = (c, arm, t) => arm && graded(t) + t.lost > 0 ? link('trials', {...rowQuery(c), arm}, tally(t)) : tally(t);
  return coverage.length > 0 && section('cases', 'Cases', 'Passes out of the trials with a result. The smaller set’s count is of its last test alone; a link lists every trial of that set.',
    byAgent(coverage, own => table('table', ['Case', 'Full set', 'Smaller set', 'Status'], own.toSorted((a, b) => !!b.aside - !!a.aside), c => [
      link('trials', rowQuery(c), c.case), cell(c, 'full', c.full), cell(c, doc.certified && !c.aside && search.candidate, c.candidate),
      [c.aside ? h('span.badge.undecided', 'set aside') : 'covered', c.reason && h('span.small', ' ', c.reason)],
    ])));
}

function unitView(query) {
  const u = units.find(u => u.id === query.get('id'));
  if (!u) return null;
  const design = u.evidence.some(e => e.rule) ? 'A coin decided whether each of these trials had the unit' : 'These trials ran in pairs that differ only in this unit';
  const test = isClaim(u)
    ? `${design}, and none was used to single it out. The chance that any unit with no effect is called keep or harmful in a run is at most 5%.`
    : u.verdict === 'ignored' ? 'The rule was seldom followed although the unit was sent. Reword it, or make it a hook.'
    : !u.remove && u.evidence.every(e => e.rule) ? 'These trials prove nothing about the unit.'
    : doc.focused ? 'These trials differ only in this unit.' : 'These are the trials of the smaller set’s final test. That set lacks this unit, and every other that goes.';
  return [
    crumbs(link('', {at: 'files'}, 'Instructions')), title(u.id),
    h('p.certificate', verdict(u), ' ', u.reason, ` It takes about ${count(u.tokens, 'token')}, and ${u.remove ? 'goes' : 'stays'}.`),
    u.passage && h('div.file', h(`div.passage.alone.${u.tone}`, h('div.text', unitText(u, 24)))),
    section('evidence', 'Evidence', u.evidence.length > 0 ? test : [VERDICTS.get(u.tone), ' No trials stand behind this verdict, and the unit’s effect is unknown.'],
      u.evidence.map(e => e.rule ? ruleEvidence(e) : evidence(e)),
      u.evidence.length > 0 ? h('p.small', NO_INTERVAL) : h('p', link('trials', {}, 'All trials of the search'))),
    gradersOfUnit(u),
  ];
}

function evidence(e) {
  const side = (heading, t, own) => h('div', h('h4', heading, ': ', tally(t), graded(t) > 0 && ' passed'),
    graded(t) + t.lost === 0 && h('p.small', 'None was needed while the case kept passing without it.'), evidenceChips(e, own));
  const [has, lacks] = sidesOf(e);
  const pair = evidencePair(e);
  const claim = caseOf(e)?.claim;
  return h('div.card', h('h3', rowName(e)), e.grader && h('p.small', 'These counts are of its grader ', h('code', e.grader), '.'), claim && h('p.small', 'The case’s claim: ', claim),
    h('div.columns', side('With the unit', e.with, has), side('Without it', e.without, lacks)),
    !e.with_trials && h('p.small', 'The stored run does not show which of the case’s trials these were.'),
    h('p.actions', pair && compareLink(pair), link('trials', rowQuery(e), 'All trials of this case')));
}

// evidenceChips links to the trials of one side of some evidence, each with its outcome as the evidence counts it.
function evidenceChips(e, own) {
  const chip = t => {
    const outcome = outcomeIn(e, t);
    if (e.rule) return ruleTrialLink(t, ruleBadge(outcome, `: trial ${t.id}`));
    return link('trial', {id: t.id}, badge(outcome, `${outcome}: trial ${t.id}`));
  };
  return h('ul.chips', own.filter(t => outcomeIn(e, t) !== 'did_not_apply').map(t => h('li', chip(t))));
}
