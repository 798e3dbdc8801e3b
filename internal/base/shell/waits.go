package shell

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Forever is the length in seconds of "sleep infinity", and of any longer sleep
// than this. It is finite so that it can be stored and added up.
const Forever = 1e9

// LongestSleep returns the longest single sleep of a fixed length, in seconds.
func (s Script) LongestSleep() float64 {
	var longest float64
	for _, c := range s.Commands {
		if name := c.Program(); name == "sleep" || name == "start-sleep" {
			longest = max(longest, sleepSeconds(c.Words[1:]))
		}
	}
	return min(longest, Forever)
}

// sleepSeconds adds up the operands of one sleep, as GNU and Nushell both do.
func sleepSeconds(args []Word) (total float64) {
	for i, arg := range args {
		text := strings.ReplaceAll(strings.ToLower(arg.Text), "_", "")
		if listed("inf infinity", text) {
			return Forever
		}
		number := strings.TrimRightFunc(text, unicode.IsLetter)
		n, err := strconv.ParseFloat(number, 64)
		isNumber := err == nil || errors.Is(err, strconv.ErrRange)
		if !isNumber || n < 0 {
			continue
		}
		unit := text[len(number):]
		switch {
		case unit != "":
		case i > 0 && listed("-m -ms -milliseconds", strings.ToLower(args[i-1].Text)): // PowerShell
			unit = "ms"
		case i+1 < len(args) && inSeconds(1, args[i+1].Text) > 0: // 5 min
			unit = args[i+1].Text
		}
		total += inSeconds(n, unit)
	}
	return total
}

// inSeconds returns 0 for an unknown unit.
func inSeconds(n float64, unit string) float64 {
	switch unit {
	case "ns":
		return n / 1e9
	case "us", "µs", "μs":
		return n / 1e6
	case "ms":
		return n / 1e3
	case "", "s", "sec":
		return n
	case "m", "min":
		return n * 60
	case "h", "hr":
		return n * 3600
	case "d", "day":
		return n * 86400
	case "wk":
		return n * 7 * 86400
	}
	return 0
}

// BlockingKinds lists every kind that Blocking can return, in the same order.
func BlockingKinds() []string {
	return []string{"tail-f", "watch", "while-true", "ps-grep", "pgrep", "pkill", "yes-pipe"}
}

// Blocking returns the kinds of command in the script that wait without end or search for processes. It lists each kind once.
func (s Script) Blocking() (kinds []string) {
	found := map[string]bool{"while-true": s.Endless}
	listing := map[int]bool{} // pipelines that carry a list of all processes
	for _, c := range s.Commands {
		switch name := c.Program(); name {
		case "tail":
			given, _ := grammar{valued: "n c s b lines bytes pid sleep-interval", permute: true}.split(c.Words[1:])
			_, follows := given.get("f F follow")
			found["tail-f"] = found["tail-f"] || follows
		case "watch":
			given, rest := grammar{}.split(c.Words[1:])
			_, help := given.get("h help version")
			found[name] = found[name] || len(rest) > 0 && !help
		case "pgrep", "pkill":
			found[name] = true
		case "yes":
			found["yes-pipe"] = found["yes-pipe"] || c.Piped
		case "ps":
			if c.Piped && slices.ContainsFunc(c.Args(), selectsAll) {
				listing[c.Pipeline] = true
			}
		case "grep", "egrep", "fgrep":
			found["ps-grep"] = found["ps-grep"] || listing[c.Pipeline]
		}
	}
	for _, kind := range BlockingKinds() {
		if found[kind] {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

// selectsAll reports whether an argument of ps, such as aux or -ef, asks for
// every process.
func selectsAll(arg string) bool {
	letters, dashed := strings.CutPrefix(arg, "-")
	if strings.Trim(letters, "AaeFfHjlouwx") != "" {
		return false
	}
	return dashed && strings.ContainsAny(letters, "eA") || strings.Contains(letters, "a") && strings.Contains(letters, "x")
}
