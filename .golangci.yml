version: "2"

run:
  timeout: 20m

linters:
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - gochecknoinits
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usetesting
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    # Imports point toward the root: see docs/architecture.md.
    depguard:
      rules:
        core:
          list-mode: strict
          files: ["${base-path}/*.go", "!$test"]
          allow:
            - bytes
            - cmp
            - context
            - crypto
            - encoding/json
            - errors
            - fmt
            - math
            - reflect
            - slices
            - strings
            - sync
            - time
            - golang.org/x/sync
            - github.com/google/jsonschema-go
            - github.com/kerf/kerf/internal/text
        parts:
          files:
            - "${base-path}/internal/**"
            - "!${base-path}/internal/{session,cli,tui,acp}/**"
            - "!$test"
          deny:
            - { pkg: github.com/kerf/kerf/internal/session, desc: a part does not know how it is assembled }
            - { pkg: github.com/kerf/kerf/coder, desc: a part does not know how it is assembled }
        front-ends-are-leaves:
          files:
            - "$all"
            - "!${base-path}/internal/{cli,tui,acp}/**"
            - "!${base-path}/cmd/**"
            - "!$test"
          deny:
            - { pkg: github.com/kerf/kerf/internal/cli, desc: only main imports a front end }
            - { pkg: github.com/kerf/kerf/internal/tui, desc: only the command line imports a front end }
            - { pkg: github.com/kerf/kerf/internal/acp, desc: only the command line imports a front end }
  exclusions:
    presets: [std-error-handling]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
