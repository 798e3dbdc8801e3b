#!/usr/bin/env bash
# tier: A
# source: patterns compiled at start-up cost the guard's hook a millisecond on each of its two starts
cd "$(dirname "${BASH_SOURCE[0]}")/../.." || exit 3
found=$(grep -rnE --include='*.go' --exclude='*_test.go' '^(var )?[[:space:]]?[A-Za-z]+ += regexp\.MustCompile\([`"]|^func init\(\)' cmd internal)
[ -z "$found" ] || { echo "use pattern.Lazy, and no init: $found" >&2; exit 1; }
