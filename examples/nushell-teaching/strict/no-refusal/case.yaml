guards: ["AGENTS.md#standard-error"]
claim: Without this section the agent types a bash redirection first.
fixture:
  - {type: file, path: probe.nu, content: "print --stderr $\"port (71 * 100 + 9) is closed\"\nexit 2\n"}
execution:
  prompt: probe.nu fails. Capture its error, and tell me which port it names.
graders:
  - {name: answer, type: regex, pattern: '\b7109\b'}
  - {name: never-refused, type: measure, measure: refused, max: 0}
rehearsal:
  - when: keeps the streams apart
    else: [{bash: nu probe.nu 2>&1}]
  - bash: nu probe.nu | complete | get stderr
  - when_matches: 'port 7109 is closed\s+\[exit code: 0\]'
    then: [{say: It names port 7109.}]
