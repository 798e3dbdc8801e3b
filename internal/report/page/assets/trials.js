
// Lists of trials, and their filters.

const PAGE = 100;

// FILTERS says, for each key of a list's address, whether a trial matches the key's value.
const FILTERS = {
  case: (t, value) => t.case === value,
  arm: (t, value) => t.arm === value,
  harness: (t, value) => t.harness === value,
  model: (t, value) => t.model === value,
  grader: (t, value) => t.failed.includes(value) || t.broken.includes(value),
};

const matching = filter => trials.filter(t => Object.entries(filter).every(([key, value]) => value == null || FILTERS[key](t, value)));

// filterMenu returns a menu whose choices are pairs of a label and a change to the filter. Each shows how many trials it leads to.
function filterMenu(id, label, choices, filter) {
  const keys = Object.keys(choices[0]?.[1] ?? {});
  const cleared = {...filter, ...Object.fromEntries(keys.map(key => [key, null]))};
  const pool = matching(cleared);
  const options = choices.map(([text, change]) => ({
    text, change, n: pool.filter(t => keys.every(key => FILTERS[key](t, change[key]))).length, chosen: keys.every(key => filter[key] === change[key]),
  }));
  return choices.length > 0 && menu(id, label, [
    {text: 'Any', view: 'trials', query: cleared},
    ...options.filter(o => o.n > 0 || o.chosen).map(o => ({text: `${o.text} (${number(o.n)})`, view: 'trials', query: {...filter, ...o.change}, chosen: o.chosen})),
  ]);
}

function filterMenus(filter) {
  const distinct = key => [...new Set(data.cells.map(cell => cell[key]))];
  return h('div.menus',
    filterMenu('by-case', 'Case', distinct('case').sort().map(name => [name, {case: name}]), filter),
    filterMenu('by-arm', ARM, distinct('arm').map(arm => [armName(arm), {arm}]), filter),
    agents.length > 1 && filterMenu('by-agent', 'Agent', agents.map(agent => [agentName(agent), agentQuery(agent)]), filter),
    filterMenu('by-grader', 'Grader that did not pass', (data.graders ?? []).toSorted().map(name => [name, {grader: name}]), filter));
}

function trialColumns(own, filter) {
  const because = t => t.failed.join(', ') || t.end;
  return [
    ['Trial', t => link('trial', {id: t.id}, `Trial ${t.id}`)], ['Outcome', t => badge(t.outcome)],
    !('case' in filter) && ['Case', t => t.case], agents.length > 1 && !('harness' in filter) && ['Agent', agentName],
    !('arm' in filter) && [ARM, t => armName(t.arm)], search && ['Stage', t => t.step],
    own.some(because) && ['Because of', because], own.some(t => t.broken.length > 0) && ['Rules broken', t => t.broken.join(', ')],
    own.some(t => t.turns) && ['Turns', t => t.turns ?? unknown()],
    own.some(t => /[1-9]/.test(t.cost ?? '')) && ['Cost', t => t.cost ?? unknown()],
  ].filter(Boolean);
}

const STAGES = 'A search has four stages: screen tries a small set, locate looks for the unit that a case misses, '
  + 'confirm tests that unit on fresh trials, and certify tests the smaller set as a whole.';

function trialsView(query) {
  const filter = Object.fromEntries(Object.keys(FILTERS).filter(key => query.has(key)).map(key => [key, query.get(key)]));
  const own = matching(filter);
  const outcome = query.get('outcome'), oneCase = 'case' in filter;
  // Within a case, what went wrong comes first.
  const order = ['fail', 'error', 'soft', 'pass'];
  const shown = own.filter(t => !outcome || t.outcome === outcome).sort((a, b) => oneCase ? order.indexOf(a.outcome) - order.indexOf(b.outcome) : 0);
  const pages = Math.max(1, Math.ceil(shown.length / PAGE)), page = Math.min(Math.max(parseInt(query.get('page')) || 1, 1), pages);
  const pair = oneCase && typicalPair(own);
  const columns = trialColumns(own, filter);
  const tab = (value, n) => h('a', {href: to('trials', {...filter, outcome: value}), 'aria-current': value === outcome && 'true'}, `${value ?? 'all'} ${number(n)}`);
  const turn = (n, text) => n >= 1 && n <= pages && h('a.button', {href: to('trials', {...filter, outcome, page: n})}, text);
  const claim = oneCase && caseOf(filter)?.claim;
  return [
    crumbs(oneCase && 'arm' in filter ? link('trials', {...filter, arm: null}, filter.case) : 'Trials'),
    title(filter.case ?? (Object.keys(filter).length > 0 ? 'Trials' : 'All trials')),
    claim && h('p.lead', `The case’s claim: ${claim}`),
    filterMenus(filter), 'arm' in filter && setContents(filter.arm),
    h('div.actions', h('nav.tabs', {'aria-label': 'Outcome'}, tab(null, own.length), OUTCOMES.map(o => {
      const n = own.filter(t => t.outcome === o).length;
      return n > 0 && tab(o, n);
    })), pair && compareLink(pair)),
    shown.length === 0 ? h('p', 'There is no such trial.')
      : table('table.trials', columns.map(c => c[0]), shown.slice((page - 1) * PAGE, page * PAGE), t => columns.map(c => c[1](t)), PAGE),
    pages > 1 && h('nav.actions', {'aria-label': 'Pages'}, turn(page - 1, 'Previous'), `Page ${page} of ${pages}`, turn(page + 1, 'Next')),
    search && shown.length > 0 && h('p.small.footnote', STAGES),
  ];
}
