package instruction

import (
	"cmp"
	"fmt"
	"path"
	"strings"
)

// A Listing is the entry by which every request offers a skill, a subagent or a command to the model.
// The zero Listing means that the file is not listed.
type Listing struct {
	// Name is all that remains of the entry if the harness drops the description.
	Name string
	// Description is the text that the harness sends. If that is less than the file's own description, Note says why.
	Description, Note string
	// Bulleted means that the request has the entry as "- Name: Description".
	Bulleted bool
}

// Text returns the entry.
func (l Listing) Text() string {
	if l.Description == "" {
		return l.Name
	}
	return l.Name + ": " + l.Description
}

// Listable reports whether a harness offers files of this kind by name, and sends their text only on use.
func (k Kind) Listable() bool { return k == Skill || k == Agent || k == Command }

// listing returns the entry that the harness makes of a file.
func (l Loading) listing(f Found) Listing {
	if !f.Kind.Listable() {
		return Listing{}
	}
	if l.List != nil {
		return l.List(f)
	}
	return DefaultListing(f)
}

// DefaultListing returns a skill's or a subagent's name and description. A command is not listed.
func DefaultListing(f Found) Listing {
	if f.Kind == Command || f.Header("disable-model-invocation") == "true" {
		return Listing{}
	}
	name := strings.TrimSuffix(path.Base(f.Path), path.Ext(f.Path))
	if f.Kind == Skill {
		name = path.Base(path.Dir(f.Path))
	}
	return Listing{Name: cmp.Or(f.Header("name"), name), Description: f.Header("description")}
}

// onDemand returns the reach of a file that is sent when it is used.
func (l Loading) onDemand(f Found) Reach {
	listing := l.listing(f)
	reason := fmt.Sprintf("a %s: listed always, its body sent when the agent uses it", f.Kind)
	switch {
	case listing.Name == "":
		reason = fmt.Sprintf("a %s that is not listed, and is sent only when a prompt invokes it", f.Kind)
	case listing.Note != "":
		reason = fmt.Sprintf("a %s %s", f.Kind, listing.Note)
	}
	return Reach{Delivery: OnDemand, Reason: reason}
}

// Listing returns the entry that every request of a harness has for f. It is zero unless f is sent on demand.
func (s *Set) Listing(f *File, harness string) Listing {
	reach := f.Reach[harness]
	if reach.Delivery != OnDemand || reach.ListedLater {
		return Listing{}
	}
	return s.Loading(harness).listing(Found{Path: reach.Paths[0], Kind: f.Kind, Data: f.Data})
}
