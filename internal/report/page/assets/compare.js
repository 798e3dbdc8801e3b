
// Two trials side by side, and the choice of the two.

// sidesOf returns the trials behind some evidence: those with the unit or before the edit, and then the others.
const sidesOf = e => [e.with_trials, e.without_trials].map(ids => (ids ?? []).map(id => trialById.get(id)).filter(Boolean));

// outcomeIn returns a trial's outcome as some evidence counts it: that of a rule grader, of one grader, or of the whole case.
function outcomeIn(e, t) {
  if (e.rule) return ruleOutcome(e.grader, t);
  return e.grader && t.outcome === 'fail' && t.failed.length > 0 && !t.failed.includes(e.grader) ? 'pass' : t.outcome;
}

// rankedSides returns the side of some evidence that passed more often, and then the other side.
function rankedSides(e) {
  const rate = t => graded(t) > 0 ? t.pass / graded(t) : 1;
  const sides = sidesOf(e);
  return rate(e.with) >= rate(e.without) ? sides : sides.reverse();
}

// evidencePair returns a pass of the side that passed more often, and a fail of the same case on the other side.
// Trials at the same index ran as a pair, so it takes the two whose indexes are closest. It returns null if there are no such two.
function evidencePair(e) {
  const [strong, weak] = rankedSides(e);
  let best = null, gap = Infinity;
  weak.forEach((failing, i) => strong.forEach((passing, j) => {
    if (Math.abs(i - j) < gap && sameRow(failing, passing) && outcomeIn(e, failing) === 'fail' && outcomeIn(e, passing) === 'pass') {
      best = [passing, failing];
      gap = Math.abs(i - j);
    }
  }));
  return best;
}

// passRates maps each arm of some trials to its pass rate. One pass and one fail are added, so that a lone trial decides little.
function passRates(own) {
  const n = (ofArm, outcome) => ofArm.filter(t => t.outcome === outcome).length + 1;
  return new Map([...Map.groupBy(own, t => t.arm)].map(([arm, ofArm]) => [arm, n(ofArm, 'pass') / (n(ofArm, 'pass') + n(ofArm, 'fail'))]));
}

// caseEvidence returns the evidence on cases, with that of the proved effects first.
const caseEvidence = () => [...units.toSorted((a, b) => isClaim(b) - isClaim(a)).flatMap(u => u.evidence), ...checks].filter(e => !e.rule);

// partner returns a pass and a fail of one case and agent, of which t is one. It returns null if there are no such two.
// On a flaky case a lucky pass explains nothing, so a fail is set beside a pass of the instructions that pass most often,
// and a pass beside a fail of those that pass least often. Among those, the trial that ran with t comes first.
function partner(t) {
  const opposite = {pass: 'fail', fail: 'pass'}[t.outcome];
  const row = trials.filter(o => sameRow(o, t));
  const fits = o => o.outcome === opposite && sameRow(o, t);
  const other = partnerInEvidence(t, fits) ?? partnerByRate(t, row, fits);
  if (!other) return null;
  return t.outcome === 'pass' ? [t, other] : [other, t];
}

function partnerInEvidence(t, fits) {
  for (const e of caseEvidence()) {
    const [strong, weak] = rankedSides(e);
    const [own, other] = t.outcome === 'pass' ? [strong, weak] : [weak, strong];
    const index = own.indexOf(t);
    const distance = o => Math.abs(other.indexOf(o) - index);
    const [nearest] = index < 0 ? [] : other.filter(fits).sort((a, b) => distance(a) - distance(b));
    if (nearest) return nearest;
  }
}

function partnerByRate(t, row, fits) {
  const rates = passRates(row);
  const merit = o => t.outcome === 'fail' ? rates.get(o.arm) : -rates.get(o.arm);
  const distance = o => search ? Math.abs(o.id - t.id) : Math.abs(o.repeat - t.repeat);
  return row.filter(fits).sort((a, b) => merit(b) - merit(a) || distance(a) - distance(b))[0];
}

// typicalPair returns the pair to offer for a list of one case's trials: that of a verdict, or else of the arm that fails most often.
function typicalPair(own) {
  const listed = pair => pair?.[1].outcome === 'fail' && own.includes(pair[1]);
  const rates = passRates(own);
  const [failing] = own.filter(t => t.outcome === 'fail').sort((a, b) => rates.get(a.arm) - rates.get(b.arm));
  const sample = failing ?? own.find(t => t.outcome === 'pass');
  return sample && (caseEvidence().filter(e => sameRow(e, sample)).map(evidencePair).find(listed) ?? partner(sample));
}

function compareLink([a, b], ofRule) {
  return h('a.button', {href: to('compare', {a: a.id, b: b.id})}, ofRule ? 'Compare followed with broken' : 'Compare a pass with a fail');
}

// compareLinkOf offers a trial's partner or, failing that, another trial of its case, if possible one that broke other rules or none.
function compareLinkOf(t) {
  const pair = partner(t);
  if (pair) return compareLink(pair);
  const others = trials.filter(o => o !== t && sameRow(o, t));
  const inOtherArms = others.filter(o => o.arm !== t.arm);
  const other = inOtherArms.find(o => String(o.broken) !== String(t.broken)) ?? inOtherArms[0] ?? others[0];
  return other && h('a.button', {href: to('compare', {a: t.id, b: other.id})}, 'Compare with another trial');
}

// apart says how the instructions of two trials differ.
function apart(a, b) {
  if (a.arm === b.arm) return h('p.certificate', 'Both had the same instructions and settings.');
  const [x, y] = [a, b].map(t => search?.sets[t.arm]);
  return x && y && [[a, x, y], [b, y, x]].map(([t, own, other]) => {
    const only = units.filter(u => own[u.place] > other[u.place]);
    return only.length > 0 && h('p.certificate', `Only trial ${t.id} had `, only.length > 4 ? count(only.length, 'unit') : only.map((u, i) => [i > 0 && ', ', unitLink(u)]), '.');
  });
}

// trialMenus lets the reader put another trial of the case on either side.
function trialMenus(a, b) {
  const row = trials.filter(t => sameRow(t, a));
  const side = (key, label, shown, kept) => menu('choose-' + key, label, row.filter(t => t.id !== kept.id).map(t => ({
    text: `Trial ${t.id}: ${t.outcome}, ${armName(t.arm)}`, view: 'compare', query: {a: a.id, b: b.id, [key]: t.id}, chosen: t.id === shown.id,
  })));
  return h('div.columns.menus', side('a', 'First trial', a, b), side('b', 'Second trial', b, a));
}

// partingCalls returns the call of each trial at which the two first differ, or null. A trial that had ended by then has no such call.
function partingCalls(a, b) {
  // Trials run in numbered folders, and a model words the description of a command anew each time. Neither is a difference.
  const input = call => call?.input?.filter(arg => call.tool !== 'Bash' || arg.name !== 'description');
  const shape = call => JSON.stringify([call?.tool, input(call), call?.status]).replace(/(kc-\d+\/)\d+/g, '$1');
  const longer = a.calls.length > b.calls.length ? a : b;
  const index = a.traced && b.traced ? longer.calls.findIndex((_, i) => shape(a.calls[i]) !== shape(b.calls[i])) : -1;
  return index < 0 ? null : new Map([a, b].map(t => [t, t.calls[index]]));
}

async function compareView(query) {
  const entries = ['a', 'b'].map(key => trialById.get(Number(query.get(key))));
  if (!entries.every(Boolean) || entries[0] === entries[1] || !sameRow(...entries)) return null;
  const [a, b] = await Promise.all(entries.map(load));
  const parting = partingCalls(a, b);
  const jump = (t, n, text) => link('compare', {a: a.id, b: b.id, at: callId(t, n)}, text);
  const partingLinks = () => [...parting].map(([t, call], i) => [i > 0 && ' and ', call ? jump(t, call.n, `call ${call.n} of trial ${t.id}`) : `the end of trial ${t.id}`]);
  const difference = () => parting ? ['The two first differ at ', partingLinks(), '.'] : a.traced && b.traced && a.calls.length > 0 && 'The two made the same calls.';
  const both = render => h('div.columns', [a, b].map(t => h('div', h('p.side', badge(t.outcome), ' ', link('trial', {id: t.id}, `Trial ${t.id}`), ' ', h('span.muted', armName(t.arm))), render(t))));
  return [
    crumbs(link('trials', rowQuery(a), rowName(a))), title(`${a.case}, side by side`), apart(a, b), h('p.certificate', {id: 'parting'}, difference()),
    trialMenus(a, b), both(trialFacts),
    section('graders', 'Graders', null, both(t => findings(t, jump, [a, b]))),
    a.record.rules && b.record.rules && section('rules', 'Rules', null, both(t => ruleFindings(t, jump))), section('prompt', 'Prompt', null, prompt(a)),
    section('calls', 'What the agent did', difference(), both(t => timeline(t, parting?.get(t)?.n))),
    section('changes', 'File changes', null, both(changes)),
  ];
}
