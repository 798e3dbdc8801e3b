#!/usr/bin/env bash
# tier: A
# source: the README once linked to pages of the manual before they were written
cd "$(dirname "${BASH_SOURCE[0]}")/../.." || exit 3
for page in README.md docs/*.md examples/*/README.md; do
  for link in $(grep -oE '\]\([^)#]+' "$page" | cut -c3- | grep -v ://); do
    [ -e "$(dirname "$page")/$link" ] || { echo "$page links to $link, which is not there" >&2; exit 1; }
  done
done
