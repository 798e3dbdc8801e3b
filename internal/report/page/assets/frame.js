
// The frame, and the views by address: #/VIEW?QUERY, where at=ID names a place in the view.

const main = h('main');

const crumbs = (...steps) => h('nav.crumbs', {'aria-label': 'Breadcrumb'}, link('', {}, 'Summary'), steps.map(step => [h('span', {'aria-hidden': 'true'}, ' / '), step]));

// start draws the page. views maps a view's name to the function that draws it, and name ends the window's title.
function start({name, views, links, banners}) {
  const root = document.documentElement, dark = () => root.dataset.theme ? root.dataset.theme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
  add(document.body,
    h('header', h('button.skip', {type: 'button', click: () => main.querySelector('h1').focus()}, 'Skip to the content'),
      h('div.top', h('span.brand', 'keep', h('span', '/'), 'cut'),
        h('nav', {'aria-label': 'Report'}, link('', {}, 'Summary'), links),
        h('button', {type: 'button', click() { root.dataset.theme = dark() ? 'light' : 'dark'; }}, 'Light / dark')),
      banners),
    main);
  history.scrollRestoration = 'manual';
  addEventListener('hashchange', () => show(views, name));
  show(views, name);
}

// left holds where the reader was in each entry of the history, for the way back.
const left = new Map();
let entry, drawn, visits = 0;

async function show(views, pageName) {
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
      nodes = await views.get(name)?.(query) ?? [crumbs(), title('This report has no such page')];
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
  document.title = `${heading.textContent} · keepcut ${visible(pageName)}`;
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
