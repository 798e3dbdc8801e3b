
// Numbers as text. The script writes only whole numbers: a figure that needs rounding comes ready from Go.

const grouped = new Intl.NumberFormat('en-US');
const number = n => grouped.format(n);
const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? '' : 's'}`;
const sum = (items, of) => items.reduce((total, item) => total + of(item), 0);
const unknown = () => h('span.unknown', 'unknown');

// typeset turns the hyphen before a negative figure into a minus sign.
const typeset = text => text.replace(/(?<=^|[ (])-(?=\$?\d)/g, '−');
