
// The frame, and the views by address: #/VIEW?QUERY, where at=ID names a place in the view.

const main = h('main');

const crumbs = (...steps) => h('nav.crumbs', {'aria-label': 'Breadcrumb'}, link('', {}, 'Summary'), steps.map(step => [h('span', {'aria-hidden': 'true'}, ' / '), step]));

// left holds where the reader was in each entry of the history, for the way back. It starts with the places from before a reload.
const left = new Map(recall('sessionStorage', 'places') ?? []);
// entry names the current entry of the history, and drawn the view that is shown. presses lists that view's pressed expanders.
let entry, drawn, presses = [], visits = 0;

// start draws the page. views maps a view's name to the function that draws it, and name ends the window's title.
function start({name, views, links, banners}) {
  add(document.body,
    h('header', h('button.skip', {type: 'button', click: () => main.querySelector('h1').focus()}, 'Skip to the content'),
      h('div.top', h('span.brand', 'keep', h('span', '/'), 'cut'), h('nav', {'aria-label': 'Report'}, link('', {}, 'Summary'), links), themeButton()),
      banners),
    main);
  history.scrollRestoration = 'manual';
  addEventListener('hashchange', () => show(views, name));
  addEventListener('click', followAgain);
  main.addEventListener('click', notePress, {capture: true});
  addEventListener('pagehide', () => {
    notePlace();
    remember('sessionStorage', 'places', [...left].map(([key, {y, presses}]) => [key, {y, presses}]));
  });
  show(views, name);
}

function notePress({target}) {
  const expander = target.closest(EXPANDERS);
  if (expander) presses.push(expandersIn(main).indexOf(expander));
}

function notePlace() {
  if (!entry) return;
  left.delete(entry);
  left.set(entry, {y: scrollY, presses, nodes: [...main.childNodes], focus: document.activeElement});
  if (left.size > 30) left.delete(left.keys().next().value);
}

// followAgain serves a link to the current address, for which the browser reports no change.
function followAgain(event) {
  const clicked = event.target.closest('a')?.getAttribute('href');
  if (clicked !== location.hash || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  goTo(parseAddress(clicked).at);
}

function parseAddress(address) {
  const [name, text] = address.replace(/^#\/?/, '').split('?');
  const query = new URLSearchParams(text);
  const at = query.get('at');
  query.delete('at');
  return {name, query, at};
}

// goTo moves the reader to the element whose id is at, or else to the top of the view.
function goTo(at) {
  const target = at && main.querySelector('#' + CSS.escape(at));
  if (!target) {
    main.querySelector('h1').focus({preventScroll: true});
    scrollTo(0, 0);
  } else if (target.matches('select')) {
    target.focus();
  } else {
    (target.matches('[tabindex]') ? target : target.querySelector('[tabindex]'))?.focus({preventScroll: true});
    target.scrollIntoView();
  }
}

async function draw(view, query) {
  try {
    return await view?.(query) ?? [crumbs(), title('This report has no such page')];
  } catch (error) {
    reportError(error);
    return [crumbs(), title('This view could not be shown'), h('p', 'The file may be damaged, or the browser too old. ', h('code', String(error)))];
  }
}

async function show(views, pageName) {
  const visit = ++visits, first = !entry, address = location.hash;
  notePlace();
  if (!history.state) history.replaceState(String(Math.random()), '');
  const before = left.get(history.state);
  const {name, query, at} = parseAddress(address);
  const view = `${name}?${query}`;
  if (before?.nodes) {
    main.replaceChildren(...before.nodes);
    presses = before.presses;
  } else if (view !== drawn) {
    const nodes = await draw(views.get(name), query);
    if (visit !== visits) return;
    main.replaceChildren();
    add(main, nodes);
    presses = [];
    replay(main, before?.presses ?? []);
  }
  entry = history.state;
  drawn = view;
  document.title = `${main.querySelector('h1').textContent} · keepcut ${visible(pageName)}`;
  if (before) {
    before.focus?.focus({preventScroll: true});
    scrollTo(0, before.y);
  } else if (at || !first) {
    goTo(at);
  }
  main.dataset.address = address;
}
