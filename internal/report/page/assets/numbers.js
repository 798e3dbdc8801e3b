
// Numbers as text.

const grouped = new Intl.NumberFormat('en-US', {maximumFractionDigits: 0});
const minus = text => /[1-9]/.test(text) ? text.replace('-', '−') : text.replace('-', '');
const number = x => minus(grouped.format(x));
const fixed = digits => x => minus(x.toFixed(digits));
const points = x => number(100 * x);
const percent = x => points(x) + '%';
const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? '' : 's'}`;
const signed = format => x => (x > 0 && /[1-9]/.test(format(x)) ? '+' : '') + format(x);
const range = (format, low, high) => low == null ? 'no interval' : `${format(low)} to ${format(high)}`;
const pValue = p => p < 0.0001 ? '< 0.0001' : '= ' + Number(p.toFixed(4));
const sum = (items, of) => items.reduce((total, item) => total + of(item), 0);
const unknown = () => h('span.unknown', 'unknown');

function dollars(x) {
  const size = Math.abs(x);
  return minus((x < 0 ? '-$' : '$') + (size >= 1000 ? number(size) : size.toFixed(size >= 0.0005 && size < 0.0995 ? 3 : 2)));
}
