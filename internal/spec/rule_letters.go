package spec

import "cmp"

// ruleLetters has a letter for each outcome of a rule grader.
var ruleLetters = map[Outcome]byte{Followed: 'p', Broken: 'f', DidNotApply: 'd', Soft: 's'}

// PackRules returns a trial's rule outcomes as one letter for each name, with "-" where there is none. It is "" if the trial has none.
func PackRules(names []string, outcomes map[string]Outcome) string {
	if len(outcomes) == 0 {
		return ""
	}
	letters := make([]byte, len(names))
	for i, name := range names {
		letters[i] = cmp.Or(ruleLetters[outcomes[name]], '-')
	}
	return string(letters)
}

// UnpackRules reverses PackRules.
func UnpackRules(names []string, letters string) map[string]Outcome {
	if letters == "" {
		return nil
	}
	outcomes := map[string]Outcome{}
	for i := range min(len(names), len(letters)) {
		for outcome, letter := range ruleLetters {
			if letters[i] == letter {
				outcomes[names[i]] = outcome
			}
		}
	}
	return outcomes
}
