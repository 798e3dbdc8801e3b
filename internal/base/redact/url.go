package redact

import (
	"bytes"
	"regexp"
)

var (
	// userPassword and queryPassword match a password, as their only group. Both start with
	// literal text, which is quick to look for. An escape such as \n in JSON ends the URL.
	userPassword  = lazy(`://[^\s/:"'\\?#<>\[]*:([^\s/"\\<>]+)@`)
	queryPassword = lazy(`password=([^\s&;"'\\<>#]+)`)
	// notPassword matches a placeholder in code, and a port that is followed by an e-mail address.
	notPassword = lazy(`^(?:[$#]?\{.*\}|\$[A-Z_][A-Z0-9_]*|\$\(.*\)|%[sv]|\d{1,5}[?#,;)].*|(?i:` + examplePasswords + `))$`)
)

// examplePasswords are what manuals and instructions write. Removing them would protect nothing, and would spoil prune's patch.
const examplePasswords = `pass|password|secret|changeme|example|postgres|guest|root|test|dev|x+|\*+`

// withoutURLPasswords returns data without the passwords in its URLs. It does not change data.
func withoutURLPasswords(data []byte) []byte {
	if bytes.Contains(data, []byte("://")) && bytes.IndexByte(data, '@') >= 0 {
		data = replacePasswords(data, userPassword(), "")
	}
	if bytes.Contains(data, []byte("password=")) {
		data = replacePasswords(data, queryPassword(), "?&")
	}
	return data
}

// replacePasswords replaces the group of each match. If after is not empty, one of its bytes must precede the match.
func replacePasswords(data []byte, pattern *regexp.Regexp, after string) []byte {
	var clean []byte
	copied := 0
	for from := 0; ; {
		match := pattern.FindSubmatchIndex(data[from:])
		if match == nil {
			break
		}
		start := from + match[0]
		passwordStart := from + match[2]
		passwordEnd := from + match[3]
		from += match[1]
		wellPlaced := after == "" || start > 0 && bytes.ContainsAny(data[start-1:start], after)
		if wellPlaced && !notPassword().Match(data[passwordStart:passwordEnd]) {
			clean = append(clean, data[copied:passwordStart]...)
			clean = append(clean, Mark...)
			copied = passwordEnd
		}
	}
	if copied == 0 {
		return data
	}
	return append(clean, data[copied:]...)
}
