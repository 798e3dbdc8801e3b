#!/usr/bin/env bash
# tier: A
# source: a sample of a released format proves nothing once it has been made again
cd "$(dirname "${BASH_SOURCE[0]}")/../../e2e/testdata/stored" || exit 3
command -v sha256sum >/dev/null || { echo "sha256sum is not installed" >&2; exit 2; }
sha256sum --check --quiet SHA256SUMS >&2 || exit 1
