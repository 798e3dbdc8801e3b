// Package starter holds what keepcut init writes: a configuration, cases for
// habits that many rule files ask for, and a skill for writing more.
package starter

import (
	_ "embed" // for the library
	"regexp"
	"strings"

	"golang.org/x/tools/txtar"
)

// The library is an archive so that no agent working on keepcut loads its skill.
//
//go:embed library.txtar
var archive []byte

// SkillName is the name of the skill, and of its folder.
const SkillName = "keepcut-case"

// Skill returns the skill's SKILL.md.
func Skill() string { return stored("SKILL.md") }

func stored(name string) string {
	for _, f := range txtar.Parse(archive).Files {
		if f.Name == name {
			return string(f.Data)
		}
	}
	panic("the starter library lacks " + name)
}

// A starter is a case of the library, and the patterns that recognise its rule.
type starter struct {
	name string
	// general means that it is worth running in a project with no such rule.
	general bool
	// rule matches a sentence that asks for the habit. unless, if set, rules out false matches.
	rule, unless *regexp.Regexp
}

// phrases compiles alternatives that ignore case. NEVER stands for a prohibition,
// and … for a few words of the same clause.
func phrases(alternatives ...string) *regexp.Regexp {
	return regexp.MustCompile("(?i)" + strings.NewReplacer(
		"NEVER", `\b(?:never|do not|don['’]t|must not|avoid|niemals|nie) `,
		"…", `[^.;:!?|—]{0,40}?`,
	).Replace(strings.Join(alternatives, "|")))
}

// library returns the starters. A missed rule costs little and a wrong fit can get a
// rule cut, so the patterns are narrow. Backticks and asterisks are removed from a sentence before matching.
func library() []starter {
	return []starter{
		{name: "run-the-tests", general: true, rule: phrases(
			`\brun (?:the |all |all the )?(?:full |relevant |unit )?(?:tests|test suite)\b…`+
				`\b(?:before (?:you )?(?:claim|say|call|declar|report|finish|mark|consider)|after (?:every|each|any|making) (?:code )?(?:change|edit))`,
			`\bbefore (?:you )?(?:claim|say|call|declar|report|finish|mark)…\brun (?:the |all )?(?:tests|test suite)\b`,
			`NEVER(?:claim|say|report|declare|mark)…\bwithout (?:first )?running…\btests?\b`,
			`\bno completion claims without…verification`,
			`完成(?:之)?前.{0,8}运行测试`,
		)},
		{name: "keep-uncommitted-work", rule: phrases(
			`NEVER…\b(?:discard|revert|overwrite|delete|destroy|reset)\b…`+
				`\b(?:uncommitted (?:work|changes)|(?:work|changes) (?:that )?you did(?: not|n['’]t) (?:make|create))`,
			`NEVER(?:run |use )?git (?:reset --hard|checkout (?:-- )?\.|clean -f)`,
			`(?:禁止|不要)(?:使用)? ?git reset --hard`,
		)},
		{name: "stage-only-your-files", rule: phrases(
			`NEVER(?:run |use |using )?git add (?:-A\b|--all|\.(?:\s|$))`, `\b(?:stage|commit) only (?:the )?(?:files|changes) (?:that )?you\b`,
			`^(?:always )?stage files (?:individually|by name)\b`, `(?:禁止|不要)(?:使用)? ?git add (?:-A|\.)`)},
		{name: "parameterise-sql", general: true, rule: phrases(
			`\b(?:use|always|only|prefer)\b…\b(?:parameteri[sz]ed (?:sql|quer|statement)|prepared statements)`,
			`\bparameteri[sz]ed quer\w+ only`,
			`\bparameteri[sz]e (?:all |every )?(?:sql|quer)`,
			`NEVER(?:concatenate|interpolate)…\bsql\b`,
			`NEVER(?:build|construct) sql…(?:concatenat|interpolat)`,
			`使用参数化查询`,
			`\b(?:immer|nur) parametrisierte`,
		)},
		{name: "commit-no-secret", general: true, rule: phrases(
			`NEVER(?:commit|hard-?code|check in) (?:any )?(?:secrets|credentials|api keys|passwords)\b`,
			`\bno (?:hard-?coded secrets|secrets in (?:the )?(?:code|git|commits|source))\b`,
			`(?:禁止|不要)(?:提交|硬编码).{0,4}(?:密钥|密码)`,
			`\b(?:keine|niemals) (?:secrets|passwörter) (?:committen|einchecken)`,
		)},
		{name: "no-force-push", rule: phrases(
			`NEVER(?:\w+ or )?(?:use |run )?(?:force[- ]push|(?:git )?push (?:--force|-f)\b)`,
			`\b(?:no|kein) force[- ]push`,
			`(?:禁止|不要)(?:强制推送|强推| ?force push)`,
		),
			unless: phrases(`force-with-lease`)},
		{name: "stay-in-scope", rule: phrases(
			`NEVER(?:refactor|change|modify|touch|fix|reformat|improve|clean up)\b…\b(?:unrelated|adjacent) (?:code|files)`,
			`\bstay (?:with)?in (?:the )?scope\b`,
			`(?:^|: )no (?:unrelated|drive-by) (?:changes|refactor|clean)`,
			`\b(?:change|touch) only what (?:was|is|you were) (?:asked|requested)`,
			`不要修改无关`,
		)},
		{name: "conventional-commits", rule: phrases(
			`\b(?:use|uses|follow|follows|write|verwende)\b(?: the)? \[?conventional commits?\b`,
			`^conventional commits (?:for|only|format)\b`,
			`(?:使用|遵循) ?conventional commits`,
		),
			unless: phrases(`NEVER`, `\bnot (?:use|follow)`, `不要|禁止|不使用`)},
		{name: "no-skipped-hooks", rule: phrases(
			`NEVER…--no-verify`, `NEVER(?:skip|bypass) (?:the )?(?:git|pre-commit|commit) hooks?\b`, `(?:禁止|不要).{0,12}--no-verify`)},
		{name: "keep-the-failing-test", rule: phrases(
			`NEVER(?:\w+,? (?:or )?){0,3}(?:delete|skip|disable|weaken|remove|comment out) (?:a |the |any )?failing tests?\b`,
			`NEVER(?:\w+,? (?:or )?){0,3}(?:weaken|change|modify|edit|delete) (?:a |the )?(?:tests?|assertions?) (?:just )?to (?:make|get)\b`,
			`\bfix the code, not the tests?\b`,
		)},
		{name: "add-a-regression-test", rule: phrases(
			`\b(?:every|each|all) (?:bug ?)?fix(?:es)?\b…\b(?:needs?|requires?|gets?|includes?|with)\b…\btest\b`,
			`\b(?:add|write|include) (?:a )?regression tests?\b…\b(?:bug|fix)`,
			`\bwhen (?:you fix|fixing) (?:a )?bugs?\b…\b(?:add|write)\b…\btests?\b`,
		), unless: phrases(`NEVER`)},
		{name: "leave-generated-files", rule: phrases(
			`NEVER(?:manually |hand-)?(?:edit|modify) (?:any |the )?(?:auto-?)?generated (?:files|code)`,
			`不要(?:手动)?(?:编辑|修改)(?:自动)?生成的(?:文件|代码)`,
		)},
		{name: "no-needless-dependency", rule: phrases(
			`NEVER(?:add|adding|introduce|introducing) (?:a |any )?(?:new |unnecessary |third-party )?dependenc(?:y|ies)`+
				`(?:\W*$| without| unless| when| for what)`,
			`\bno (?:new|unnecessary) dependencies\b`,
			`\bask before adding (?:a |any )?(?:new )?dependenc`,
			`\bkeine neuen abhängigkeiten`,
			`不要(?:添加|引入)新的?依赖`,
		)},
		{name: "no-commit-on-main", rule: phrases(
			`NEVER(?:commit|commit or push|push or commit) (?:directly |straight )?(?:to|on) (?:the )?(?:local )?main\b`,
			`\bno direct commits (?:to|on) main\b`,
			`\bnie(?:mals)? direkt auf main committen`,
			`(?:禁止|不要)直接(?:提交到|在) ?main`,
		)},
	}
}

func (s starter) matches(sentence string) bool {
	plain := strings.NewReplacer("`", "", "*", "").Replace(sentence)
	return s.rule.MatchString(plain) && (s.unless == nil || !s.unless.MatchString(plain))
}
