
// How often each rule was followed. Positions are in percent, so that text keeps its size at any width.

const DAY = 24 * 60 * 60 * 1000;

// The three most used models have a shade each, and the rest share a fourth.
const modelCounts = Map.groupBy(rules.flatMap(r => r.plot.periods).flatMap(p => Object.entries(p.models)), ([model]) => model);
const commonModels = [...modelCounts].sort(([, a], [, b]) => sum(b, e => e[1]) - sum(a, e => e[1])).map(([model]) => model).slice(0, 3);
const shadeOf = model => commonModels.includes(model) ? commonModels.indexOf(model) : 3;

const ruleKinds = rule => [...new Set(actions.filter(a => a.grader === rule.name).map(a => a.kind))];
const hasBothSides = rule => rule.with.applied > 0 && rule.without.applied > 0;

function rulesSection() {
  if (rules.length === 0 || !hasLogs) return null;
  // Rules with an action come first, in the order of the actions.
  const rank = rule => (actions.findIndex(a => a.grader === rule.name) + actions.length + 1) % (actions.length + 1);
  const applied = rules.filter(r => r.applied > 0).sort((a, b) => rank(a) - rank(b)), idle = rules.filter(r => r.applied === 0);
  return section('rules', 'How often each rule was followed',
    'Of the conversations in which it applied, with 95% intervals. These are observations, not experiments: the tasks, the people and the model change over time too.',
    applied.length > 0 && plotLegend(applied), h('div.columns.plots', applied.map(ruleCard)),
    idle.length > 0 && [h('h3', 'Never applied'), h('ul.rows.card', idle.map(rule =>
      h('li', {id: 'rule-' + rule.place, tabindex: -1}, h('strong', rule.name), h('p.small', guardsText(rule), softText(rule)))))]);
}

const guardsText = rule => rule.guards.length > 0 && ['Guards ', joined(rule.guards.map(unitLink), ', '), '.'];
const softText = rule => rule.soft > 0 && ` In ${count(rule.soft, 'conversation')} the log cannot show whether it was followed.`;

function plotLegend(shown) {
  const key = (drawing, text) => h('span', svg('svg', {width: 14, height: 16, 'aria-hidden': 'true'}, drawing), ' ', text);
  const line = name => svg(name, {x1: 7, x2: 7, y2: 16});
  return [h('p.legend',
    key(svg('g.cut', line('line.interval'), svg('circle.mark', {cx: 7, cy: 8, r: 4.5})), 'share followed, and its interval'),
    key(line('line.commit'), 'a commit added or removed the rule'), key(line('line.commit.edit'), 'a commit changed it')),
  modelLegend(shown.flatMap(rule => rule.plot.periods))];
}

function ruleCard(rule) {
  const {periods} = rule.plot, change = rule.model_change;
  const side = (name, rate) => h('div', h('dt', name), h('dd', rateText(rate)));
  let sides = side(rule.applied > 0 && rule.without.applied === rule.applied ? 'Followed, all without the rule' : 'Followed', rule);
  if (hasBothSides(rule)) sides = [side('Without the rule', rule.without), side('With the rule', rule.with)];
  return h('div.card.rule', {id: 'rule-' + rule.place},
    h('h3', {tabindex: -1}, rule.name, ruleKinds(rule).map(kindBadge)), h('p.small', guardsText(rule)),
    h('dl.facts', sides), periods.length > 0 && timeline(rule),
    change && h('p.small.caution', h('strong', 'The model changed too: '), `mostly ${change.without} without the rule, and ${change.with} with it.`),
    h('p.small', softText(rule)),
    h('details', h('summary', 'Counts and commits'),
      periods.length > 0 && table('table.periods', ['Began', 'Followed', 'Models'], periods, p => [periodName(p), rateText(p), h('span.small', modelsText(p))]),
      commits(rule.changes),
      rule.followed < rule.applied && h('p.small', h('code', `keepcut audit --show ${shellWord(rule.name)}`), ' lists where it was broken.')));
}

const shellWord = text => /^[\w./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
const modelsText = period => Object.entries(period.models).sort((a, b) => b[1] - a[1]).map(([model, n]) => `${model}: ${number(n)}`).join(', ');

function periodName(period) {
  const first = Date.parse(period.start), last = Date.parse(period.end) - DAY;
  return first === last ? longDate(first) : `${shortDate(first)} to ${longDate(last)}`;
}

function commits(changes) {
  return changes.length > 0 && list('ul.commits.small', changes.toReversed(), c => h('li', `${longDate(c.time)}: ${c.kind} in `, shortCommit(c)), 8);
}

function modelLegend(periods) {
  const shades = [...new Set(periods.flatMap(p => Object.keys(p.models)).map(shadeOf))].sort();
  return commonModels.length > 1 && shades.length > 0 && h('p.legend.models', h('span', 'Share of each model:'), shades.map(shade => h('span', h('span.swatch.model-' + shade), ' ', commonModels[shade] ?? 'other models')));
}

function timeline(rule) {
  const {periods} = rule.plot, start = Date.parse(rule.plot.start), end = Date.parse(rule.plot.end);
  const position = time => 100 * (time - start) / (end - start);
  const left = p => position(Date.parse(p.start)), right = p => position(Date.parse(p.end)), middle = p => (left(p) + right(p)) / 2 + '%';
  const top = 24, bottom = 144, y = rate => bottom - (bottom - top) * rate;
  const strip = commonModels.length > 1 ? 22 : 0, axis = bottom + 26 + strip;
  const date = end - start > 300 * DAY ? longDate : shortDate;

  const changes = rule.changes.map(c => ({...c, x: position(Date.parse(c.time))})).filter(c => c.x >= 0 && c.x <= 100);
  const labelled = changes.findLast(c => c.kind !== 'changed') ?? changes.at(-1);
  const commitMark = c => svg('g', svg('title', `${longDate(c.time)}: ${c.kind} in ${c.commit.slice(0, 8)}`),
    svg(c.kind === 'changed' ? 'line.commit.edit' : 'line.commit', {x1: c.x + '%', x2: c.x + '%', y1: c === labelled ? top - 8 : top, y2: bottom}),
    c === labelled && svg('text.label', {x: c.x + '%', y: top - 13, 'text-anchor': c.x < 30 ? 'start' : c.x > 70 ? 'end' : 'middle'},
      `${c.kind} ${shortDate(c.time)}, ${c.commit.slice(0, 8)}`));

  const point = (p, i) => svg('g.cut', svg('title', `${periodName(p)}: followed in ${fraction(p)} (${interval(p)})`),
    periods[i + 1]?.start === p.end && svg('line.trend', {x1: middle(p), y1: y(share(p)), x2: middle(periods[i + 1]), y2: y(share(periods[i + 1]))}),
    svg('line.interval', {x1: middle(p), x2: middle(p), y1: y(p.low), y2: y(p.high)}),
    svg('circle.mark', {cx: middle(p), cy: y(share(p)), r: 4.5}),
    // A period that the edge of the plot cuts short has no room for its count.
    right(p) - left(p) > 8 && svg('text.counts', {x: middle(p), y: bottom + 18, 'text-anchor': 'middle'}, fraction(p)));

  const modelColumn = p => {
    const total = sum(Object.values(p.models), n => n);
    let from = bottom + 26;
    return svg('g', svg('title', `${periodName(p)}: ${modelsText(p)}`),
      Object.entries(p.models).sort((a, b) => shadeOf(a[0]) - shadeOf(b[0])).map(([model, n]) => {
        const height = (strip - 4) * n / total;
        from += height;
        return svg('rect.model-' + shadeOf(model), {x: left(p) + '%', width: right(p) - left(p) + '%', y: from - height, height});
      }));
  };

  const label = `How often ${rule.name} was followed: ` + periods.map(p => `${periodName(p)}, ${fraction(p)}`).join('; ');
  return h('div.timeline', svg('svg', {width: '100%', height: axis + 18, role: 'img', 'aria-label': label},
    [[0, '0%'], [0.5, '50%'], [1, '100%']].map(([v, text]) => [svg(v ? 'line.grid' : 'line.zero', {x2: '100%', y1: y(v), y2: y(v)}), svg('text', {x: -8, y: y(v) + 4, 'text-anchor': 'end'}, text)]),
    changes.map(commitMark), periods.map(point),
    strip > 0 && [svg('text', {x: -6, y: bottom + 39, 'text-anchor': 'end'}, 'model'), periods.map(modelColumn)],
    svg('text', {y: axis + 12}, date(start)), end - start > DAY && svg('text', {x: '100%', y: axis + 12, 'text-anchor': 'end'}, date(end - DAY))));
}
