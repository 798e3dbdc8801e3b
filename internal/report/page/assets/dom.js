'use strict';
// Elements. Every string becomes a text node here, and nowhere else.

// What could act on a terminal, reorder text or hide in it. Tabs and line ends are harmless.
const UNSEEN = /([\0-\x08\x0b-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060\u2066-\u2069\ufeff\u{e0000}-\u{e007f}])/gu;

function spell(character) {
  const code = character.codePointAt(0), hex = code.toString(16);
  return code < 0x80 ? '\\x' + hex.padStart(2, '0') : code <= 0xffff ? '\\u' + hex.padStart(4, '0') : `\\u{${hex}}`;
}

const visible = text => text.replace(UNSEEN, spell);

// add appends children: nodes, text or lists of them. False, null and undefined stand for nothing.
function add(parent, ...children) {
  for (const child of children.flat(Infinity)) {
    if (child instanceof Node) {
      parent.append(child);
    } else if (child !== false && child != null) {
      String(child).replaceAll('\r\n', '\n').split(UNSEEN).forEach((piece, i) => {
        if (i % 2) parent.append(parent instanceof SVGElement ? spell(piece) : h('span.unseen', spell(piece)));
        else if (piece) parent.append(piece);
      });
    }
  }
  return parent;
}

function fill(element, classes, children) {
  if (classes.length) element.setAttribute('class', classes.join(' '));
  if (children[0]?.constructor === Object) {
    for (const [name, value] of Object.entries(children.shift())) {
      if (typeof value === 'function') element.addEventListener(name, value);
      else if (name === 'style') Object.assign(element.style, value);
      else if (value !== false && value != null) element.setAttribute(name, visible(String(value)));
    }
  }
  return add(element, children);
}

// h('a.big', {href}, ...children) makes an element; the attributes are optional. svg is the same for drawings.
function h(name, ...children) {
  const [tag, ...classes] = name.split('.');
  return fill(document.createElement(tag), classes, children);
}

function svg(name, ...children) {
  const [tag, ...classes] = name.split('.');
  return fill(document.createElementNS('http://www.w3.org/2000/svg', tag), classes, children);
}

// to returns the address of a view. Every link is made here, so each stays within the page.
function to(view, query = {}) {
  const text = String(new URLSearchParams(Object.entries(query).filter(([, value]) => value != null)));
  return `#/${view}${text && '?' + text}`;
}

const link = (view, query, ...children) => h('a', {href: to(view, query)}, children);

const title = (...children) => h('h1', {tabindex: -1}, children);

function section(id, heading, lead, ...children) {
  return h('section', {id}, h('h2', {tabindex: -1}, heading), lead && h('p.lead', lead), children);
}

// menu returns a labelled list of choices, each of which leads to a view. The new view's menu keeps the focus.
function menu(id, label, choices) {
  const change = ({target}) => {
    const {view, query} = choices[target.selectedIndex];
    const address = to(view, {...query, at: id});
    target.form.reset(); // so that the way back finds the menu as it was
    location.hash = address;
  };
  return h('form', h('label.small', {for: id}, label), h('select', {id, change}, choices.map(c => h('option', {selected: !!c.chosen && ''}, visible(c.text)))));
}

// embeddedBytes returns the content of a base64 element at the end of the file, once the browser has read that far.
async function embeddedBytes(id) {
  if (document.readyState === 'loading') await new Promise(read => addEventListener('DOMContentLoaded', read));
  return Uint8Array.from(atob(document.getElementById(id).textContent), c => c.charCodeAt(0));
}

// paged fills parent with the first items, and returns a button for more if there are any.
function paged(parent, items, render, first, step = 200) {
  let shown = 0;
  const show = n => {
    const nodes = items.slice(shown, shown += n).map(render);
    add(parent, nodes);
    button.textContent = `Show ${number(Math.min(step, items.length - shown))} more` + (items.length - shown > step ? ` of ${number(items.length - shown)}` : '');
    if (shown >= items.length) button.remove();
    return nodes;
  };
  const button = h('button.more', {type: 'button', click() {
    const [next] = show(step);
    next.tabIndex = -1;
    next.focus({preventScroll: true});
  }});
  show(items.length <= first + 2 ? items.length : first);
  return shown < items.length && button;
}

function list(name, items, render, first) {
  const element = h(name);
  return [element, paged(element, items, render, first)];
}

// table takes a function from an item to its cells, of which the first names the row.
// On a narrow screen each row becomes a card, in which the cells carry their headings.
function table(name, headings, items, cells, first = 50) {
  const body = h('tbody');
  const more = paged(body, items, item => h('tr', cells(item).map((cell, i) =>
    i ? h('td', {'data-label': headings[i]}, h('div', cell)) : h('th', {scope: 'row'}, cell))), first);
  return [h('div.scroll', {tabindex: headings.length > 7 && 0},
    h(name, h('thead', h('tr', headings.map(text => h('th', {scope: 'col'}, text)))), body)), more];
}

// folded cuts a tall block short until it is asked for.
function folded(block, text, lines = 16) {
  const n = text.trimEnd().split('\n').length;
  if (n <= lines + 4 && text.length <= 160 * lines) return block;
  const box = h('div.folded', block), label = n > lines ? `Show all ${number(n)} lines` : 'Show all';
  box.style.setProperty('--lines', lines);
  return [box, h('button.more', {type: 'button', 'aria-expanded': 'false', click({target}) {
    const top = target.getBoundingClientRect().top;
    const open = !box.classList.toggle('folded');
    target.setAttribute('aria-expanded', open);
    target.textContent = open ? 'Show less' : label;
    // Folding takes away text above the button, so the window follows the button.
    if (!open) scrollBy(0, target.getBoundingClientRect().top - top);
  }}, label)];
}

const whole = parts => (parts ?? []).map(part => part.text).join('');

// excerpt shows a text that the page may hold only the ends of.
function excerpt(name, parts, render = text => text.trimEnd(), lines) {
  if (!parts) return null;
  const skipped = parts[1]?.skipped;
  return [
    folded(h(name, parts.map(part => [part.skipped && h('span.skipped', `${count(part.skipped, 'byte')} left out`), render(part.text)])), whole(parts), lines),
    skipped && h('p.small', `Shortened: ${count(skipped, 'byte')} of the middle are in the stored run, and not in this page.`),
  ];
}

function diffLines(text) {
  let header = false;
  return text.replace(/\r?\n$/, '').split(/\r?\n/).map(line => {
    header = line.startsWith('diff ') || header && !line.startsWith('@@');
    return h('span.line.' + (header ? 'head' : {'+': 'added', '-': 'removed', '@': 'hunk'}[line[0]] ?? 'same'), line + '\n');
  });
}

const facts = pairs => h('dl.facts', pairs.filter(pair => pair?.[1]).map(([name, value]) => h('div', h('dt', name), h('dd', value))));

// span draws an estimate and its interval on a scale. The figures always stand beside it.
function span(tone, value, low, high, from, upTo) {
  const x = v => 100 * (Math.min(Math.max(v, from), upTo) - from) / (upTo - from || 1) + '%';
  return svg('svg.span.' + tone, {width: '100%', height: 18, 'aria-hidden': 'true'},
    svg('line.grid', {x2: '100%', y1: 9, y2: 9}), svg('line.zero', {x1: x(0), x2: x(0), y1: from < 0 ? -10 : 3, y2: from < 0 ? 28 : 15}),
    low != null && svg('line.interval', {x1: x(low), x2: x(high), y1: 9, y2: 9}), svg('circle.mark', {cx: x(value), cy: 9, r: 4.5}));
}

// source shows instructions as they are written, with their headings in bold.
function source(text, lines) {
  const clean = text.replace(/^\ufeff/, '').replace(/^(\r?\n)+/, '').trimEnd();
  return folded(h('pre', clean.split(/^(#{1,6} [^\r\n]*)/m).map((piece, i) => i % 2 ? h('strong', piece) : piece)), clean, lines);
}
