
// The plots. Positions are in percent, so that text keeps its size at any width.

const NO_INTERVAL = 'There is no interval: the search stopped each test as soon as it was decided, so a usual one would be wrong, and the gap in the counts tends to overstate the effect.';

const SHAPES = new Map([['keep', 'M0-7 7 6H-7Z'], ['harmful', 'M0 7 7-6H-7Z'], ['cut', 'M-5-5H5V5H-5Z'], ['undecided', 'M0-7 7 0 0 7-7 0Z'], ['pinned', 'M-2-6H2V-2H6V2H2V6H-2V2H-6V-2H-2Z']]);
const shape = tone => svg('path.mark.' + tone, {d: SHAPES.get(tone) ?? 'M-5 0a5 5 0 1 0 10 0a5 5 0 1 0-10 0'});

const sameTest = (a, b) => a.rule || b.rule ? a.rule === b.rule && a.grader === b.grader && sameAgent(a, b) : sameRow(a, b);
const testName = e => e.rule ? `the rule grader ${e.grader}` : e.case;
const fullSetOf = e => (e.rule ? !e.case && ruleCoverage.find(c => c.grader === e.grader && sameAgent(c, e)) : coverage.find(c => sameRow(c, e)))?.full;

// observed returns what a unit's trials showed on one agent: an item a case. Where the
// search needed no trial with the unit, the case's trials of the full set stand in. A case that
// gained by losing a harmful unit says nothing of the effect of the others that went with it.
function observed(u, agent) {
  return u.evidence.filter(e => sameAgent(e, agent)).flatMap(e => {
    if (!isClaim(u) && units.some(o => o.verdict === 'harmful' && o.remove && o.evidence.some(harm => sameTest(harm, e)))) return [];
    const has = graded(e.with) > 0 ? e.with : fullSetOf(e);
    if (!has || graded(has) === 0 || graded(e.without) === 0) return [];
    return {u, e, has, effect: has.pass / graded(has) - e.without.pass / graded(e.without)};
  });
}

function effects() {
  const plotted = units.filter(u => u.verdict !== 'undelivered');
  return plotted.length > 0 && section('effects', 'Effect against tokens',
    [ruleCoverage.length > 0 ? 'A case’s or a rule grader’s' : 'A case’s', ' pass rate with the unit less its rate without, as observed. ', NO_INTERVAL, ' Go by the verdicts, which allow for that.'],
    agents.map(agent => {
      const seen = plotted.flatMap(u => observed(u, agent)), unmeasured = plotted.filter(u => !seen.some(p => p.u === u));
      const tones = [...new Set(plotted.toSorted((a, b) => rank(a) - rank(b)).map(u => u.tone))];
      return [agents.length > 1 && h('h3', agentName(agent)), h('div.card',
        h('p.legend', tones.map(tone => h('span', svg('svg', {width: 16, height: 16, viewBox: '-8 -8 16 16', 'aria-hidden': 'true'}, shape(tone)), ' ', tone))),
        fitted(width => scatter(seen, unmeasured, width)),
        !doc.focused && seen.some(p => !isClaim(p.u)) && h('p.small', 'A cut unit’s point sets the full set against the smaller one, so it shows all the removals together.'),
        seen.length > 0 && h('details', h('summary', 'The counts behind the points'), table('table', ['Unit', 'Verdict', 'Tokens', 'Case', 'With', 'Without'], seen,
          p => [unitLink(p.u), verdict(p.u), number(p.u.tokens), testName(p.e), tally(p.has), tally(p.e.without)])))];
    }));
}

// fitted returns a box that draws its plot again whenever its width changes, since the labels are placed for one width.
function fitted(drawPlot) {
  let width = Math.min(document.documentElement.clientWidth, 1080) - 154; // a guess, until the box is laid out
  const box = h('div.scatter', drawPlot(width));
  new ResizeObserver(([{contentRect}]) => {
    if (contentRect.width === 0 || contentRect.width === width) return;
    width = contentRect.width;
    box.replaceChildren(drawPlot(width));
  }).observe(box);
  return box;
}

const EFFECT_TICKS = [[1, '+100'], [0.5, '+50'], [0, '0'], [-0.5, '−50'], [-1, '−100']];

function scatter(seen, unmeasured, width) {
  const most = Math.max(4, ...units.filter(u => u.verdict !== 'undelivered').map(u => u.tokens));
  const magnitude = 10 ** Math.floor(Math.log10(most / 4)), step = [1, 2, 5, 10].map(n => n * magnitude).find(n => most / n <= 5);
  const right = Math.ceil(most / step) * step, bottom = Math.min(-0.25, ...seen.map(p => Math.floor(p.effect * 2) / 2));
  const x = tokens => 100 * tokens / right, y = effect => 44 + 200 * (1 - effect) / (1 - bottom);
  const lane = y(bottom) + 44, axis = unmeasured.length > 0 ? lane + 24 : y(bottom);
  const marks = [
    ...seen.map(p => ({u: p.u, y: y(p.effect), n: `${p.has.pass}/${graded(p.has)} with, ${p.e.without.pass}/${graded(p.e.without)} without`, of: testName(p.e)})),
    ...unmeasured.map(u => ({u, y: lane, crowded: unmeasured.length > 6})),
  ].sort((a, b) => b.u.tokens - a.u.tokens);

  // The largest units are labelled first, each where it covers no mark and no other label.
  const taken = marks.map(m => ({left: x(m.u.tokens) * width / 100 - 6, size: 12, y: m.y}));
  const label = m => {
    if (m.crowded) return null;
    const name = shortName(m.u), short = name.length > 26 ? name.slice(0, 25) + '…' : name, at = x(m.u.tokens) * width / 100;
    for (const text of m.n ? [`${short} (${m.n})`, short] : [short]) {
      const size = 6.6 * text.length;
      for (const [dy, side] of [[-15, 1], [-15, -1], [16, 1], [16, -1]]) {
        const box = {left: side > 0 ? at - 6 : at + 6 - size, size, y: m.y + dy};
        if (box.left < -6 || box.left + size > width + 6 || taken.some(t => Math.abs(t.y - box.y) < 14 && t.left < box.left + size + 6 && box.left < t.left + t.size + 6)) continue;
        taken.push(box);
        return svg('text.label', {x: -6 * side, y: dy + 4, 'text-anchor': side > 0 ? 'start' : 'end'}, text);
      }
    }
  };
  return svg('svg', {width: '100%', height: axis + 44, role: 'group', 'aria-label': 'Observed effect of each unit against its tokens'},
    svg('text', {x: -52, y: 12}, '↑ Points of pass rate that it adds'),
    EFFECT_TICKS.filter(([v]) => v >= bottom).map(([v, text]) => [
      svg(v ? 'line.grid' : 'line.zero', {x2: '100%', y1: y(v), y2: y(v)}), svg('text', {x: -10, y: y(v) + 4, 'text-anchor': 'end'}, text)]),
    unmeasured.length > 0 && [svg('rect.lane', {width: '100%', y: lane - 24, height: 48}),
      svg('text', {x: -6, y: lane - 2, 'text-anchor': 'end'}, 'effect'), svg('text', {x: -6, y: lane + 12, 'text-anchor': 'end'}, 'unknown')],
    svg('line.zero', {x2: '100%', y1: axis, y2: axis}),
    Array.from({length: right / step + 1}, (_, i) => svg('text', {x: x(i * step) + '%', y: axis + 18, 'text-anchor': 'middle'}, number(i * step))),
    svg('text', {x: '100%', y: axis + 38, 'text-anchor': 'end'}, 'Tokens →'),
    marks.map(m => svg('svg', {x: x(m.u.tokens) + '%', y: m.y}, svg('a', {href: to('unit', {id: m.u.id}), tabindex: -1},
      svg('title', `${m.u.id}: ${m.u.verdict}, ${count(m.u.tokens, 'token')}; ${m.n ? `${m.of} passed ${m.n}` : 'effect unknown'}`), shape(m.u.tone), label(m)))));
}
