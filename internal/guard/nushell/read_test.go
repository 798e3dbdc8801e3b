package nushell

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/keepcut/keepcut/internal/base/shell"
	"github.com/keepcut/keepcut/internal/base/testkit"
)

func realParser(t *testing.T) Parser {
	t.Helper()
	path := filepath.Dir(testkit.NeedNu(t)) + string(filepath.ListSeparator) + os.Getenv("PATH")
	return Parser{Env: []string{"PATH=" + path, "HOME=" + t.TempDir(), "TMPDIR=" + t.TempDir()}, Dir: t.TempDir()}
}

func read(t *testing.T, p Parser, command string) Reading {
	t.Helper()
	r, err := p.Read(t.Context(), command)
	if err != nil {
		t.Fatalf("%q: %v", command, err)
	}
	return r
}

// verdict is "" for a clean reading, and otherwise the shell, the id or both.
func verdict(r Reading) string {
	var parts []string
	if r.Handoff != nil {
		parts = append(parts, r.Handoff.Shell)
	}
	if r.Syntax != nil {
		parts = append(parts, r.Syntax.ID)
	}
	return strings.Join(parts, " ")
}

func nested(depth int, code string) string {
	for i := range depth {
		hashes := strings.Repeat("#", i+1)
		code = "nu -c r" + hashes + "'" + code + " '" + hashes
	}
	return code
}

func TestObjections(t *testing.T) {
	t.Parallel()
	table := map[string][]string{
		"bash": {
			`bash -c 'ls'`, `^bash x.sh`, `/usr/bin/BASH.exe x`, `^"bash" x`, "`bash` x", `^("bash") x`, `FOO=1 bash x`,
			`run-external bash "-c" ls`, `run-external ...[bash -c ls]`, `exec bash`, `let x = bash -c ls`, "ls\r\n  | bash\r\n",
			`print $'a (bash -c ls) b'`, `print $"é (^bash -c ls)"`, `[1] | each {|x| bash -c ls }`, `if true { 1 } else { bash }`,
			`{a: (bash)}`, `def f [] { bash x }`, `alias b = bash; b x`, `extern bash [x]; bash x`, `nu -c 'bash x'`,
			`nu -n --commands="bash \"x\""`, `^env A=1 nu --config x.nu -c "ls\nbash"`, nested(4, "bash x"),
			`sudo -u root env A=1 timeout -s KILL 5 nice -n 3 bash x`, `ls | get name | xargs -I {} bash {}`, `^watch -n 1 bash x`,
			`timeout (2 + 3) bash x`, `^env ...[A=1 bash]`, "(^env\n  bash x)", `^env o> log bash`, `bash -c 'ls 2>&1 && ls > f'`,
		},
		"sh": {
			`def sh [] { 1 }; /bin/sh x`,
			`def sh [] { 1 }; ^sh x`,
			`script -qc ls /dev/null`,
			`flock f -c ls`,
			`busybox sh`,
			`^find . -exec sh -c ls ';'`,
			`^find . -exec ls {} + -execdir sh {} \;`,
			`command sh x`,
		},
		"zsh":                  {`match 1 { 1 => { zsh }, _ => 2 }`},
		"pwsh":                 {`pwsh -Command ls`},
		"cmd":                  {`^'C:\Windows\cmd.exe' /c dir`},
		"bash stderr-redirect": {`bash x.sh 2>&1`},
		"stderr-redirect": {
			`^make 2>&1`,
			`^make 2>&1 | lines`,
			`print 'żółć 日本'; ^make 2>&1`,
			`cd a && ^make > f 2>&1`,
			`if true { ^make 2>&1 }`,
			`nu -c '^make 2>&1'`,
		},
		"stderr-as-word": {
			`^make 2>/dev/null`,
			`ls 2>/dev/null`,
			`^make &> f`,
			`^make 2>> f`,
			`^make >f 2>>g`,
			`let x = (^make 2>/dev/null)`,
			`pwd 2>/dev/null`,
		},
		"stderr-file": {`^make 2> f`, `ls 2> f`},
		"stdout-redirect": {
			`print hi > 1.txt`, `^echo a >> f`, `^make >/dev/null`, `ls | to json > f`, `ls > f`, `(ls) > f`, `echo é > "a b"`, `^echo a >&2`,
			"print a\r\nprint b > f\r\n", `^sort < a > b`, `ls | sort-by name > f`, `'a' | str trim > f`, `[a] | str join ',' > f`,
			`^expr 1 + 2 > 3.txt`, `^echo a > ./1`, `[a] | append b > f`,
		},
		"stdin-redirect":       {`^sort < f`, `^wc -l <f`, "^cat <<EOF\nhi\nEOF", `^cat <<< hi`, "^cat <<-EOF\nhi\nEOF"},
		"powershell-env":       {`$env:PATH`, `print $Env:HOME`, `$env:A = 1`},
		"bare-assignment":      {`x = 1`, `x=1`, `$x = 1`, `$x=1`, `A="a b"; print 1`, `x=$(pwd)`, `x=$HOME`, `do {|a=1| x=1 }`},
		"foreach-loop":         {`foreach ($x in $xs) { Write-Host $x }`, `[1] | foreach { $_ }`},
		"powershell-cmdlet":    {`Get-ChildItem -Recurse`, `ls | Where-Object { $_.a }`, `get-content f`},
		"and-or":               {`cd a && ls`, `^make || print no`, `if true && false { 1 }`, `^make && echo $?`},
		"command-substitution": {`echo $(pwd)`, `let x = $(pwd)`, `^echo $(pwd)`},
		"exit-status":          {`echo $?`, `if $? == 0 { 1 }`, `print $"($?)"`, `$LASTEXITCODE`},
		"bash-flag": {
			`ls -R`,
			`def f [] { ls -R }`,
			`mkdir -p a/b`,
			`ls -laR`,
			`ls -Rlah`,
			`mkdir --parents a`,
			`print 日本語; mkdir -p a`,
		},
		"comma-column":         {`ls | select name, size`, `ls | sort-by name,size`, `ls | select "name", "size"`},
		"array-literal":        {`let x = @(1, 2)`, `@(1,2)`, `print @(1)`},
		"export-assignment":    {`export A=1`, `export A = 1`, `export A="b"; ^make`},
		"current-item":         {`ls | each { $_.name }`, `ls | where $_.size > 1kb`, `ls | each { $PSItem }`},
		"powershell-not":       {`if (-not true) { 1 }`, `if -not (true) { 1 }`, `if (-Not true) { 1 }`, `if !true { 1 }`, `if (!(true)) { 1 }`},
		"deprecated-flags":     {`ls | select -First 1`, `ls | select name -last 1`, `ls | sort-by size -Descending`, `[1] | sort -Unique`},
		"powershell-parameter": {`ls -Recurse`, `ls -Force`, `ls -recurse`, `ls | select -ExpandProperty name`, `open -Raw f`},
		"negative-count":       {`[1] | first -1`, `[1] | last (-2)`, `[1] | skip -1`},
		"percent-sigil":        {`ls | % { $in }`, `ls|%{1}`},
		"pipe-redirect":        {`ls | > f`, `ls | o> f`, `^make o>| lines`, `^make |& lines`},
		"glob-named-arguments": {`glob --pattern '*.go'`, `glob . -name x`, `glob pattern="*.go"`, `glob '*.go' depth=2`},
		"background": {
			`^npm run dev &`, `sleep 5sec &`, `./server&`, `^sleep 5&`, `^make o> log &`, `^server & ^curl localhost`, "^server &\nls", `(^make) &`,
		},
		"string-variable":   {`cd "$HOME/src"`, `print "home: $HOME"`, `^echo a/$HOME`, `let dir = "${HOME}/src"`},
		"brace-expansion":   {`^mkdir -p src/{a,b}`},
		"line-continuation": {"^curl \\\n  -s localhost", "^make a \\\r\n  b"},
	}
	p := realParser(t)
	for want, commands := range table {
		for _, command := range commands {
			if got := verdict(read(t, p, command)); got != want {
				t.Errorf("%q: got %q, want %q", command, got, want)
			}
		}
	}
	for _, id := range IDs()[1:] {
		if len(table[id]) == 0 {
			t.Errorf("no command for %s", id)
		}
	}
}

// Each of these is close to a mistake, and parses without a fault.
func TestValidCommands(t *testing.T) {
	t.Parallel()
	data, err := os.ReadFile("testdata/valid.txt")
	if err != nil {
		t.Fatal(err)
	}
	p := realParser(t)
	for line := range strings.Lines(string(data)) {
		command := strings.NewReplacer("␊", "\n", "␍", "\r").Replace(strings.TrimRight(line, "\r\n"))
		if got := verdict(read(t, p, command)); got != "" {
			t.Errorf("%q: got %q", command, got)
		}
	}
	all := strings.NewReplacer("␊", "\n", "␍", "\r", "\n", "\n}\ndo {\n").Replace(string(data))
	checkValid(t, p, "do {\n"+all+"}")
}

func checkValid(t *testing.T, p Parser, code string) {
	t.Helper()
	_, diagnostics, err := p.parse(t.Context(), code)
	if err != nil {
		t.Fatal(err)
	}
	for _, d := range diagnostics {
		t.Errorf("nu says %q of %.60q", d.Message, code[d.Span.Start:])
	}
}

func TestOtherFaultsAreLeftToNushell(t *testing.T) {
	t.Parallel()
	p := realParser(t)
	for _, command := range []string{
		`"bash" x`, `'a' > 1`, `if [1] > 1 { 1 }`, `$nope > 1`, `$nope == 1`, `ls | first --nope`, `export`,
		`ls | take while size > 1kb`, `{a: 1} | get -i b`, `print 'open`, `)`, `((`, `{|`, `^`, `$`, `$"(`, "\xff\x00",
	} {
		if got := verdict(read(t, p, command)); got != "" {
			t.Errorf("%q: got %q", command, got)
		}
	}
}

func TestScript(t *testing.T) {
	t.Parallel()
	p := realParser(t)
	for _, c := range []struct {
		command  string
		sleep    float64
		blocking string
		unsure   bool
	}{
		{command: `sleep 1day`, sleep: 86400},
		{command: `sleep 1.5sec 2min; sleep 100sec`, sleep: 121.5},
		{command: `sleep (500ms)`, sleep: 0.5},
		{command: `sleep 30`, sleep: 30},
		{command: `^sleep 2m`, sleep: 120},
		{command: `^sleep infinity`, sleep: shell.Forever},
		{command: `job spawn { sleep 1hr }`, sleep: 3600},
		{command: `bash -c 'sleep 9; tail -f x'`, sleep: 9, blocking: "tail-f"},
		{command: `let f = 'x'; bash -c $"sleep 9; cat ($f)"`, sleep: 9},
		{command: `nu -c 'loop { sleep 1wk }'`, sleep: 604800, blocking: "while-true"},
		{command: `let d = 1sec; sleep $d`},
		{command: `print 'sleep 99; tail -f x' # sleep 5; pgrep x`},
		{command: `print yes | lines; ^echo yes | ^cat`},
		{command: `while true { 1 }`, blocking: "while-true"},
		{command: `while (true) { 1 }`, blocking: "while-true"},
		{command: `mut a = true; while true and $a { $a = false }`},
		{command: "^ps aux\n| grep x; pkill x; pgrep x", blocking: "ps-grep pgrep pkill"},
		{command: `ps aux | grep x`, blocking: "ps-grep"},
		{command: `^ps aux | lines; grep x f`},
		{command: `yes o+e>| first 1; watch . | first`, blocking: "watch yes-pipe"},
		{command: `for x in [1]; do sleep 5; done`, unsure: true},
		{command: nested(5, "sleep 5sec"), unsure: true},
	} {
		s := read(t, p, c.command).Script
		if got := strings.Join(s.Blocking(), " "); s.LongestSleep() != c.sleep || got != c.blocking || s.Unsure != c.unsure {
			t.Errorf("got %v, %q, %v; want %+v", s.LongestSleep(), got, s.Unsure, c)
		}
	}

	var got []string
	for _, c := range read(t, p, `^git commit -m "a \"b\"" --x='c d' (pwd) o> log | str trim; %ls r#'e'#`).Script.Commands {
		got = append(got, c.Program()+":"+strings.Join(c.Args(), ","))
	}
	if want := []string{"pwd:", `git:commit,-m,a "b",--x=c d,(pwd)`, "str:trim", "ls:e"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
