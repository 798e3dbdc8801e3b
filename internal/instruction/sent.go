package instruction

import (
	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/spec"
)

// Sent predicts the instruction text of a harness's first request to the model. tree holds an arm's files, as Render returns them.
func (s *Set) Sent(tree spec.Tree, harness string) []byte {
	var sent []byte
	for _, f := range s.Files {
		reach := f.Reach[harness]
		if len(reach.Paths) == 0 {
			continue
		}
		content := tree[reach.Paths[0]]
		if content.Link != "" {
			content = tree[f.Target]
		}
		if text := f.sent(content.Data, reach, s.Loading(harness)); len(text) > 0 {
			sent = append(append(sent, text...), '\n')
		}
	}
	return sent
}

// SentWhole returns the text that a harness would send of f, if the harness sent f with every request.
func (s *Set) SentWhole(f *File, harness string) []byte {
	return f.sent(f.Data, Reach{Delivery: Always}, s.Loading(harness))
}

// sent returns the part of data that is in every request. data is f's content in one arm, and may lack some of f's text.
func (f *File) sent(data []byte, reach Reach, l Loading) []byte {
	switch {
	case reach.Delivery == OnDemand && !reach.ListedLater && data != nil:
		return []byte(l.listing(Found{Path: reach.Paths[0], Kind: f.Kind, Data: data}).Text())
	case reach.Delivery != Always || f.Kind == Part:
		return nil
	case f.Kind == Settings:
		return passageText(f.passagesIn(data), Always)
	case f.Kind == Style || f.Kind == Agent: // these are sent with their comments
		_, body := input.FrontMatter(data)
		return data[body:]
	case l.Strips:
		return Stripped(data)
	case l.MaxBytes > 0:
		return data[:min(len(data), l.MaxBytes)]
	}
	return data
}
