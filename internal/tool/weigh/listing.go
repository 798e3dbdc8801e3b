package weigh

import (
	"fmt"
	"sort"

	"github.com/keepcut/keepcut/internal/harness/scripted"
	"github.com/keepcut/keepcut/internal/instruction"
)

// correctListing corrects the predicted reach and listing of a file that the model loads by name, such as a skill,
// by what the real request holds. The reach says whether and when the file gets to the model. The listing is the file's
// name and description, which every request carries so that the model can ask for the file.
func (s *Capture) correctListing(
	f *instruction.File,
	reach instruction.Reach,
	listing instruction.Listing,
) (instruction.Reach, instruction.Listing) {
	switch {
	case reach.Delivery == instruction.Never:
		usual := instruction.DefaultListing(instruction.Found{Path: f.Path, Kind: f.Kind, Data: f.Data})
		inRequest := usual.Description != "" && s.described(usual) && s.sent(usual.Name)
		if inRequest && f.Kind == instruction.Skill && !s.duplicate[f] {
			return instruction.Reach{Delivery: instruction.OnDemand, Reason: "a skill that the request lists"}, usual
		}
		return reach, listing
	case listing.Name == "":
		return reach, listing
	case f.Subject != "": // the request was made without the plugins and skills that cases test
		return reach, instruction.Listing{}
	}
	sent := s.listed(listing)
	if sent.Note != listing.Note {
		reach.Reason = fmt.Sprintf("a %s %s", f.Kind, sent.Note)
	}
	return reach, sent
}

// listed returns as much of a predicted listing as the request has.
func (s *Capture) listed(listing instruction.Listing) instruction.Listing {
	name := listing.Name
	described := s.described(listing)
	if listing.Bulleted && s.sent("- "+listing.Name) { // look for this entry's own bullet, since descriptions often start alike
		name = "- " + listing.Name
		described = listing.Description == "" || s.sent(name+":")
	}
	switch {
	case !described && !s.sent(name), !listing.Bulleted && !s.sent(name):
		return instruction.Listing{Note: "that the request does not list"}
	case !described:
		return instruction.Listing{Name: listing.Name, Note: "listed by name only: its description was dropped from the request"}
	case !listing.Bulleted:
		return listing
	}
	// A CLI may shorten a description and end it with "…". Find the longest start of the description that the request has.
	description := []rune(scripted.Flatten(listing.Description))
	length := sort.Search(len(description), func(n int) bool { return !s.sent(name + ": " + string(description[:n+1])) })
	if cut := string(description[:length]) + "…"; length < len(description) && s.sent(name+": "+cut) {
		return instruction.Listing{Name: listing.Name, Description: cut, Note: "whose description is cut short in the request"}
	}
	return listing
}

// described reports whether the request has the opening of a listing's description.
func (s *Capture) described(listing instruction.Listing) bool {
	const opening = 60 // enough of a description to recognise it
	description := scripted.Flatten(listing.Description)
	return s.sent(description[:min(len(description), opening)])
}
