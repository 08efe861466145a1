package slash

// Nearest returns the one of names that typed is most likely a slip for, or "".
func Nearest(typed string, names []string) (nearest string) {
	const longest = 64
	typed = typed[:min(len(typed), longest)]
	least := 1 + len(typed)/5
	mostShared := -1
	for _, name := range names {
		shared := 0 // a tie goes to the name that starts more like it
		for shared < min(len(name), len(typed)) && name[shared] == typed[shared] {
			shared++
		}
		if d := Distance(typed, name); d < least || (d == least && shared > mostShared) {
			nearest = name
			least = d
			mostShared = shared
		}
	}
	return nearest
}

// Distance counts the letters to add, drop, change or swap, to make one word the other.
func Distance(a, b string) int {
	d := make([][]int, len(a)+1)
	for i := range d {
		d[i] = make([]int, len(b)+1)
		for j := range d[i] {
			switch {
			case i == 0 || j == 0:
				d[i][j] = i + j
			case a[i-1] == b[j-1]:
				d[i][j] = d[i-1][j-1]
			case min(i, j) > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1]: // two are swapped
				d[i][j] = 1 + min(d[i-2][j-2], d[i-1][j], d[i][j-1])
			default:
				d[i][j] = 1 + min(d[i-1][j-1], d[i-1][j], d[i][j-1])
			}
		}
	}
	return d[len(a)][len(b)]
}
