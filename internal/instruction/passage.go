package instruction

import (
	"bytes"
	"path"
	"path/filepath"
	"slices"
)

// A Passage is a part of a settings file that holds text for the model, or that names a file of
// such text. The settings must stay valid when the passage is removed.
type Passage struct {
	// File is the path of the settings file, and Start and End are offsets in that file.
	File       string
	Start, End int
	// Name is the setting's name, and Text is what the harness sends.
	Name, Text string
	// Target is set, in place of Text, if the passage names a file. It is that file's path from the top of the repository.
	Target string
	// OnDemand means that the text is sent only when the agent uses a subagent or a command.
	OnDemand bool
}

func (p Passage) reach() Reach {
	if p.OnDemand {
		return Reach{Delivery: OnDemand, Reason: "sent only when its subagent or command is used"}
	}
	return Reach{Delivery: Always}
}

// WithoutPassages returns the content of the settings file at name, without any of its passages.
func (l Loading) WithoutPassages(name string, data []byte) []byte {
	d := draft{data: data, kept: slices.Repeat([]bool{true}, len(data))}
	for _, p := range l.Passages {
		if p.File == name && p.End <= len(data) {
			d.set(false, byteRange{p.Start, p.End})
		}
	}
	return d.text()
}

// passages finds the settings files that hold text or name files of text.
// Such a file stays in every arm, and loses only the passages that the arm lacks.
func (f *finder) passages(l Loader) {
	for _, p := range l.Passages {
		var target *File
		if p.Target != "" {
			if !filepath.IsLocal(p.Target) {
				continue
			}
			target = f.add(l, path.Clean(p.Target), Style, p.reach())
			if target == nil {
				continue
			}
		}
		file := f.add(l, p.File, Settings, Reach{Delivery: Always})
		if file == nil || p.End > len(file.Data) { // an arm's copy may be shorter than the file that was configured
			continue
		}
		file.Stays = true
		switch {
		case target != nil:
			file.imports = append(file.imports, &importRef{start: p.Start, end: p.End, from: file, to: target})
		case !slices.Contains(file.passages, p): // two harnesses may read one file
			file.passages = append(file.passages, p)
		}
	}
}

// dividePassages makes each passage of text in a settings file a piece, the smallest part that an arm can remove.
// The rest of the file is in no unit, and so is never removed.
func (s *Set) dividePassages(f *File) {
	for _, p := range f.passages {
		name := unique(slug(p.Name, "setting"), func(name string) bool { return f.anchors[name] != pieceRange{} })
		own := pieceRange{len(s.pieces), len(s.pieces) + 1}
		s.pieces = append(s.pieces, piece{file: f, section: name, item: name})
		f.anchors[name] = own
		f.spans = append(f.spans, span{start: p.Start, end: p.End, pieceRange: own})
	}
}

// renderPassages returns a settings file without the passages that sub lacks, or that name a file which is gone.
func (f *File) renderPassages(sub Subset, present map[*File]bool) []byte {
	d := draft{data: f.Data, kept: slices.Repeat([]bool{true}, len(f.Data))}
	for _, sp := range f.spans {
		d.set(sub.any(sp.pieceRange), byteRange{sp.start, sp.end})
	}
	for _, ref := range f.imports {
		if !present[ref.to] {
			d.set(false, byteRange{ref.start, ref.end})
		}
	}
	return d.text()
}

// SettingsText returns what a harness sends of a unit of a settings file.
func (u Unit) SettingsText() []byte {
	return passageText(u.passages(), u.passageReach().Delivery)
}

func (u Unit) passages() []Passage { return u.File.passages[u.lo-u.File.lo : u.hi-u.File.lo] }

// passageReach returns Always if any passage of the unit is in every request, and otherwise OnDemand.
func (u Unit) passageReach() Reach {
	isAlways := func(p Passage) bool { return !p.OnDemand }
	return Passage{OnDemand: !slices.ContainsFunc(u.passages(), isAlways)}.reach()
}

// passagesIn returns the passages that remain in data, a rendering of a settings file, at their new offsets.
func (f *File) passagesIn(data []byte) []Passage {
	var left []Passage
	for _, p := range f.passages {
		source := f.Data[p.Start:p.End]
		p.Start = bytes.Index(data, source)
		p.End = p.Start + len(source)
		if p.Start >= 0 {
			left = append(left, p)
		}
	}
	return left
}

// passageText joins the text of the passages that have the given delivery.
func passageText(passages []Passage, delivery Delivery) []byte {
	var text []byte
	for _, p := range passages {
		if p.reach().Delivery == delivery {
			text = append(text, p.Text+"\n"...)
		}
	}
	return text
}
