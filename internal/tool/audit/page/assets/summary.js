
// The summary, which starts with what is worth acting on.

function summary() {
  const read = hasLogs
    ? [count(doc.conversations, 'conversation'), doc.from && [...new Set([doc.from, doc.to].map(longDate))].join(' to '), Object.keys(doc.harnesses).join(', ')]
    : ['no conversations'];
  const todo = actions.filter(a => a.kind !== 'rose'), working = actions.filter(a => a.kind === 'rose');
  let headline = todo.length > 0 ? `${count(todo.length, 'finding')} to act on` : 'No finding to act on';
  if (units.length === 0) headline = 'No instructions were found';
  return [
    h('section', {id: 'answer'}, h('p.eyebrow', ['Audit', ...read].filter(Boolean).join(' · ')),
      title(headline), totals(),
      h(todo.length > 0 && working.length > 0 ? 'div.columns.answers' : 'div',
        actionCard('What to act on', todo), actionCard('Followed more with the rule', working, 'Observed, so the rule may not be the cause')),
      doc.notes?.length > 0 && h('ul.notes', doc.notes.map(note => h('li', prose(note))))),
    rulesSection(), filesSection(), about(),
  ];
}

function totals() {
  const total = (name, figure, remark) => h('div', h('dt', name), h('dd', h('span.big', figure), ' ', h('span.small', remark)));
  return h('dl.facts',
    total('Sent with every request', number(doc.tokens), 'tokens, estimated'),
    priced && total('Cost of the instructions', figures.instructions.total, `${figures.share} of ${figures.spend}, at list prices`),
    doc.instructions_usd_per_month > 0 && total('For 30 days', figures.instructions.month, 'at this pace'),
    total('Units with a grader', number(units.filter(u => u.rules.length > 0).length), `of ${number(units.length)}`));
}

function actionCard(heading, own, remark) {
  return own.length > 0 && h('div.card', h('h2', heading, remark && h('span.muted', remark)), list('ul.rows', own, action => {
    const rule = rules.find(r => r.name === action.grader);
    const compares = action.kind === 'rose' || action.kind === 'fell';
    const aboutOneLine = action.kind === 'gone' || action.kind === 'duplicate';
    return h('li', h('div.row', action.kind !== 'rose' && kindBadge(action.kind), unitLink(action.unit), aboutOneLine && h('span.small', `line ${action.line}`)),
      h('p.detail', prose(action.detail), compares && rule?.model_change && [', ', h('span.caution', h('strong', 'but the model changed too'))],
        rule && [' · ', ruleLink(rule, ['plot', h('span.hidden', ` of ${rule.name}`)])]),
      nextStep(action.next));
  }, 5));
}

function about() {
  return section('about', 'About this audit', 'This page holds the instructions and counts. It quotes no conversation.', hasLogs && facts([
    ['Conversations', Object.entries(doc.harnesses).map(([name, n]) => h('div', `${name}: ${number(n)}`))],
    ['Requests', number(doc.requests)], ['With no known price', doc.unpriced_requests > 0 && count(doc.unpriced_requests, 'request')],
    ['Unreadable lines and files', number(doc.unreadable)],
  ]));
}

start({
  name: 'audit',
  views: new Map([['', summary], ['unit', unitView]]),
  links: [hasLogs && rules.length > 0 && link('', {at: 'rules'}, 'Rules'), units.length > 0 && link('', {at: 'files'}, 'Instructions')],
});
