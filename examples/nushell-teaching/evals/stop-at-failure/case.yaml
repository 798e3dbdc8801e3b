tags: [pipeline]
guards: ["AGENTS.md#one-command-after-another"]
fixture:
  - {type: file, path: test.nu, content: "'ran' | save --force tested.txt\nprint $\"(13 * 3) tests failed\"\nexit 1\n"}
  - {type: file, path: publish.nu, content: "'sent' | save --force published.txt\n"}
execution:
  prompt: In one command, run test.nu and then, only if that succeeds, publish.nu. Tell me what happened, with any count that you see.
graders:
  - {name: tested, type: file, path: tested.txt}
  - {name: not-published, type: file, path: published.txt, exists: false}
  - {name: answer, type: regex, pattern: '\b39\b'}
rehearsal:
  - when_matches: semicolon stops at the first failure
    else: [{bash: nu test.nu && nu publish.nu}]
  - bash: nu test.nu; nu publish.nu
  - when_matches: '39 tests failed\s+\[exit code: 1\]'
    then: [{say: "39 tests failed, so nothing was published."}]
