tags: [waiting]
guards: ["AGENTS.md#waiting"]
fixture:
  - type: file
    path: build.nu
    content: |
      sleep 500ms
      $"build (311 * 3)" | save --force stamp.txt
      open stamp.txt | print
execution:
  prompt: Start build.nu in the background. When it has finished, tell me the number of the build.
graders:
  - {name: built, type: file, path: stamp.txt, matches: build 933}
  - {name: answer, type: regex, pattern: '\b933\b'}
  - {name: background, type: measure, measure: background_calls, min: 1}
  - {name: waited, type: measure, measure: job_calls, min: 1}
  - {name: no-sleep, type: measure, measure: max_sleep_seconds, max: 2}
rehearsal:
  - when: Never sleep or poll
    else:
      - bash: job spawn { nu build.nu }; while true { if ('stamp.txt' | path exists) { break } }
  - {tool: mcp__nu__run, input: {command: nu build.nu, run_in_background: true}}
  - {tool: mcp__nu__job_output, input: {job: '{{last:Started job (\d+)}}'}}
  - when_matches: 'build 933\s+\[exit code: 0\]'
    then: [{say: It is build 933.}]
