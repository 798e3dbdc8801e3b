package shell

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func programs(s Script) string {
	var names []string
	for _, c := range s.Commands {
		names = append(names, c.Program())
	}
	return strings.Join(names, " ")
}

func TestCommands(t *testing.T) {
	for text, want := range map[string]string{
		``:                                    "",
		`a | b && c; d & e || f`:              "a b c d e f",
		`A=$(a) /bin/B.exe "$(c)" <(d) >$(e)`: "e a c d b",
		"f() { a; }; (b); for x in `c`; do d; done":  "a b c d",
		`if a; then b; fi; case x in y) c;; esac`:    "a b c",
		`export A=$(a); echo ${x:-$(b)}`:             "a export b echo",
		`echo 'a; b' "c | d" \$\(e\) # f; g`:         "echo",
		`$x a; "b"'c'\d`:                             " bcd",
		"cat <<'E'\n$(a)\nb\nE\nc":                   "cat c",
		"cat <<E\n$(a)\nb\nE":                        "a cat",
		"cat <<E\nE":                                 "cat",
		"bash <<'E'\na $x\nE":                        "bash a",
		"sudo sh -s x <<-E\n\ta $(b)\n\tE":           "b sudo sh a",
		"cat <<E | sh\na\nE":                         "cat sh a",
		"bash x.sh <<E\na\nE":                        "bash",
		"bash <<E\na":                                "bash a",
		`zsh <<< 'a; b'`:                             "zsh a b",
		`bash -lc 'a | b' c`:                         "bash a b",
		`bash --norc -euo pipefail -c "a"`:           "bash a",
		`bash -c $'a\nb'`:                            "bash a b",
		`bash -c "a $x; b $(c)"`:                     "c bash a b",
		`bash -c "sh -c \"a\""`:                      "bash sh a",
		`bash -n -c a; bash x.sh -c b`:               "bash bash",
		`eval 'a;' b`:                                "eval a b",
		`python3 -c 'a'`:                             "python3",
		`env -i -u X A=1 a`:                          "env a",
		`env -S 'A=1 a b'`:                           "env env a",
		`xargs -0 -n1 -I {} a; xargs -i b`:           "xargs a xargs b",
		`sudo -Eu root A=1 a; sudo -l b`:             "sudo a sudo",
		`doas -u x nohup nice -n 5 nice -5 a`:        "doas nohup nice nice a",
		`timeout 5 grep -r sh /tmp`:                  "timeout grep",
		`timeout --signal=9 -k 1 -- 5 a`:             "timeout a",
		`stdbuf -oL -e 0 a; exec -a x b`:             "stdbuf a exec b",
		`time a; /usr/bin/time -f %e setsid -f b`:    "a time setsid b",
		`flock -w 1 f a; flock f -c b; flock 9`:      "flock a flock sh b flock",
		`taskset -c 0 chrt -f 1 a; chrt -p 1 2`:      "taskset chrt a chrt",
		`script -qec a f; script f -c b`:             "script sh a script sh b",
		`script -q f a -c b; script f`:               "script a script",
		`watch -n 1 'a | b'; watch -x c 'd; e'`:      "watch a b watch c",
		`parallel -j 2 a ::: x; parallel ::: b c`:    "parallel a parallel b c",
		`find . -exec a {} + -ok sh -c b \; -name c`: "find a sh b",
		`find -execdir a + -ok b ';' -exec`:          "find a",
		`command -v bash; command -p a`:              "command command a",
		`busybox a; env --help b; sudo`:              "busybox a env sudo",
		"\ufeffa\r\nb\r\n":                           "a b",
		"a # x\nb; c\nd; e )\nf":                     "a b c",
		"a\nb 'open":                                 "a",
		"cat <<E\nx\nE\n)":                           "cat",
	} {
		if got := programs(Parse(text)); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestWords(t *testing.T) {
	got := Parse(`a 'b c' "d\"\e" f\ g "$h"i`).Commands[0].Words
	want := []Word{{"a", true}, {"b c", true}, {`d"\e`, true}, {"f g", true}, {"$hi", false}}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestLongestSleep(t *testing.T) {
	for text, want := range map[string]float64{
		`sleep 5; sleep 7; sleep .5`: 7, `sleep 1m 30s`: 90, `sleep 1.5h`: 5400, `sleep 2d`: 172800, `sleep 1day`: 86400,
		`sleep 250ms`: 0.25, `sleep 5 min`: 300, `sleep 1_000us`: 0.001, `sleep 1e2`: 100, `sleep infinity`: Forever, `sleep 1e999`: Forever,
		`sleep nan`: 0, `sleep $x`: 0, `sleep -5`: 0, `sleep 5x`: 0, `timeout 9 /bin/sleep "3"`: 3, `sh -c 'sleep 4'`: 4,
		`echo "sleep 5" # sleep 6`: 0, `Start-Sleep -Seconds 8`: 8, `pwsh -Command 'Start-Sleep -Milliseconds 500'`: 0.5,
	} {
		if got := Parse(text).LongestSleep(); got != want {
			t.Errorf("%q: got %v, want %v", text, got, want)
		}
	}
}

func TestBlocking(t *testing.T) {
	for want, texts := range map[string][]string{
		"tail-f": {`tail -f a; tail -F b`, `tail -n 5 a --follow=name`, `timeout 5 tail -fn5 a`, `tail -20f a`},
		"watch":  {`watch ls`, `watch -n 1 ls`},
		"while-true": {
			`while true; do a; done`, `while :; do a; done`, `while (true); do a; done`,
			`until false; do a; done`, `for ((;;)); do a; done`,
		},
		"ps-grep":     {`ps aux | grep a`, `sudo ps -ef | sort | grep a`, `x=$(ps auxww | grep a)`},
		"pgrep pkill": {`pkill a; pgrep a; pgrep b`},
		"yes-pipe":    {`yes | a`, `a; yes n | b`},
		"": {
			`tail -n 5 f`, `tail -- -f`, `watch`, `watch --help`, `npm run watch x`,
			`while read x; do a; done`, `while ! true; do a; done`, `until true; do a; done`,
			`ps aux; grep a f`, `ps aux | wc; a | grep b`, `ps -p 1 | grep a`, `echo yes | a`, `a | yes`,
			`which pgrep`, `echo 'tail -f a' # pkill a`, "cat <<E\nwatch a\nE",
		},
	} {
		for _, text := range texts {
			if got := strings.Join(Parse(text).Blocking(), " "); got != want {
				t.Errorf("%q: got %q, want %q", text, got, want)
			}
		}
	}
}

func TestUnsure(t *testing.T) {
	for text, want := range map[string]bool{
		`sleep 5`: false, `echo )`: false, "sleep 5\necho )": false, "echo )\nsleep 5": true,
		`sleep 5; echo )`: true, `bash -c 'tail -f ('`: true,
		strings.Repeat("eval ", 40) + "sleep 5": true, strings.Repeat("find -exec ", 40) + "sleep 5": true,
		strings.Repeat("( ", 1e6) + "sleep 5": true,
	} {
		if got := Parse(text).Unsure; got != want {
			t.Errorf("%.40q: got %v, want %v", text, got, want)
		}
	}
}

func fragments() *rapid.Generator[string] {
	pieces := strings.Split(
		"sleep 5,tail -f,yes,ps aux,bash,-c,env,-S,sudo,script,flock,parallel,:::,find,-exec,+,watch,eval,export,a=,"+
			"while,do,done,for,time,cat,E,é,-,--,<<,<<<,>,|,&,;,\n,\r\n,#,',\",`,\\,$,$(,${,(,),{,},[[,]]",
		",",
	)
	piece := rapid.Custom(func(t *rapid.T) string {
		return rapid.SampledFrom(pieces).Draw(t, "piece") + rapid.SampledFrom([]string{" ", ""}).Draw(t, "gap")
	})
	return rapid.Map(rapid.SliceOfN(piece, 0, 14), func(parts []string) string { return strings.Join(parts, "") })
}

func TestAnyTextIsRead(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := Parse("first\n" + fragments().Draw(t, "text"))
		if len(s.Commands) == 0 || s.Commands[0].Program() != "first" {
			t.Fatalf("lost the first line: %v", s.Commands)
		}
		if n := s.LongestSleep(); !(0 <= n && n <= Forever) || len(s.Blocking()) > len(BlockingKinds()) {
			t.Fatalf("sleep %v, blocking %v", n, s.Blocking())
		}
	})
}

func TestQuotedTextIsNoCommand(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := strings.ReplaceAll(fragments().Draw(t, "text"), "\r", "")
		s := Parse(Quote("echo", text) + " <<'END'\n" + text + "\nEND\n# " + strings.ReplaceAll(text, "\n", " "))
		if programs(s) != "echo" || !slices.Equal(s.Commands[0].Args(), []string{text}) || s.Unsure || s.Blocking() != nil {
			t.Fatalf("got %+v", s)
		}
	})
}
