
// The instruction files with their annotations, and the view of one unit.

const unitKinds = u => [...KINDS.keys()].filter(kind => u.findings.some(f => f.kind === kind) || u.rules.some(r => ruleKinds(r).includes(kind)));
const unitTone = u => toneOf(unitKinds(u)[0]);
const priced = doc.instructions_usd > 0;

function delivery(u) {
  if (u.unsent) return hasLogs ? 'never, by the CLIs of these conversations' : 'never';
  if (!u.on_demand) return 'with every request';
  return hasLogs ? `on demand, in ${number(u.loaded)} of ${count(doc.conversations, 'conversation')}` : 'on demand';
}

function filesSection() {
  return units.length > 0 && section('files', 'The instructions',
    ['As they are today. Tokens are estimates', priced ? ', and dollars are each unit’s part of these conversations. ' : '. ', 'Each label leads to the whole unit.'],
    list('div', [...Map.groupBy(units, u => u.file)], file, 20));
}

function file([path, own]) {
  const size = [count(sum(own, u => u.tokens), 'token'), priced && figures.files[path]].filter(Boolean).join(', ');
  return h('div.file', h('h3', h('code', path), h('span.muted', size)), own.map(passage));
}

function passage(u) {
  return h('div.passage.' + unitTone(u),
    h('a.gutter', {href: to('unit', {id: u.id})}, unitKinds(u).map(kindBadge),
      h('span.small', count(u.tokens, 'token'), priced && `, ${u.cost.total}`), h('span.hidden', ` of ${u.id}`),
      (u.on_demand || u.unsent) && h('span.demand', u.unsent ? 'not sent' : delivery(u))),
    h('div.text', source(u.text, units.length > 12 ? 5 : 16), annotations(u)));
}

function annotations(u) {
  const measured = hasLogs ? u.rules : [];
  const followed = rule => hasBothSides(rule)
    ? [rateText(rule.without), ' without the rule, ', rateText(rule.with), ' with it', rule.model_change && h('span.small', ', mostly on another model')]
    : rateText(rule);
  return u.findings.length + measured.length > 0 && h('div.annotations',
    measured.map(rule => h('p.measured', ruleLink(rule), rule.applied > 0 ? ' followed: ' : ': ', followed(rule))),
    list('ul', u.findings, f => h('li.note.' + toneOf(f.kind), findingText(u, f)), 3));
}

const linesOf = u => u.text.trimEnd().split(/\r?\n/);

function findingText(u, finding) {
  const quoted = finding.line > u.line && linesOf(u)[finding.line - u.line];
  return [quoted && h('pre.muted', `${finding.line}: ${quoted.trim()}`), h('p', kindBadge(finding.kind), ' ', prose(finding.detail)), nextStep(finding.next)];
}

// numbered shows a unit's lines with their numbers in the file, and marks those that have a finding.
function numbered(u) {
  return h('pre.numbered', linesOf(u).map((text, i) => {
    const finding = u.findings.find(f => f.line === u.line + i);
    return h(finding ? 'span.line.marked.' + toneOf(finding.kind) : 'span.line', {'data-line': u.line > 0 ? u.line + i : ''}, h('span', text + '\n'));
  }));
}

function unitView(query) {
  const u = unitById.get(query.get('id'));
  if (!u) return null;
  const measured = hasLogs ? u.rules : [];
  return [
    crumbs(link('', {at: 'files'}, 'Instructions')), title(u.id),
    facts([
      ['Place', h('code', u.line > 0 ? `${u.file}:${u.line}` : u.file)], ['Size', `about ${count(u.tokens, 'token')}`],
      ['Sent', delivery(u)], priced && ['In these conversations', u.cost.total],
      u.usd_per_month > 0 && ['For 30 days', u.cost.month],
    ]),
    u.findings.length > 0 && section('findings', 'Findings', null, list('ul.rows.card', u.findings, f => h('li', findingText(u, f)), 10)),
    measured.length > 0 && section('rules', 'How often it was followed', 'These are observations, not experiments.', plotLegend(measured), h('div.columns.plots', measured.map(ruleCard))),
    section('text', 'Text', u.rules.length === 0 && 'No grader guards this unit, so the audit cannot say whether it is followed.', h('div.card', numbered(u))),
    u.changes.length > 0 && section('history', 'History', null, commits(u.changes)),
  ];
}
