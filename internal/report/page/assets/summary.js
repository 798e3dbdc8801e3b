
// What the summaries of a run and of an ablation have in common.

function banners() {
  const errors = trials.filter(t => t.outcome === 'error').length, bounded = data.cases.filter(c => c.bounded).length;
  const why = [
    doc.planned > doc.trials && `${number(doc.trials)} of ${count(doc.planned, 'planned trial')} ran.`,
    doc.trials_left > 0 && `Deciding the rest would take roughly ${count(doc.trials_left, 'more trial')}${figures.cost_left && !doc.rehearsed ? ', or ' + figures.cost_left : ''}.`,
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
    h('div.row', countBadge(p.outcome, p.count), h('strong', rowName(p)), h('span.muted', p.arm === 'search' && search ? 'other sets' : armName(p.arm === 'candidate' && search ? search.candidate : p.arm)),
      h('span.end', link('trial', {id: p.trial}, `Trial ${p.trial}`))),
    h('p.finding', h('code', p.grader || p.end), ' ', p.wanted && `wanted ${p.wanted}; found `, p.found)), 10));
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
    ['Run', h('code', doc.run)], ['Started', when()], ['Agents', agents.map(a => h('div', agentFacts(a)))], ['Cost', figures.spend.join(' ')],
    ['Cache', figures.cache_share && !doc.rehearsed && `${figures.cache_share} of all context tokens came from the provider’s cache.`],
    ['Reused', doc.reused > 0 && !doc.regraded && `${count(doc.reused, 'trial')} came from earlier runs, when the provider may have behaved differently.`],
    !doc.converted && ['Seed', data.seed], !doc.converted && ['keepcut', data.keepcut],
  ]));
}
