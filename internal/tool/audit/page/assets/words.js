
// The audit, and the words that all views share.

const data = JSON.parse(document.getElementById('index').textContent);
const {doc, figures} = data;
const hasLogs = doc.conversations > 0;
const actions = doc.actions ?? [];
const rules = (doc.graders ?? []).map((g, place) => ({...g, place, plot: data.plots[place], guards: g.guards ?? [], changes: g.changes ?? []}));
const units = (doc.units ?? []).map((u, place) => ({
  ...u, text: data.texts[place], cost: figures.units[place], findings: u.findings ?? [], changes: u.changes ?? [], rules: rules.filter(r => u.graders?.includes(r.name)),
}));
const unitById = new Map(units.map(u => [u.id, u]));

// KINDS gives each kind of finding or action its label and its tone.
const KINDS = new Map([
  ['ignored', ['ignored', 'fail']], ['gone', ['gone', 'fail']], ['duplicate', ['duplicate', 'undecided']], ['fell', ['followed less', 'undecided']],
  ['unused', ['unused', 'cut']], ['scope', ['scope', 'cut']], ['rose', ['followed more', 'pass']],
]);
const toneOf = kind => KINDS.get(kind)?.[1] ?? 'quiet';
const kindBadge = kind => h('span.badge.' + toneOf(kind), KINDS.get(kind)?.[0] ?? kind);

// prose shows a sentence of the audit, in which backticks enclose code. The commands that it suggests have none.
const CODE = /(`[^`]+`|keepcut audit --show .+|keepcut audit --help|git show [0-9a-f]+)/;
const prose = text => text.split(CODE).map((piece, i) => i % 2 ? h('code', piece.replace(/^`(.*)`$/s, '$1')) : piece);
const nextStep = text => text && h('p.small', h('strong', 'Next: '), prose(text));

const unitLink = id => unitById.has(id) ? link('unit', {id}, id) : h('code', id);
const ruleLink = (rule, text = rule.name) => link('', {at: 'rule-' + rule.place}, text);
const joined = (items, separator) => items.map((item, i) => [i > 0 && separator, item]);
const shortCommit = change => h('code', change.commit.slice(0, 8));

const dateFormat = options => time => new Date(time).toLocaleDateString('en-GB', {timeZone: 'UTC', day: 'numeric', month: 'short', ...options});
const shortDate = dateFormat({});
const longDate = dateFormat({year: 'numeric'});

const share = rate => rate.followed / rate.applied;
const fraction = rate => `${number(rate.followed)}/${number(rate.applied)}`;
const figuresOf = rate => figures.rates[`${rate.followed}/${rate.applied}`];
const interval = rate => figuresOf(rate).interval;
const rateText = rate => rate.applied > 0
  ? [h('strong', figuresOf(rate).share), ' ', h('span.small', `${fraction(rate)} (${interval(rate)})`)]
  : h('span.unknown', 'never applied');
