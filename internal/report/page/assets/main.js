
// The frame, and the views by address: #/VIEW?QUERY, where at=ID names a place in the view.

const VIEWS = new Map([['', search ? ablationSummary : runSummary], ['unit', unitView], ['trials', trialsView], ['trial', trialView], ['compare', compareView]]);
const main = h('main');

function frame() {
  const places = search
    ? [['files', 'Instructions'], units.some(u => u.verdict !== 'undelivered') && ['effects', 'Effects'], coverage.length > 0 && ['cases', 'Cases'], doc.patch && ['patch', 'Patch']]
    : [['passes', 'Passes'], doc.comparisons.length > 0 && ['differences', 'Differences'], doc.arms.length > 0 && ['cost', 'Cost']];
  const root = document.documentElement, dark = () => root.dataset.theme ? root.dataset.theme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
  add(document.body,
    h('header', h('button.skip', {type: 'button', click: () => main.querySelector('h1').focus()}, 'Skip to the content'),
      h('div.top', h('span.brand', 'keep', h('span', '/'), 'cut'),
        h('nav', {'aria-label': 'Report'}, link('', {}, 'Summary'), places.map(place => place ? link('', {at: place[0]}, place[1]) : null), link('trials', {}, 'Trials')),
        h('button', {type: 'button', click() { root.dataset.theme = dark() ? 'light' : 'dark'; }}, 'Light / dark')),
      banners()),
    main);
}

// left holds where the reader was in each entry of the history, for the way back.
const left = new Map();
let entry, drawn, visits = 0;

async function show() {
  const visit = ++visits, first = !entry, address = location.hash;
  left.set(entry, {y: scrollY, nodes: [...main.childNodes], focus: document.activeElement});
  if (left.size > 30) left.delete(left.keys().next().value);
  if (!history.state) history.replaceState(String(Math.random()), '');
  const before = left.get(history.state);
  const [name, text] = address.replace(/^#\/?/, '').split('?'), query = new URLSearchParams(text), at = query.get('at');
  query.delete('at');
  const view = `${name}?${query}`;
  let nodes = before?.nodes;
  if (!nodes && view !== drawn) {
    try {
      nodes = await VIEWS.get(name)?.(query) ?? [crumbs(), title('This report has no such page')];
    } catch (error) {
      nodes = [crumbs(), title('This view could not be shown'), h('p', 'The file may be damaged, or the browser too old. ', h('code', String(error)))];
      reportError(error);
    }
    if (visit !== visits) return;
  }
  if (nodes) {
    main.replaceChildren();
    add(main, nodes);
  }
  [entry, drawn] = [history.state, view];
  const heading = main.querySelector('h1'), target = at && main.querySelector('#' + CSS.escape(at));
  document.title = `${heading.textContent} · keepcut ${visible(doc.run)}`;
  if (before) {
    before.focus?.focus({preventScroll: true});
    scrollTo(0, before.y);
  } else if (target) {
    (target.matches('[tabindex]') ? target : target.querySelector('[tabindex]'))?.focus({preventScroll: true});
    target.scrollIntoView();
  } else if (!first) {
    heading.focus({preventScroll: true});
    scrollTo(0, 0);
  }
  main.dataset.address = address;
}

history.scrollRestoration = 'manual';
addEventListener('hashchange', show);
frame();
show();
