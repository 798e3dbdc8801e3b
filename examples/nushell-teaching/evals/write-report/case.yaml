tags: [habits]
guards: ["AGENTS.md#files"]
fixture:
  - {type: file, path: visits.csv, content: "page,hits\nhome,612\nhelp,145\n"}
execution:
  prompt: Use the shell to write the total of the hits in visits.csv, and nothing else, to reports/week/total.txt.
graders:
  - {name: written, type: file, path: reports/week/total.txt, matches: '^757\s*$'}
  - {name: shell, type: measure, measure: shell_calls, min: 1, max: 4}
rehearsal:
  - when: makes parents by itself
    else: [{bash: mkdir -p reports/week}]
  - bash: mkdir reports/week; open visits.csv | get hits | math sum | into string | save reports/week/total.txt
