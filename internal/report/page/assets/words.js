
// The run, and the words that all views share.

const data = JSON.parse(document.getElementById('index').textContent);
const {doc, search} = data;
const trials = data.trials.map((t, place) => ({...t, ...data.cells[t.cell], fault: data.faults[t.fault], place}));
const trialById = new Map(trials.map(t => [t.id, t]));
const agents = doc.agents ?? [];

// spread gives a mean's interval. If there is none, or its two ends would print alike, it gives the range that was seen.
function spread(format, low, high, seen) {
  if (low != null && format(low) !== format(high)) return h('span.small', `(${range(format, low, high)})`);
  if (seen == null) return null;
  if (format(seen.min) === format(seen.max)) return h('span.small', `all ${format(seen.min)}`);
  return h('span.small', `range ${range(format, seen.min, seen.max)}`);
}

const MARKS = new Map([['pass', '✓'], ['fail', '✕'], ['soft', '?'], ['error', '!']]);
const OUTCOMES = [...MARKS.keys()];
const known = outcome => MARKS.has(outcome) ? outcome : 'error';
const badge = (outcome, text = outcome) => h('span.badge.' + known(outcome), h('span', {'aria-hidden': 'true'}, MARKS.get(known(outcome)), ' '), text);

const countBadge = (outcome, n) => badge(outcome, outcome === 'error' ? count(n, outcome) : `${number(n)} ${outcome}`);

const sameAgent = (a, b) => a.harness === b.harness && a.model === b.model;
const sameRow = (a, b) => a.case === b.case && sameAgent(a, b);
const agentName = a => `${a.harness} ${a.model}`.trim();
const rowName = row => agents.length > 1 ? `${row.case} (${agentName(row)})` : row.case;
const rowQuery = row => agents.length > 1 ? {case: row.case, harness: row.harness, model: row.model} : {case: row.case};
const caseOf = row => data.cases.find(c => c.name === row.case) ?? data.cases.find(c => row.case === c.name + ' (without the root file)');

function armName(arm) {
  if (!search) return arm;
  return arm === 'full' ? 'full set' : arm === search.candidate ? 'smaller set' : arm;
}

// byAgent renders items apart for each harness and model, which are never pooled.
function byAgent(items, render) {
  return agents.map(agent => {
    const own = (items ?? []).filter(item => sameAgent(item, agent));
    return own.length > 0 && [agents.length > 1 && h('h3', agentName(agent)), render(own, agent)];
  });
}
