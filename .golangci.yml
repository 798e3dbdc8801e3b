version: "2"
run:
  build-tags: [integration]
linters:
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - gocritic
    - lll
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usetesting
    - wastedassign
  settings:
    lll:
      line-length: 140
    revive:
      rules:
        - name: blank-imports
        - name: context-as-argument
        - name: error-naming
        - name: error-return
        - name: error-strings
        - name: exported
        - name: package-comments
        - name: receiver-naming
        - name: unreachable-code
        - name: unused-parameter
        - name: var-naming
  exclusions:
    presets:
      - std-error-handling
    rules:
      # A line of a recorded stream or of a script, in a test, cannot be wrapped.
      - {linters: [lll], path: _test\.go, source: '`|\{"|\{name: '}
formatters:
  enable:
    - gofmt
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
