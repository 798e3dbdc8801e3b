
// One trial, and two side by side.

// load unpacks the chunk that holds a trial, and parses that trial alone.
async function load(t) {
  const bytes = await embeddedBytes('chunk-' + Math.floor(t.place / data.chunk));
  const text = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream('gzip'))).text();
  const detail = JSON.parse(text.split('\n')[t.place % data.chunk]);
  const events = detail.events ?? [], calls = events.filter(e => e.kind === 'call');
  return {...t, ...detail, events, calls, last: detail.record.attempts.at(-1), bounded: detail.bounded || !!caseOf(t)?.bounded};
}

const wentWrong = call => call.status === 'failed' || call.status === 'refused';
const callId = (t, n) => `call-${t.id}-${n}`;

function trialFacts(t) {
  const {last, record} = t, usage = last.usage;
  return [facts([
    [ARM, link('trials', {...rowQuery(t), arm: t.arm}, armName(t.arm))], ['Stage', search && t.step],
    ['Agent', agentFacts({...t, versions: last.version && [last.version] || [], model: last.model || t.model})],
    ['Ended', last.end?.replaceAll('_', ' ')], ['Turns', last.turns || unknown()], ['Seconds', last.untimed ? unknown() : t.seconds],
    ['Tokens', usage ? `${number(usage.input + usage.cache_read + usage.cache_write)} in, ${number(usage.output)} out` : unknown()],
    ['Cost', t.cost ? t.cost + (last.cost_estimated ? ', estimated' : '') : unknown()],
    ['Earlier attempts', record.attempts.slice(0, -1).map(a => a.end).join(', ')], ['Taken from', record.origin],
    ['Before cleanup', record.verdict_before_cleanup],
  ]), setContents(t.arm),
  t.outcome === 'soft' && h('p.banner.quiet', 'Soft: the harness showed too little to tell. This is neither a pass nor a fail.'),
  t.outcome === 'error' && h('p.banner.quiet', 'Error: this trial says nothing about the agent.'),
  last.message && h('pre', last.message), last.abort && h('pre', `${last.abort.server} ${last.abort.tool}: ${last.abort.reason}`),
  t.damaged && h('p.banner', 'Some of this trial’s stored evidence is missing or damaged.')];
}

// blamed returns the findings that name a call as the cause of a grader's failure.
const blamed = t => [...t.record.findings ?? [], ...t.record.rules ?? []].filter(f => f.outcome === 'fail' && t.calls.some(call => call.n === f.step));

// findings puts first the graders that objected to any of the trials shown.
function findings(t, jump, shown = [t]) {
  const all = t.record.findings ?? [];
  const objected = f => shown.some(s => s.record.findings?.some(o => o.grader === f.grader && o.outcome !== 'pass'));
  if (all.length === 0) return h('p.muted', 'No grader’s finding is stored.');
  return h('ul.rows.card', all.toSorted((a, b) => objected(b) - objected(a)).map(f => findingItem(t, f, jump, badge(f.outcome))));
}

function findingItem(t, f, jump, outcome) {
  return h('li',
    h('div.row', outcome, h('strong', f.grader), f.indicator && h('span.muted', 'not scored'), f.weight && f.weight !== 1 && h('span.muted', `weight ${f.weight}`),
      f.step && h('span.end', t.calls.some(call => call.n === f.step) ? jump(t, f.step, `Call ${f.step}`) : `step ${f.step}`)),
    (f.wanted || f.found) && h('dl.pairs', [['Wanted', f.wanted], ['Found', f.found]].map(([name, text]) => text && [h('dt', name), h('dd', folded(h('div.finding', text), text))])),
    f.votes && [h('p.small', `Votes of ${[f.judge?.via, f.judge?.model].filter(Boolean).join(' ') || 'the judge'}`),
      h('ul.votes', f.votes.map(v => h('li', badge(v.outcome), h('span.finding', v.reason))))]);
}

const RULE_OUTCOMES = {fail: ['fail', 'broken'], soft: ['soft', 'soft'], pass: ['pass', 'followed'], did_not_apply: ['untested', 'did not apply']};

// ruleFindings lists the findings of the rule graders, the broken rules first.
function ruleFindings(t, jump) {
  const ordered = Object.keys(RULE_OUTCOMES).flatMap(outcome => (t.record.rules ?? []).filter(f => f.outcome === outcome));
  return h('ul.rows.card', ordered.map(f => findingItem(t, f, jump, h('span.badge.' + RULE_OUTCOMES[f.outcome][0], RULE_OUTCOMES[f.outcome][1]))));
}

function prompt(t) {
  const text = caseOf(t)?.prompt;
  return text ? folded(h('pre.said', text.trimEnd()), text) : h('p.muted', t.bounded ? 'Not stored: the case is bounded.' : 'Not stored.');
}

function callStatus(call) {
  if (!call.status) return badge('soft', 'no result seen');
  return badge(wentWrong(call) ? 'fail' : 'pass', [call.status, call.exit ? `exit ${call.exit}` : '', call.code].filter(Boolean).join(', '));
}

function eventItem(t, e, parting) {
  if (e.kind !== 'call') {
    return e.text && h('li', h('p.small', {text: 'The agent said', thinking: 'The agent thought', prompt: 'The next stage, a new process, was asked'}[e.kind] ?? 'The CLI said'), excerpt('pre.said', e.text));
  }
  const broken = blamed(t).filter(f => f.step === e.n);
  return h('li.call' + (wentWrong(e) || broken.length > 0 ? '.wrong' : ''), {id: callId(t, e.n), tabindex: -1},
    h('div.row', h('span.muted', e.n), h('strong', e.tool), e.subagent && h('span.muted', 'by a subagent'), e.stage && h('span.muted', `stage ${e.stage + 1}`),
      e.rule && badge('fail', `breaks ${e.rule}`), broken.map(f => badge('fail', `fails ${f.grader}`)),
      e.n === parting && h('span.badge.cut', 'first difference'), h('span.end', callStatus(e))),
    e.input && h('dl.pairs', e.input.map(arg => [h('dt', arg.name), h('dd', excerpt('pre', arg.value) ?? h('span.muted', 'empty'))])),
    e.text && h('div.result', excerpt('pre', e.text)));
}

function timeline(t, parting) {
  if (!t.traced) return h('p.muted', 'No trace is stored, so what the agent did is unknown.');
  const gaps = [...new Set(t.gaps)];
  const events = t.events.filter((e, i) => i < t.events.length - 1 || e.kind !== 'text' || whole(e.text) !== whole(t.reply));
  return [
    t.bounded && h('p.small', 'Bounded: only calls to the chosen MCP servers were stored, with their statuses and the allowed arguments.'),
    gaps.length === 1 && h('p.small', 'Not shown: ', gaps[0]),
    gaps.length > 1 && h('details', h('summary', `${gaps.length} things that this trace cannot show`), h('ul.notes', gaps.map(gap => h('li', gap)))),
    t.calls.length === 0 && !t.gaps && h('p.muted', t.bounded ? 'There was no such call.' : 'No call was seen.'),
    h('ol.events', events.map(e => eventItem(t, e, parting)), t.reply && h('li', h('p.small', 'Final reply'), excerpt('pre.said', t.reply))),
  ];
}

function changes(t) {
  if (!t.changes) return h('p.muted', t.bounded ? 'Not stored: the case is bounded.' : t.traced && !t.damaged ? 'None was recorded.' : 'Not stored.');
  return list('ul.events', t.changes, c => h('li.call', h('div.row', h('code', c.path), h('span.end.muted', c.kind)),
    c.note && h('p.small', c.note), excerpt('pre.diff', c.diff, diffLines)), 20);
}

async function trialView(query) {
  const entry = trialById.get(Number(query.get('id')));
  if (!entry) return null;
  const t = await load(entry), wrong = t.calls.find(wentWrong), [cause] = blamed(t);
  const jump = (_, n, text) => link('trial', {id: t.id, at: callId(t, n)}, text);
  return [
    crumbs(link('trials', rowQuery(t), rowName(t))), title(`Trial ${t.id} of ${t.case} `, badge(t.outcome)), trialFacts(t),
    h('p.actions', compareLinkOf(entry), cause && jump(t, cause.step, `Go to the call that failed ${cause.grader}`),
      wrong && jump(t, wrong.n, `Go to the first ${wrong.status} call`)),
    section('graders', 'Graders', null, findings(t, jump)), t.record.rules && section('rules', 'Rules', null, ruleFindings(t, jump)),
    section('prompt', 'Prompt', null, prompt(t)),
    section('calls', 'What the agent did', null, timeline(t)), section('changes', 'File changes', null, changes(t)),
  ];
}
