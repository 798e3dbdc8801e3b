
// What the page remembers across a reload: the theme, and the reader's place.

// recall and remember use a browser's storage, which a sandboxed frame or a privacy setting may refuse. The page then forgets.
function recall(storage, key) {
  try {
    return JSON.parse(window[storage].getItem('keepcut-' + key));
  } catch {
    return null;
  }
}

function remember(storage, key, value) {
  try {
    window[storage].setItem('keepcut-' + key, JSON.stringify(value));
  } catch {}
}

// themeButton applies the stored theme, and returns the button that changes it. Choosing the system's theme follows the system again.
function themeButton() {
  const root = document.documentElement;
  root.dataset.theme = recall('localStorage', 'theme') ?? '';
  return h('button', {type: 'button', click() {
    const system = matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light';
    const next = (root.dataset.theme || system) === 'dark' ? 'light' : 'dark';
    root.dataset.theme = next === system ? '' : next;
    remember('localStorage', 'theme', root.dataset.theme);
  }}, 'Light / dark');
}

// The controls that make a view longer or shorter. A place is a scroll position, and the presses of these that came before it.
const EXPANDERS = 'button.more, summary';
const expandersIn = parent => [...parent.querySelectorAll(EXPANDERS)];

// replay presses a view's expanders again. Each press is the expander's index at the time of the press.
function replay(parent, presses) {
  for (const index of presses) expandersIn(parent)[index]?.click();
}
