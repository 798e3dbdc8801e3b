// Package lists has the operations on slices that the standard library lacks.
package lists

// Distinct returns the items of list without repeats, in the order of their first appearance.
func Distinct[T comparable](list []T) []T {
	var distinct []T
	seen := map[T]bool{}
	for _, item := range list {
		if !seen[item] {
			seen[item] = true
			distinct = append(distinct, item)
		}
	}
	return distinct
}

// FirstNonEmpty returns list if it has any items, and otherwise fallback.
func FirstNonEmpty[T any](list, fallback []T) []T {
	if len(list) > 0 {
		return list
	}
	return fallback
}
