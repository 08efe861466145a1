// Package order sorts slices with one copy of the code. Package slices compiles its sorts
// anew for each struct type, and every run of Kerf maps those 10 to 20 KB, used or not.
// It remains the better choice for strings and pointers, whose copies exist anyway.
package order

import "sort"

// Sort sorts items in place, keeping the order of those that compare equal.
func Sort[T any](items []T, compare func(a, b T) int) {
	sort.SliceStable(items, func(i, j int) bool { return compare(items[i], items[j]) < 0 })
}
