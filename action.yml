name: keepcut
description: Checks a repository's agent instructions and their cases. Free, unless you ask for a comparison and give it a budget.

inputs:
  working-directory:
    description: The project's folder.
    default: .
  harness:
    description: Harnesses to use in place of the configuration's, with commas between them.
    default: ""
  max-tokens:
    description: Fail if every request carries more tokens of instructions than this.
    default: ""
  against:
    description: A git ref whose instructions the working tree's are compared with. This calls a model, and needs a budget.
    default: ""
  budget:
    description: The most that the comparison may spend, in US dollars.
    default: ""
  changed:
    description: With true, the comparison runs only the cases that guard a changed unit.
    default: "false"
  fail-on:
    description: With regression, a difference for the worse fails the job. With never, it is only reported. With uncertified, keepcut certify makes the comparison, and any verdict but certified or better fails the job.
    default: regression
  model:
    description: Models for the comparison, in place of the configuration's.
    default: ""
  runs:
    description: Repeats of each case in the comparison.
    default: ""
  max-trials:
    description: The most trials that the comparison may start. Set it where a trial's price is unknown.
    default: ""
  setup-go:
    description: With false, keepcut is built by the Go that the job already has.
    default: "true"

runs:
  using: composite
  steps:
    - if: inputs.setup-go != 'false'
      uses: actions/setup-go@v6
      with:
        go-version-file: ${{ github.action_path }}/go.mod
        cache: false

    - name: Build keepcut
      shell: bash
      env:
        CGO_ENABLED: "0"
        GOWORK: "off"
      run: |
        mkdir -p "$RUNNER_TEMP/keepcut/bin"
        go build -C "$GITHUB_ACTION_PATH" -o "$RUNNER_TEMP/keepcut/bin/keepcut" ./cmd/keepcut
        go build -C "$GITHUB_ACTION_PATH" -o "$RUNNER_TEMP/keepcut/action" ./internal/cli/action
        echo "$RUNNER_TEMP/keepcut/bin" >>"$GITHUB_PATH"

    - name: Run keepcut
      shell: bash
      env:
        KEEPCUT_ACTION_WORKING_DIRECTORY: ${{ inputs.working-directory }}
        KEEPCUT_ACTION_HARNESS: ${{ inputs.harness }}
        KEEPCUT_ACTION_MAX_TOKENS: ${{ inputs.max-tokens }}
        KEEPCUT_ACTION_AGAINST: ${{ inputs.against }}
        KEEPCUT_ACTION_BUDGET: ${{ inputs.budget }}
        KEEPCUT_ACTION_CHANGED: ${{ inputs.changed }}
        KEEPCUT_ACTION_FAIL_ON: ${{ inputs.fail-on }}
        KEEPCUT_ACTION_MODEL: ${{ inputs.model }}
        KEEPCUT_ACTION_RUNS: ${{ inputs.runs }}
        KEEPCUT_ACTION_MAX_TRIALS: ${{ inputs.max-trials }}
      run: exec "$RUNNER_TEMP/keepcut/action" "$RUNNER_TEMP/keepcut/bin/keepcut"
