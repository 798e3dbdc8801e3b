
// The run, and the words that all views share.

const data = JSON.parse(document.getElementById('index').textContent);
const {doc, search, edit, figures} = data;

// Each row of the document gets its figures, which Go has formatted, as its property "shown".
for (const name of ['cells', 'comparisons', 'overall', 'graders', 'refusals', 'triggers', 'arms', 'rule_graders', 'checks', 'changes']) {
  doc[name]?.forEach((row, i) => { row.shown = figures[name][i]; });
}
for (const row of [...doc.graders ?? [], ...doc.refusals ?? []]) {
  if (row.comparison) row.comparison.shown = row.shown;
}

const graderNames = indexes => (indexes ?? []).map(i => data.graders[i]);
const trials = data.trials.map((t, place) => ({...t, ...data.cells[t.cell], failed: graderNames(t.failed), broken: graderNames(t.broken), place}));
const trialById = new Map(trials.map(t => [t.id, t]));
const agents = doc.agents ?? [];

const MARKS = new Map([['pass', '✓'], ['fail', '✕'], ['soft', '?'], ['error', '!']]);
const OUTCOMES = [...MARKS.keys()];
const known = outcome => MARKS.has(outcome) ? outcome : 'error';
const badge = (outcome, text = outcome) => h('span.badge.' + known(outcome), h('span', {'aria-hidden': 'true'}, MARKS.get(known(outcome)), ' '), text);

const countBadge = (outcome, n) => badge(outcome, outcome === 'error' ? count(n, outcome) : `${number(n)} ${outcome}`);

const sameAgent = (a, b) => a.harness === b.harness && a.model === b.model;
const sameRow = (a, b) => a.case === b.case && sameAgent(a, b);
const agentName = a => `${a.harness} ${a.model}`.trim();
const rowName = row => agents.length > 1 ? `${row.case} (${agentName(row)})` : row.case;
const agentQuery = a => agents.length > 1 ? {harness: a.harness, model: a.model} : {};
const rowQuery = row => ({case: row.case, ...agentQuery(row)});
const caseOf = row => data.cases.find(c => c.name === row.case) ?? data.cases.find(c => row.case === c.name + ' (without the root file)');

// ARM is what this kind of run calls the instructions that a trial had.
const ARM = search ? 'Set' : edit ? 'Instructions' : 'Arm';

function armName(arm) {
  if (search) return setName(arm);
  if (edit) return arm === edit.before ? 'before the edit' : 'after the edit';
  return arm;
}

// byAgent renders items apart for each harness and model, which are never pooled.
function byAgent(items, render) {
  return agents.map(agent => {
    const own = (items ?? []).filter(item => sameAgent(item, agent));
    return own.length > 0 && [agents.length > 1 && h('h3', agentName(agent)), render(own, agent)];
  });
}
