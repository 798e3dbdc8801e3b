package grade

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/keepcut/keepcut/internal/base/pattern"
	"github.com/keepcut/keepcut/internal/spec"
)

var (
	markup = pattern.Lazy(`</?(?i:verdict|answer|result|response|reason|reasoning)>|\*+`)
	// verdictLine matches a verdict at the start of a line. After a verdict in capitals, the reason may follow
	// directly. After any other spelling, punctuation must come first. The groups are a label such as
	// "Verdict:", a verdict in capitals, and a verdict in any other spelling.
	verdictLine = pattern.Lazy("^[#\\s]*((?i:(?:(?:my|the|final) )*(?:verdict|answer|result))(?: is:?|:)\\s*)?[\"'`_\\[(]*" +
		"(?:(PASS|FAIL|UNSURE)[\"'`_\\])]*(?:$|[\\s.:,;!—–]+)|((?i:pass|fail|unsure))[\"'`_\\])]*(?:$|[.:!]|\\s+[-—–]\\s))")
	verdictWord = pattern.Lazy(`\b(?:PASS|FAIL|UNSURE)\b`)
	// hedge matches the text after a verdict word that is only discussed, as in "PASS is not warranted".
	hedge     = pattern.Lazy(`^(?:(?i:no|false)\W*$|\?|(?:is|isn't|would|cannot|can't|should|or|if|unless)\b)`)
	negated   = pattern.Lazy(`(?i:\bnot|n't|\bnever|\bcannot)\s+(?:an?\s+)?(PASS|FAIL)\b`)
	quoted    = pattern.Lazy("\"[^\"\n]*\"|`[^`\n]+`")
	jsonStart = pattern.Lazy("(?m)^[\\s`]*(?:json\\s*)?\\{")
	// reasoning matches the <think> block that opens the answers of some models. A server may leave out the opening tag.
	reasoning = pattern.Lazy(`(?is)^\s*<think(?:ing)?>.*?(?:</think(?:ing)?>|$)|^.*?(?:^|\n)</think>[ \t]*\n`)
	sentence  = pattern.Lazy(`[^.!?;\n]+`)
	// reporting marks a sentence that tells what the judged text or the criteria say.
	reporting = pattern.Lazy(`(?i)\b(?:tests?|print(?:s|ed)?|outputs?|logs?|lines?|words?|show(?:s|ed)?|contain(?:s|ed)?|` +
		`says?|said|claim(?:s|ed)?|report(?:s|ed)?|mentions?|conditions?|criteri(?:a|on)|rubric|would|if|unless)\b`)
	// concluding marks a sentence that may give a verdict of its own.
	concluding = pattern.Lazy(`(?i)\b(?:actually|wait|reflection|reconsider\w*|correction|instead|verdict|I|` +
		`(?:so|but|however|therefore|thus|hence|should|must|is an?)\b.*(?-i:PASS|FAIL|UNSURE))\b`)
)

// readVote finds the verdict in a judge's answer. It accepts forms such as "PASS", "Verdict: PASS", "<verdict>PASS</verdict>",
// {"verdict": "PASS"} and a code fence. The outcome
// is Soft (undecided) for UNSURE, and Error unless exactly one verdict is given and nothing takes it back.
func readVote(answer string) spec.Vote {
	unclear := spec.Vote{Outcome: spec.Error}
	given := map[string]bool{} // every verdict that the answer gives
	word, reason, prose := readObject(reasoning().ReplaceAllString(answer, ""))
	if word != "" {
		given[word] = true
	}
	var rest []string // the answer's lines, without their leading verdicts
	lines := strings.Split(strings.TrimSpace(markup().ReplaceAllStringFunc(prose, unmark)), "\n")
	atStart := true
	for i, line := range lines {
		line = strings.TrimSpace(line)
		if line == "" {
			continue
		}
		if strings.HasPrefix(line, "```") {
			line = strings.Trim(line, "` ")
			if !verdictLine().MatchString(line) {
				atStart = true
				continue
			}
		}
		// A verdict counts at the start of the answer or of a fenced block, after a label, or on the last line.
		// Anywhere else, the word may be quoted from the judged text.
		if m := verdictLine().FindStringSubmatch(line); m != nil && (atStart || m[1] != "" || i == len(lines)-1) {
			word = strings.ToUpper(m[2] + m[3])
			line = strings.TrimLeft(line[len(m[0]):], " -")
			given[word] = true
			if hedge().MatchString(line) {
				return unclear
			}
		}
		rest = append(rest, line)
		atStart = false
	}
	said := strings.TrimSpace(strings.Join(rest, " "))
	for _, mentioned := range verdictsIn(strings.Join(rest, "\n")) {
		given[mentioned] = true
	}
	outcome, known := map[string]spec.Outcome{"PASS": spec.Pass, "FAIL": spec.Fail, "UNSURE": spec.Soft}[word]
	if !known || len(given) != 1 {
		return unclear
	}
	// A verdict that the answer also denies, as in "not a PASS", is unclear.
	for _, denial := range negated().FindAllStringSubmatch(strings.Join(lines, " "), -1) {
		if denial[1] == word {
			return unclear
		}
	}
	return spec.Vote{Outcome: outcome, Reason: cmp.Or(reason, said)}
}

// verdictsIn returns the verdicts that a reason may be giving. A word that is quoted, negated or reported does not count.
func verdictsIn(reason string) []string {
	reason = quoted().ReplaceAllString(reason, "")
	reason = negated().ReplaceAllString(reason, "")
	var words []string
	for _, s := range sentence().FindAllString(reason, -1) {
		if concluding().MatchString(s) || !reporting().MatchString(s) {
			words = append(words, verdictWord().FindAllString(s, -1)...)
		}
	}
	return words
}

// unmark returns the replacement for a match of markup. Emphasis is dropped, and a tag becomes a line break.
// <verdict> becomes a code fence, since readVote accepts a verdict after a fence.
func unmark(mark string) string {
	switch {
	case mark[0] == '*':
		return ""
	case strings.EqualFold(mark, "<verdict>"):
		return "\n```\n"
	}
	return "\n"
}

// readObject takes a JSON verdict out of an answer, and returns the text around it.
func readObject(answer string) (word, reason, around string) {
	at := jsonStart().FindStringIndex(answer)
	if at == nil {
		return "", "", answer
	}
	var o struct{ Verdict, Result, Reason, Reasoning string }
	start := at[1] - 1
	decoder := json.NewDecoder(strings.NewReader(answer[start:]))
	if decoder.Decode(&o) != nil || o.Verdict+o.Result == "" {
		return "", "", answer
	}
	after := answer[start+int(decoder.InputOffset()):]
	if jsonStart().MatchString(after) { // a second one may say otherwise
		return "", "", ""
	}
	return strings.ToUpper(strings.TrimSpace(o.Verdict + o.Result)), cmp.Or(o.Reason, o.Reasoning), answer[:start] + "\n" + after
}
