
// What the summaries of a run and of an ablation have in common.

function banners() {
  const errors = trials.filter(t => t.outcome === 'error').length, bounded = data.cases.filter(c => c.bounded).length;
  const why = [
    doc.planned > doc.trials && `${number(doc.trials)} of ${count(doc.planned, 'planned trial')} ran.`,
    doc.trials_left > 0 && `Deciding the rest would take roughly ${count(doc.trials_left, 'more trial')}${doc.cost_left_usd != null && !doc.rehearsed ? ', or ' + dollars(doc.cost_left_usd) : ''}.`,
    errors > 0 && `${count(errors, 'trial')} ended in an error.`,
  ];
  return [
    doc.rehearsed && h('p.banner', h('strong', 'Rehearsed.'), ' The model was scripted, so this says nothing about a real one.'),
    !doc.complete && h('p.banner', h('strong', 'Incomplete.'), ' ', why.filter(Boolean).join(' ')),
    doc.converted && h('p.banner.quiet', h('strong', 'Converted.'), ' This is read from an older tool’s result file, and shows only what that recorded.'),
    bounded > 0 && h('p.banner.quiet', h('strong', 'Bounded.'), ` For ${bounded === data.cases.length ? 'every case' : count(bounded, 'case')}, only what an allowlist permits was stored: no prompt, reply, output or file.`),
  ];
}

function problems(items, lead) {
  return items.length > 0 && section('problems', 'What did not pass', lead, list('ul.rows', items, p => h('li',
    h('div.row', countBadge(p.outcome, p.count), h('strong', rowName(p)), h('span.muted', p.arm),
      h('span.end', link('trial', {id: p.trial}, `Trial ${p.trial}`))),
    h('p.finding', h('code', p.grader || p.end), ' ', p.wanted && `wanted ${p.wanted}; found `, p.found)), 10));
}

function spend() {
  if (doc.regraded) return `Nothing: these are the trials of ${doc.regraded}, graded again.`;
  if (doc.rehearsed) return 'Nothing.' + (doc.spend_usd > 0 ? ` A real model would charge ${dollars(doc.spend_usd)} for as many tokens as the script used.` : '');
  if (doc.spend_usd == null || doc.spend_usd === 0 && trials.length > 0 && trials.every(t => t.cost == null)) return 'Unknown, since no cost was reported.';
  return [
    dollars(doc.spend_usd), '.',
    doc.unknown_costs > 0 && ` ${dollars(doc.spend_assumed_usd)} of it is assumed, for ${count(doc.unknown_costs, 'attempt')} with no reported cost.`,
    doc.spend_estimated_usd > 0 && ` ${dollars(doc.spend_estimated_usd)} of it is estimated from tokens and configured prices.`,
    doc.subscription && ' On a subscription, dollars are list-price equivalents.',
  ];
}

const notes = () => doc.notes?.length > 0 && h('ul.notes', doc.notes.map(note => h('li', note)));

function agentFacts(a) {
  const model = a.answered?.join(', ') || a.model;
  return [a.harness, a.versions?.join(', ')].filter(Boolean).join(' ') + (model && model !== a.harness ? `, model ${model}` : '');
}

const when = () => doc.created.startsWith('0001') ? '' : new Date(doc.created).toISOString().slice(0, 16).replace('T', ' ') + ' UTC';

const eyebrow = kind => h('p.eyebrow', [kind, doc.label, agents.map(agentFacts).join('; '), count(doc.trials, 'trial'), when()].filter(Boolean).join(' · '));

function about() {
  return section('about', 'About this run', null, facts([
    ['Run', h('code', doc.run)], ['Started', when()], ['Agents', agents.map(a => h('div', agentFacts(a)))], ['Spent', spend()],
    ['Cache', doc.cache_share != null && !doc.rehearsed && `${percent(doc.cache_share)} of all context tokens came from the provider’s cache.`],
    ['Reused', doc.reused > 0 && !doc.regraded && `${count(doc.reused, 'trial')} came from earlier runs, when the provider may have behaved differently.`],
    !doc.converted && ['Seed', data.seed], !doc.converted && ['keepcut', data.keepcut],
  ]));
}
