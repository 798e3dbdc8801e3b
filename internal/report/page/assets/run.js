
// The summary of a run.

const TONES = new Map([['better', 'pass'], ['worse', 'fail'], ['fewer refusals', 'pass'], ['more refusals', 'fail']]);
const toneOf = c => TONES.get(c.reading) ?? 'untested';

// An interval is rough if it seems to contradict its reading. Its text then ends in the footnote's mark.
const rough = c => c?.shown.difference.rough;
const pointsOf = c => typeset(c.shown.difference.points);
const intervalOf = c => typeset(c.shown.difference.interval);
const estimate = c => [h('strong', pointsOf(c)), ' ', h('span.small', intervalOf(c))];
const pText = c => c.shown.difference.p && 'p ' + c.shown.difference.p.replace(/^<?/, sign => (sign || '=') + ' ');
const footnote = shown => shown.some(rough) && h('p.small.footnote',
  '* This interval is approximate, and is for its comparison alone. Whether there is a difference is decided by an exact test, corrected for the number of comparisons: go by the reading.');

function runSummary() {
  const [cases, arms] = ['case', 'arm'].map(key => new Set(doc.cells.map(c => c[key])).size);
  return [
    h('section', {id: 'answer'}, eyebrow('Run'), doc.gate ? gate(doc.gate) : title(`${count(cases, 'case')} in ${count(arms, 'arm')}`),
      doc.overall.length > 0 && h('ul.headlines', doc.overall.map(headline)), footnote(doc.overall), notes()),
    triggers(),
    section('passes', 'Passes', 'Out of the trials with a result, with 95% intervals. Soft and error trials count as neither a pass nor a fail. Each cell leads to its trials.', byAgent(doc.cells, matrix)),
    differences(), ruleGraders(), doc.gate && changed(doc.gate), refusals(), costs(), problems(doc.problems), about(),
  ];
}

function gate(g) {
  const against = g.against ?? doc.cells[0].arm, regressed = g.regressions.filter(c => c.case);
  const [outcome, state, answer] = g.regressions.length > 0 ? ['fail', 'failed', 'A regression']
    : g.blind || !doc.complete ? ['soft', 'undecided', 'No answer on a regression'] : ['pass', 'passed', 'No regression was shown'];
  return [
    title(`${answer} against ${against}`),
    h('p.certificate', g.fail_on && [badge(outcome, 'Gate ' + state), ' '], typeset(g.summary)),
    regressed.length > 0 && h('div.actions', regressed.slice(0, 5).map(c => h('a.button', {href: to('trials', rowQuery(c))}, `Trials of ${rowName(c)}`))),
    g.unguarded.length > 0 && h('p.banner', h('strong', 'Unguarded.'), g.changed.length === 1 ? ' No case guards the changed unit,'
      : ` No case guards ${number(g.unguarded.length)} of the ${count(g.changed.length, 'changed unit')},`, ' so this run may miss what the change does.'),
  ];
}

function changed(g) {
  const unguarded = new Set(g.unguarded);
  return g.changed.length > 0 && section('changed', 'What changed', `The units that differ from ${g.against} (commit ${g.commit.slice(0, 12)}).`,
    list('ul.rows.card', g.changed.toSorted((a, b) => unguarded.has(b) - unguarded.has(a)),
      id => h('li.row', h('code', id), unguarded.has(id) && h('span.badge.undecided', 'no case guards it')), 20));
}

function headline(c) {
  return h('li.card', h('div.row', h('strong', c.arm), h('span.muted', `against ${c.baseline}`, agents.length > 1 && ` on ${agentName(c)}`), h('span.end', reading(c))),
    c.diff != null && [h('p', h('span.big', pointsOf(c)), ' points of pass rate'),
      h('p.small', intervalOf(c) && `95% interval ${intervalOf(c).replace(/[()]/g, '')}; `, `${number(c.n)} and ${count(c.baseline_n, 'trial')} on ${count(c.cases, 'case')}`)]);
}

const limitsRemark = c => c.decided_by_limits && h('span.small', ' decided by time or turn limits');
const reading = c => TONES.has(c.reading) ? [badge(toneOf(c), c.reading), limitsRemark(c)] : h('span.badge.untested', c.reading);

function matrix(cells) {
  const arms = [...new Set(cells.map(c => c.arm))];
  return table('table.matrix', ['Case', ...arms], [...Map.groupBy(cells, c => c.case)],
    ([name, own]) => [link('trials', rowQuery(own[0]), name), ...arms.map(arm => matrixCell(own.find(c => c.arm === arm)))], 100);
}

function matrixCell(c) {
  if (!c || sum(OUTCOMES, o => c[o]) === 0) return h('span.unknown', 'not run');
  return h('a.cell', {href: to('trials', {...rowQuery(c), arm: c.arm})}, h('span.hidden', `${c.case}, ${c.arm}: `), passes(c),
    h('span.bar', {'aria-hidden': 'true'}, OUTCOMES.map(o => c[o] > 0 && h('span.' + o, {style: {flexGrow: c[o]}}))),
    ['soft', 'error'].map(o => c[o] > 0 && [countBadge(o, c[o]), ' ']),
    data.weighted && c.score != null && c.score !== c.rate && h('div.small', `score ${c.shown.score}, n\xa0=\xa0${c.scored}`),
    c.indicators?.map(i => h('div.small', `${i.grader} ${i.pass}/${i.n}, not scored`)));
}

function passes(c) {
  if (c.rate == null) return h('span.unknown', 'no result');
  return [h('strong', `${c.pass}/${graded(c)}`), ' ', h('span.small', `(${c.shown.interval})`)];
}

function differences() {
  // Claims come first, so that a long table hides none behind its button.
  const all = [...doc.overall.filter(c => c.cases > 1), ...doc.comparisons.toSorted((a, b) => TONES.has(b.reading) - TONES.has(a.reading))];
  const scale = h('span.scale', h('span', '−100'), h('span', '0'), h('span', '+100'));
  return all.length > 0 && section('differences', 'Differences', 'In points of pass rate, with 95% intervals. The reading goes by p after Holm’s correction for the number of comparisons.',
    [...Map.groupBy(all, c => JSON.stringify([c.harness, c.model, c.arm])).values()].map(own => {
      const drawn = table('table.forest', ['Case', 'Plot', 'Difference', 'Trials', 'Reading'], own, c => [
        c.case ? link('trials', rowQuery(c), c.case) : h('strong', `All ${c.cases} cases`),
        c.diff != null && span(toneOf(c) + (rough(c) ? '.rough' : ''), c.diff, c.low, c.high, -1, 1),
        c.diff == null ? unknown() : estimate(c),
        `${number(c.n)} and ${number(c.baseline_n)}`,
        [reading(c), ' ', h('span.small', pText(c), c.runs_needed > 0 && c.diff !== 0 && `; ${c.runs_needed} runs could tell`)],
      ], 25);
      drawn[0].querySelectorAll('thead th')[1].replaceChildren(scale.cloneNode(true));
      return [h('h3', `${own[0].arm} against ${own[0].baseline}`, agents.length > 1 && ` on ${agentName(own[0])}`), drawn, footnote(own)];
    }));
}

function ruleGraders() {
  const followed = g => [
    g.applied > 0 ? passes({...g, pass: g.followed, fail: g.applied - g.followed}) : h('span.unknown', g.did_not_apply > 0 ? 'did not apply' : 'no result'),
    g.soft > 0 && [' ', countBadge('soft', g.soft)],
  ];
  const difference = c => c?.diff != null && [estimate(c), ' ', reading(c), ' ', h('span.small', pText(c))];
  const example = e => e && link('trial', e.step ? {id: e.trial, at: callId({id: e.trial}, e.step)} : {id: e.trial}, `Trial ${e.trial}`);
  const lead = 'How often each rule was followed, out of the trials where it applied, with 95% intervals. No case fails by a rule grader.';
  return doc.graders?.length > 0 && section('rules', 'Rules', lead,
    byAgent(doc.graders, own => table('table', ['Grader', 'Arm', 'Followed', 'Difference in points', 'First broken'], own, g => [
      [h('strong', g.name), g.arm === own[0].arm && h('div.small', g.guards.join(', '))], g.arm, followed(g), difference(g.comparison), example(g.first_broken),
    ])), footnote(doc.graders.map(g => g.comparison)));
}

function refusals() {
  return doc.refusals?.some(f => f.n > 0) && section('refusals', 'Refusals', 'Trials in which the guard refused a command, whatever their outcome, with 95% intervals.',
    byAgent(doc.refusals, own => table('table', ['Arm', 'Refused', 'Difference in points', 'By rule'], own, ({comparison: c, ...f}) => [
      f.arm, f.n === 0 ? unknown() : passes({...f, pass: f.trials_refused, fail: f.n - f.trials_refused}),
      !c ? h('span.muted', 'baseline') : c.diff == null ? unknown()
        : [estimate(c), ' ', reading(c), ' ', h('span.small', pText(c))],
      f.n === 0 ? unknown() : Object.entries(f.ids ?? {}).map(([id, n]) => `${id} ${n}×`).join(', ') || (f.total > 0 ? count(f.total, 'refusal') : 'none'),
    ])), footnote(doc.refusals.map(f => f.comparison)));
}

function triggers() {
  const fired = (f, interval) => f.n === 0 ? h('span.unknown', 'not run') : [h('strong', `${f.fired}/${f.n}`), ' ',
    h('span.small', `(${interval}) on ${f.queries} ${f.queries === 1 ? 'query' : 'queries'}`), f.unknown > 0 && [' ', badge('soft', `${f.unknown} unknown`)]];
  return doc.triggers?.length > 0 && section('triggers', 'Triggers', 'How often each skill fired. The 95% intervals count queries, not repeats.',
    byAgent(doc.triggers, own => table('table', ['Skill', 'When it should', 'When it should not', 'Fired instead'], own,
      t => [t.skill, fired(t.should, t.shown.interval), fired(t.should_not, t.shown.should_not), t.instead?.map(r => `${r.skill} ${r.count}×`).join(', ') || 'none'])));
}

const METRICS = [['cost_usd', 'Spend'], ['context_tokens', 'Context tokens, all requests'], ['tokens', 'Context and output tokens'],
  ['prompt_tokens', 'Tokens of the first request'], ['turns', 'Turns'], ['seconds', 'Seconds'], ['refused', 'Refusals']];

function costs() {
  const lead = 'The mean of a trial, and its difference from the first arm’s, case by case. '
    + 'Brackets hold an approximate 95% interval, which is too narrow if a rare trial takes far more than the rest. '
    + 'Trials that are too few or too alike for one show their range.';
  return doc.arms.length > 0 && section('cost', edit ? 'Cost of a trial' : 'Cost by arm', lead,
    byAgent(doc.arms, arms => METRICS.map(([key, name]) => meansTable(arms, key, name))));
}

function meansTable(arms, key, name) {
  const rows = arms.map(a => ({arm: armName(a.arm), shown: a.shown.means?.[key], ...a.means?.find(m => m.metric === key)}));
  if (rows.every(m => !m.shown)) return key === 'cost_usd' && h('p.small', 'The spend of a trial is unknown: none was reported.');
  const allZero = !rows.some(m => m.shown && /[1-9]/.test(m.shown.mean + m.shown.spread));
  const most = Math.max(...rows.map(m => m.high ?? m.mean ?? 0));
  const difference = m => {
    if (m.shown.diff) return [typeset(m.shown.diff), ' ', h('span.small', typeset(m.shown.diff_spread))];
    return m === rows[0] ? h('span.muted', 'baseline') : unknown();
  };
  return !allZero && table('table.means', [name, 'From zero', 'Mean', 'Trials', 'Difference'], rows, m => !m.shown ? [m.arm, null, unknown(), null, null] : [
    m.arm, span('cut', m.mean, m.low, m.high, 0, most), [h('strong', m.shown.mean), ' ', h('span.small', m.shown.spread)], number(m.n), difference(m),
  ]);
}
