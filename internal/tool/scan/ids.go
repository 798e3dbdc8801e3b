package scan

import "hash/maphash"

// An idTable has an entry of 8 bytes for each id of a file. It keeps a 64-bit
// hash in place of the id: among five million, two are taken for one in fewer
// than one scan in a million. Its parts grow one at a time, so it is never held twice.
type idTable struct {
	seed  maphash.Seed
	parts [256]tablePart
}

type tablePart struct {
	entries []entry
	used    int
}

// An entry is flags in its low byte, and above them what the choice of a part
// leaves of a hash. It is 0 in a free place.
type entry uint64

const (
	taken entry = 1 << iota
	called
	answered
	shell    // the call is a shell call
	ownShell // of the CLI's own tool
	early    // its result came first, and has yet to be counted
)

func (e entry) has(flag entry) bool { return e&flag != 0 }

// at returns the entry for an id, which it adds if need be. The pointer is good until the next call.
func (t *idTable) at(id string) *entry {
	hash := maphash.String(t.seed, id)
	part := &t.parts[byte(hash)]
	if part.used >= len(part.entries)*7/8 {
		part.grow()
	}
	e := place(part.entries, entry(hash))
	if *e == 0 {
		*e = entry(hash)&^0xff | taken
		part.used++
	}
	return e
}

func (p *tablePart) grow() {
	grown := make([]entry, len(p.entries)*5/4+8)
	for _, e := range p.entries {
		if e != 0 {
			*place(grown, e) = e
		}
	}
	p.entries = grown
}

// place probes linearly for the entry with e's hash, or else a free one.
func place(entries []entry, e entry) *entry {
	for i := int(uint64(e>>8) % uint64(len(entries))); ; i++ {
		if i == len(entries) {
			i = 0
		}
		if entries[i] == 0 || entries[i]>>8 == e>>8 {
			return &entries[i]
		}
	}
}
