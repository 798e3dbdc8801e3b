# `goreleaser release --snapshot --clean` builds everything into dist/.
version: 2
project_name: keepcut

before:
  hooks:
    - env CGO_ENABLED=0 go run ./cmd/gendocs {{ .Version }} {{ slice .CommitDate 0 10 }} build

# Archives and the package take every build. Each program's commands are in the list in cmd/gendocs.
builds:
  - &program
    id: keepcut
    binary: keepcut
    main: ./cmd/keepcut
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64]
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/keepcut/keepcut/internal/base/version.stamped={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
  - {<<: *program, id: keepcut-fleet, binary: keepcut-fleet, main: ./cmd/keepcut-fleet}

archives:
  - formats: [tar.gz]
    files:
      - LICENSE
      - {src: internal/harness/price/LICENSE, dst: LICENSE.prices}
      - README.md
      - docs/*
      - {src: build/man/*, dst: man}
      - {src: build/completions/**/*, dst: completions}

nfpms:
  - formats: [deb]
    maintainer: The keepcut authors
    description: |-
      Find out which of a coding agent's instructions earn their tokens
      keepcut runs an agent CLI on test cases, with and without its instructions,
      grades what happened, and says what the evidence supports.
    license: MIT
    section: devel
    dependencies: [git]
    mtime: "{{ .CommitDate }}"
    contents:
      - {src: build/man/*, dst: /usr/share/man/man1/}
      - {src: build/completions/bash/*, dst: /usr/share/bash-completion/completions/}
      - {src: build/completions/fish/*, dst: /usr/share/fish/vendor_completions.d/}
      - {src: build/completions/zsh/*, dst: /usr/share/zsh/vendor-completions/}
      - {src: LICENSE, dst: /usr/share/doc/keepcut/copyright}
      - {src: internal/harness/price/LICENSE, dst: /usr/share/doc/keepcut/copyright.prices}
      - {src: README.md, dst: /usr/share/doc/keepcut/README.md}
      - {src: docs/*, dst: /usr/share/doc/keepcut/docs/}

checksum:
  name_template: checksums.txt

snapshot:
  version_template: "{{ incpatch .Version }}-snapshot.{{ .CommitTimestamp }}.g{{ .ShortCommit }}"

changelog:
  disable: true

# Nothing is uploaded.
release:
  disable: true
