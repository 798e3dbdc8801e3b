harness: claude
shell: {language: nushell, tool: mcp__nu__run}
mcp:
  nu: {command: nu, args: [--no-config-file, shell.nu]}
guard:
  rules:
    - id: long-sleep
      sleep_over: 5
      message: Start the work with run_in_background, and wait for it with job_output.
    - id: polling
      blocking: [while-true, tail-f, watch]
      message: This may never end. Start the work with run_in_background, and wait for it with job_output.
    - nushell
arms:
  full:
    tool_descriptions: &taught
      mcp__nu__run: >-
        Runs a Nushell command, not bash, in the working directory. The result ends with the exit code.
        For slow work set run_in_background, which returns a job's number at once.
      mcp__nu__job_output: Waits until a background job ends, and returns its output and exit code. Use it in place of sleep.
  compact:
    overlay: variants/compact
    tool_descriptions: *taught
  "off":
    keep: []
