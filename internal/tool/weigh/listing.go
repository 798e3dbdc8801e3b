package weigh

import (
	"fmt"
	"sort"

	"github.com/keepcut/keepcut/internal/harness/scripted"
	"github.com/keepcut/keepcut/internal/instruction"
)

// correctListing returns what the request shows of a file that a harness offers by name.
func (s *Sight) correctListing(
	f *instruction.File,
	reach instruction.Reach,
	l instruction.Listing,
) (instruction.Reach, instruction.Listing) {
	switch {
	case reach.Delivery == instruction.Never:
		usual := instruction.DefaultListing(instruction.Found{Path: f.Path, Kind: f.Kind, Data: f.Data})
		if usual.Description != "" && s.described(usual) && s.sent(usual.Name) && f.Kind == instruction.Skill && !s.twin[f] {
			return instruction.Reach{Delivery: instruction.OnDemand, Reason: "a skill that the request lists"}, usual
		}
		return reach, l
	case l.Name == "":
		return reach, l
	case f.Subject != "": // the request was made without the subjects of cases
		return reach, instruction.Listing{}
	}
	sent := s.listed(l)
	if sent.Note != l.Note {
		reach.Reason = fmt.Sprintf("a %s %s", f.Kind, sent.Note)
	}
	return reach, sent
}

// listed returns as much of a predicted listing as the request has.
func (s *Sight) listed(l instruction.Listing) instruction.Listing {
	name := l.Name
	described := s.described(l)
	if l.Bulleted && s.sent("- "+l.Name) { // its own entry counts, since descriptions often start alike
		name = "- " + l.Name
		described = l.Description == "" || s.sent(name+":")
	}
	switch {
	case !described && !s.sent(name), !l.Bulleted && !s.sent(name):
		return instruction.Listing{Note: "that the request does not list"}
	case !described:
		return instruction.Listing{Name: l.Name, Note: "listed by name only: its description was dropped from the request"}
	case !l.Bulleted:
		return l
	}
	description := []rune(scripted.Flatten(l.Description))
	length := sort.Search(len(description), func(n int) bool { return !s.sent(name + ": " + string(description[:n+1])) })
	if cut := string(description[:length]) + "…"; length < len(description) && s.sent(name+": "+cut) {
		return instruction.Listing{Name: l.Name, Description: cut, Note: "whose description is cut short in the request"}
	}
	return l
}

// described reports whether the request has the opening of a listing's description.
func (s *Sight) described(l instruction.Listing) bool {
	const opening = 60 // enough of a description to know it by
	description := scripted.Flatten(l.Description)
	return s.sent(description[:min(len(description), opening)])
}
