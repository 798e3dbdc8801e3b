// Package weigh finds out what each instruction costs, and whether it reaches
// the model, by reading the request that the real CLI sends to a scripted model.
package weigh

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/base/tokens"
	"github.com/keepcut/keepcut/internal/harness/scripted"
	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/plan"
	"github.com/keepcut/keepcut/internal/run/fidelity"
	"github.com/keepcut/keepcut/internal/run/lab"
	"github.com/keepcut/keepcut/internal/spec"
)

// A Document is what weigh found. Its token counts are estimates, except in Live.
type Document struct {
	Schema    int    `json:"schema"`
	Estimated bool   `json:"estimated"`
	Units     []Unit `json:"units"`
	Loads     []Load `json:"loads"`
	// Groups are the units that several folders have word for word.
	Groups []Group `json:"groups,omitempty"`
	// Gate is nil unless a limit was set.
	Gate *Gate `json:"gate,omitempty"`
	// Faults are the files whose text the arm full lacks, or the arm bare has.
	Faults []fidelity.Fault `json:"faults,omitempty"`
}

// A Place is a folder as one harness sees it.
type Place struct {
	Folder  string `json:"folder"`
	Harness string `json:"harness"`
}

// A Unit is the weight of one instruction.
type Unit struct {
	ID   string `json:"id"`
	File string `json:"file"`
	Place
	Bytes    int                  `json:"bytes"`
	Tokens   int                  `json:"tokens"`
	Delivery instruction.Delivery `json:"delivery"`
	Reason   string               `json:"reason,omitempty"`
	// Load counts the unit's tokens that are in every request; for a skill, the tokens of its listing.
	// Share is Load as a part of all units' loads.
	Load  int     `json:"load_tokens"`
	Share float64 `json:"share"`
	// ListingCut means that requests lack some or all of its listing. Reason says how.
	ListingCut bool `json:"listing_cut,omitempty"`

	text spec.Digest
}

// A Load is the size of what every request carries, for one folder and harness.
type Load struct {
	Place
	Version string `json:"version,omitempty"`
	// Predicted says why no request was read, or is "". Without a request, every figure comes from the known loading rules.
	Predicted string `json:"predicted,omitempty"`
	// Instructions is the sum over the units, and Fixed the CLI's own prompt and tools. Fixed is nil if Predicted is set.
	Instructions int   `json:"instruction_tokens"`
	Fixed        *int  `json:"fixed_tokens"`
	Arms         []Arm `json:"arms"`
}

// An Arm is the size of an arm's first request, and how it differs from the full set's.
type Arm struct {
	Arm    string `json:"arm"`
	Bytes  int    `json:"bytes"`
	Tokens int    `json:"context_tokens"`
	Diff   int    `json:"diff"`
	Live   *Live  `json:"live,omitempty"`
}

// A Group is one text in several folders. Total is its tokens times its copies.
type Group struct {
	ID      string   `json:"id"`
	Harness string   `json:"harness"`
	Tokens  int      `json:"tokens"`
	Copies  int      `json:"copies"`
	Total   int      `json:"total_tokens"`
	Folders []string `json:"folders"`
}

// Add weighs a folder on each of its harnesses. The plan's first arm is the full set.
func (d *Document) Add(ctx context.Context, p *plan.Plan, lab *lab.Lab) error {
	d.Schema = spec.Schema
	d.Estimated = true
	for i, h := range p.Project.InUse {
		load := Load{Place: Place{input.Display(p.Project.Config.Dir), h.Name}, Predicted: p.Unobservable(ctx, h)}
		load.Version = p.Stored.Harnesses[i].Version
		var seen *Capture
		if load.Predicted == "" {
			var err error
			seen, err = CaptureRequests(ctx, p, lab, h.Name, true)
			if ctx.Err() != nil {
				return ctx.Err()
			} else if err != nil {
				load.Predicted = err.Error()
			}
		}
		units := weighUnits(p, load.Place, seen)
		for _, u := range units {
			load.Instructions += u.Load
		}
		for i := range units {
			units[i].Share = float64(units[i].Load) / float64(max(load.Instructions, 1))
		}
		load.weighArms(p, seen)
		d.Units = append(d.Units, units...)
		d.Loads = append(d.Loads, load)
	}
	d.group()
	return nil
}

func weighUnits(p *plan.Plan, place Place, seen *Capture) []Unit {
	units := []Unit{}
	for _, u := range p.Project.Instructions.Units {
		reach := p.Project.Instructions.ReachOf(u, place.Harness)
		listing := p.Project.Instructions.Listing(u.File, place.Harness)
		switch {
		case seen == nil:
		case u.File.Kind.Listable() && reach.Delivery != instruction.Always:
			reach, listing = seen.correctListing(u.File, reach, listing)
		default:
			reach = seen.correct(u, reach, place.Harness)
		}
		w := Unit{
			ID:       u.ID,
			File:     u.File.Path,
			Place:    place,
			Bytes:    len(u.Text()),
			Tokens:   p.Project.Tokens(u, place.Harness),
			Delivery: reach.Delivery,
			Reason:   reach.Reason,
			text:     spec.Hash([]byte(scripted.Flatten(string(u.Body())))),
		}
		if w.Delivery == instruction.Always {
			w.Load = w.Tokens
		} else {
			w.Load = tokens.Count(listing.Text())
			w.ListingCut = listing.Note != ""
		}
		units = append(units, w)
	}
	shareOut(p.Project.Instructions, place.Harness, units)
	slices.SortStableFunc(units, func(a, b Unit) int { return b.Tokens - a.Tokens })
	return units
}

// correct returns a unit's reach as the request shows it. Where the request and the prediction disagree, the request wins.
func (s *Capture) correct(u instruction.Unit, predicted instruction.Reach, harness string) instruction.Reach {
	if u.File.Kind == instruction.Settings && predicted.Delivery == instruction.Always && !s.sent(instruction.Signature(u.SettingsText())) {
		return instruction.Reach{Delivery: instruction.OnDemand, Reason: "not in the first request that " + harness + " sent"}
	}
	// The marker shows whether the CLI loaded the unit's file. The signature, the unit's longest line, shows whether the
	// unit itself was sent.
	marker, marked := s.markers[u.File]
	signature := scripted.Flatten(instruction.Signature(u.Body()))
	arrived := s.sent(marker) // the unit's file was loaded
	switch {
	case !marked || arrived && signature == "": // the request cannot show whether the unit was sent
	case arrived && s.sent(signature):
		if predicted.Delivery != instruction.Never || u.File.Reach[harness].Delivery == instruction.Never {
			return instruction.Reach{Delivery: instruction.Always}
		}
	case predicted.Delivery != instruction.Always: // absent, as predicted
	case arrived:
		// The file was loaded, but the signature is missing. A CLI's size limit can fall inside a unit, which then arrives in part.
		firstLine, _, _ := strings.Cut(strings.TrimSpace(string(instruction.Stripped(u.Body()))), "\n")
		if s.sent(firstLine) {
			return instruction.Reach{Delivery: instruction.Always, Reason: "only its start was in the request"}
		}
		return instruction.Reach{Delivery: instruction.Never, Reason: "its file was cut short before it"}
	default:
		return instruction.Reach{Delivery: instruction.Never, Reason: fmt.Sprintf("not in the request that %s sent", harness)}
	}
	return predicted
}

func (l *Load) weighArms(p *plan.Plan, seen *Capture) {
	size := func(r scripted.Request) int { return tokens.Count(r.Text()) + tokens.Count(r.ToolText) }
	if seen != nil {
		l.Fixed = new(size(seen.Bare))
	}
	for i, arm := range p.Resolved {
		files := arm.Files[l.Harness]
		a := Arm{Arm: arm.Name, Bytes: files.Bytes()}
		if seen != nil {
			a.Tokens = size(seen.Arms[i])
		} else {
			a.Tokens = tokens.Count(string(p.Project.Instructions.Sent(files, l.Harness))) + tokens.Count(arm.SystemPrompt)
		}
		l.Arms = append(l.Arms, a)
		if i > 0 {
			l.Arms[i].Diff = a.Tokens - l.Arms[0].Tokens
		}
	}
}

// group sets Groups to the units whose text is the same in several folders.
func (d *Document) group() {
	type key struct {
		harness string
		text    spec.Digest
	}
	d.Groups = nil
	index := map[key]int{}
	for _, u := range d.Units {
		if u.Delivery == instruction.Never {
			continue
		}
		i, ok := index[key{u.Harness, u.text}]
		if !ok {
			i = len(d.Groups)
			d.Groups = append(d.Groups, Group{ID: u.ID, Harness: u.Harness, Tokens: u.Tokens})
			index[key{u.Harness, u.text}] = i
		}
		if g := &d.Groups[i]; !slices.Contains(g.Folders, u.Folder) {
			g.Folders = append(g.Folders, u.Folder)
			g.Copies++
			g.Total += g.Tokens
		}
	}
	d.Groups = slices.DeleteFunc(d.Groups, func(g Group) bool { return g.Copies < 2 })
	slices.SortStableFunc(d.Groups, func(a, b Group) int { return cmp.Compare(b.Total, a.Total) })
}
