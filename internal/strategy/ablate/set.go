package ablate

// A set has a byte for each unit, 1 if the unit is in it. Being a string, it
// can be shared, compared and used as a key.
type set string

func setOf(n int, has func(u int) bool) set {
	b := make([]byte, n)
	for u := range b {
		if has(u) {
			b[u] = 1
		}
	}
	return set(b)
}

// listed returns the set of the units in any list, ignoring those out of range.
func listed(n int, lists ...[]int) set {
	b := make([]byte, n)
	for _, list := range lists {
		for _, u := range list {
			if 0 <= u && u < n {
				b[u] = 1
			}
		}
	}
	return set(b)
}

func (s set) has(u int) bool           { return s[u] == 1 }
func (s set) with(units ...int) set    { return s.put(1, units) }
func (s set) without(units ...int) set { return s.put(0, units) }

func (s set) put(v byte, units []int) set {
	b := []byte(s)
	for _, u := range units {
		b[u] = v
	}
	return set(b)
}

// digits writes the set with a "1" or a "0" for each unit.
func (s set) digits() string {
	text := []byte(s)
	for u := range text {
		text[u] += '0'
	}
	return string(text)
}
