
// An ablation's patch, and the ways to take it out of the page.

function patchSection() {
  const {patch} = data;
  if (!patch) return doc.saved_tokens > 0 && section('patch', 'The patch', 'This run stored none.');
  const status = h('span.small', {role: 'status'});
  const lead = [h('code', `keepcut prune ${doc.run}`), ' prints it', patch.doubts.length === 0
    ? [', and ', h('code', '--write'), ' applies it.']
    : [', but refuses to write it: ', patch.doubts.join('; '), '.']];
  return section('patch', 'The patch', lead,
    patch.redacted && h('p.banner', h('strong', 'Redacted.'), ' A secret was taken out of this copy, so ', h('code', 'git apply'),
      ' will refuse it. Get the patch from ', h('code', 'keepcut prune'), ', and remove the secret from the instructions.'),
    patch.warnings.length > 0 && h('ul.notes', patch.warnings.map(warning => h('li', warning))),
    h('p.actions',
      patch.copyable && h('button.button', {type: 'button', click: () => copyPatch(status)}, 'Copy'),
      h('button.button', {type: 'button', click: () => downloadPatch(status)}, 'Download'), status),
    excerpt('pre.diff', [{text: patch.text}], diffLines, 40));
}

async function downloadPatch(status) {
  const url = URL.createObjectURL(new Blob([await embeddedBytes('patch-bytes')], {type: 'text/x-patch'}));
  const name = `keepcut-${doc.run}.patch`;
  h('a', {href: url, download: name}).click();
  status.replaceChildren();
  add(status, data.patch.redacted ? 'Downloaded.' : ['To apply it: ', h('code', `git apply ${name}`)]);
}

async function copyPatch(status) {
  const text = new TextDecoder().decode(await embeddedBytes('patch-bytes'));
  if (!await copyText(text)) {
    status.textContent = 'The browser refused to copy. Use Download.';
  } else if (text.includes('\r')) {
    status.textContent = 'Copied. The patch has CRLF line ends, which pasting may change. If git apply refuses it, use Download.';
  } else {
    status.textContent = 'Copied.';
  }
}

// copyText reports whether it could put text on the clipboard. A page served over plain HTTP has only the older command.
async function copyText(text) {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    const supply = event => {
      event.clipboardData.setData('text/plain', text);
      event.preventDefault();
    };
    addEventListener('copy', supply);
    const copied = document.execCommand('copy');
    removeEventListener('copy', supply);
    return copied;
  }
}
