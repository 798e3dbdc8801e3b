
// Lists of trials.

const PAGE = 100;

// contrast returns a passing trial from one list and a failing one from another, if there are such.
function contrast(passing, failing) {
  const pair = [passing.find(t => t.outcome === 'pass'), failing.find(t => t.outcome === 'fail')];
  return pair.every(Boolean) ? pair : null;
}

// partner sets a trial beside the nearest with the opposite outcome, of the same case and agent, and of the same arm if it can.
function partner(t) {
  const others = trials.filter(o => sameRow(o, t)).sort((a, b) => (b.arm === t.arm) - (a.arm === t.arm) || Math.abs(a.id - t.id) - Math.abs(b.id - t.id));
  return contrast([t], others) ?? contrast(others, [t]);
}

const compareLink = ([a, b]) => h('a.button', {href: to('compare', {a: a.id, b: b.id})}, 'Compare a pass with a fail');

function trialsView(query) {
  const filter = Object.fromEntries(['case', 'arm', 'harness', 'model'].filter(key => query.has(key)).map(key => [key, query.get(key)]));
  const own = trials.filter(t => Object.entries(filter).every(([key, value]) => t[key] === value));
  const outcome = query.get('outcome'), oneCase = 'case' in filter;
  // Within a case, what went wrong comes first.
  const order = ['fail', 'error', 'soft', 'pass'];
  const shown = own.filter(t => !outcome || t.outcome === outcome).sort((a, b) => oneCase ? order.indexOf(a.outcome) - order.indexOf(b.outcome) : 0);
  const pages = Math.max(1, Math.ceil(shown.length / PAGE)), page = Math.min(Math.max(parseInt(query.get('page')) || 1, 1), pages);
  const sample = own.find(t => t.outcome === 'fail') ?? own.find(t => t.outcome === 'pass'), pair = oneCase && sample && partner(sample);
  const columns = [
    ['Trial', t => link('trial', {id: t.id}, `Trial ${t.id}`)], ['Outcome', t => badge(t.outcome)],
    !oneCase && ['Case', t => t.case], agents.length > 1 && !('harness' in filter) && ['Agent', agentName],
    !('arm' in filter) && [search ? 'Set' : 'Arm', t => armName(t.arm)], search && ['Stage', t => t.step],
    own.some(t => t.fault) && ['Because of', t => t.fault], own.some(t => t.turns) && ['Turns', t => t.turns ?? unknown()],
    own.some(t => t.cost > 0) && ['Cost', t => t.cost == null ? unknown() : dollars(t.cost)],
  ].filter(Boolean);
  const tab = (value, n) => h('a', {href: to('trials', {...filter, outcome: value}), 'aria-current': value === outcome && 'true'}, `${value ?? 'all'} ${number(n)}`);
  const turn = (n, text) => n >= 1 && n <= pages && h('a.button', {href: to('trials', {...filter, outcome, page: n})}, text);
  const claim = oneCase && caseOf(filter)?.claim;
  return [
    crumbs(oneCase && 'arm' in filter ? link('trials', {...filter, arm: null}, filter.case) : 'Trials'),
    title(oneCase ? filter.case : 'All trials'),
    h('p.lead', ['arm' in filter && (search ? `With the ${armName(filter.arm)}.` : `In the arm ${filter.arm}.`), 'harness' in filter && `On ${agentName({model: '', ...filter})}.`, claim && `The case’s claim: ${claim}`].filter(Boolean).join(' ')),
    h('div.actions', h('nav.tabs', {'aria-label': 'Outcome'}, tab(null, own.length), OUTCOMES.map(o => {
      const n = own.filter(t => t.outcome === o).length;
      return n > 0 && tab(o, n);
    })), pair && compareLink(pair)),
    shown.length === 0 ? h('p', 'There is no such trial.')
      : table('table.trials', columns.map(c => c[0]), shown.slice((page - 1) * PAGE, page * PAGE), t => columns.map(c => c[1](t)), PAGE),
    pages > 1 && h('nav.actions', {'aria-label': 'Pages'}, turn(page - 1, 'Previous'), `Page ${page} of ${pages}`, turn(page + 1, 'Next')),
  ];
}
