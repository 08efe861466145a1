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
    # Imports point down the layers, or to the root: see docs/architecture.md.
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
            - slices
            - strings
            - sync
            - time
            - golang.org/x/sync
            - github.com/kerf/kerf/internal/base/arguments
            - github.com/kerf/kerf/internal/base/truncate
        host:
          files: ["${base-path}/internal/host/**", "!$test"]
          deny:
            - { pkg: github.com/kerf/kerf/internal/ui, desc: ui is above host }
        session:
          files: ["${base-path}/internal/session/**", "!$test"]
          deny:
            - { pkg: github.com/kerf/kerf/internal/ui, desc: ui is above session }
            - { pkg: github.com/kerf/kerf/internal/host, desc: host is above session }
        protocol:
          list-mode: strict
          files: ["${base-path}/internal/protocol/**", "!$test"]
          allow:
            - $gostd
            - github.com/kerf/kerf$
            - github.com/kerf/kerf/internal/base/
        project:
          files: ["${base-path}/internal/project/**", "!$test"]
          deny:
            - { pkg: github.com/kerf/kerf/internal/ui, desc: ui is above project }
            - { pkg: github.com/kerf/kerf/internal/host, desc: host is above project }
            - { pkg: github.com/kerf/kerf/internal/session, desc: session is above project }
            - { pkg: github.com/kerf/kerf/internal/protocol, desc: protocol is above project }
        config:
          files: ["${base-path}/internal/config/**", "!$test"]
          deny:
            - { pkg: github.com/kerf/kerf/internal/ui, desc: ui is above config }
            - { pkg: github.com/kerf/kerf/internal/host, desc: host is above config }
            - { pkg: github.com/kerf/kerf/internal/session, desc: session is above config }
            - { pkg: github.com/kerf/kerf/internal/protocol, desc: protocol is above config }
            - { pkg: github.com/kerf/kerf/internal/project, desc: project is above config }
        tool:
          files: ["${base-path}/internal/tool/**", "!$test"]
          deny:
            - { pkg: github.com/kerf/kerf/internal/ui, desc: ui is above tool }
            - { pkg: github.com/kerf/kerf/internal/host, desc: host is above tool }
            - { pkg: github.com/kerf/kerf/internal/session, desc: session is above tool }
            - { pkg: github.com/kerf/kerf/internal/protocol, desc: protocol is above tool }
            - { pkg: github.com/kerf/kerf/internal/project, desc: project is above tool }
            - { pkg: github.com/kerf/kerf/internal/config, desc: config is above tool }
        model:
          files: ["${base-path}/internal/model/**", "!$test"]
          deny:
            - { pkg: github.com/kerf/kerf/internal/ui, desc: ui is above model }
            - { pkg: github.com/kerf/kerf/internal/host, desc: host is above model }
            - { pkg: github.com/kerf/kerf/internal/session, desc: session is above model }
            - { pkg: github.com/kerf/kerf/internal/protocol, desc: protocol is above model }
            - { pkg: github.com/kerf/kerf/internal/project, desc: project is above model }
            - { pkg: github.com/kerf/kerf/internal/config, desc: config is above model }
            - { pkg: github.com/kerf/kerf/internal/tool, desc: tool is above model }
        guard:
          files: ["${base-path}/internal/guard/**", "!$test"]
          deny:
            - { pkg: github.com/kerf/kerf/internal/ui, desc: ui is above guard }
            - { pkg: github.com/kerf/kerf/internal/host, desc: host is above guard }
            - { pkg: github.com/kerf/kerf/internal/session, desc: session is above guard }
            - { pkg: github.com/kerf/kerf/internal/protocol, desc: protocol is above guard }
            - { pkg: github.com/kerf/kerf/internal/project, desc: project is above guard }
            - { pkg: github.com/kerf/kerf/internal/config, desc: config is above guard }
            - { pkg: github.com/kerf/kerf/internal/tool, desc: tool is above guard }
            - { pkg: github.com/kerf/kerf/internal/model, desc: model is above guard }
        store:
          files: ["${base-path}/internal/store/**", "!$test"]
          deny:
            - { pkg: github.com/kerf/kerf/internal/ui, desc: ui is above store }
            - { pkg: github.com/kerf/kerf/internal/host, desc: host is above store }
            - { pkg: github.com/kerf/kerf/internal/session, desc: session is above store }
            - { pkg: github.com/kerf/kerf/internal/protocol, desc: protocol is above store }
            - { pkg: github.com/kerf/kerf/internal/project, desc: project is above store }
            - { pkg: github.com/kerf/kerf/internal/config, desc: config is above store }
            - { pkg: github.com/kerf/kerf/internal/tool, desc: tool is above store }
            - { pkg: github.com/kerf/kerf/internal/model, desc: model is above store }
            - { pkg: github.com/kerf/kerf/internal/guard, desc: guard is above store }
        base:
          files: ["${base-path}/internal/base/**", "!$test"]
          deny:
            - { pkg: github.com/kerf/kerf/internal/ui, desc: ui is above base }
            - { pkg: github.com/kerf/kerf/internal/host, desc: host is above base }
            - { pkg: github.com/kerf/kerf/internal/session, desc: session is above base }
            - { pkg: github.com/kerf/kerf/internal/protocol, desc: protocol is above base }
            - { pkg: github.com/kerf/kerf/internal/project, desc: project is above base }
            - { pkg: github.com/kerf/kerf/internal/config, desc: config is above base }
            - { pkg: github.com/kerf/kerf/internal/tool, desc: tool is above base }
            - { pkg: github.com/kerf/kerf/internal/model, desc: model is above base }
            - { pkg: github.com/kerf/kerf/internal/guard, desc: guard is above base }
            - { pkg: github.com/kerf/kerf/internal/store, desc: store is above base }
        platform:
          list-mode: lax
          files: ["${base-path}/internal/platform/**", "!$test"]
          allow: [github.com/kerf/kerf/internal/platform]
          deny:
            - { pkg: github.com/kerf/kerf/internal, desc: platform is below all of internal }
        clients:
          list-mode: lax
          files: ["${base-path}/internal/ui/{tui,acp,web}/**", "!$test"]
          allow:
            - github.com/kerf/kerf/internal/protocol
            - github.com/kerf/kerf/internal/host$
            - github.com/kerf/kerf/internal/base/
            - github.com/kerf/kerf/internal/platform$
            - github.com/kerf/kerf/internal/ui/tui/
          deny:
            - { pkg: github.com/kerf/kerf/internal/, desc: a client reaches a session only through protocol and host }
        fronts:
          files: ["${base-path}/internal/**", "!$test"]
          deny:
            - { pkg: github.com/kerf/kerf/coder, desc: a public front is above all of internal }
            - { pkg: github.com/kerf/kerf/provider, desc: a public front is above all of internal }
            - { pkg: github.com/kerf/kerf/journal, desc: a public front is above all of internal }
        library:
          files: ["${base-path}/{coder,provider,journal,kerftest}/**", "!$test"]
          deny:
            - { pkg: github.com/kerf/kerf/internal/ui, desc: only main imports a front end }
  exclusions:
    presets: [std-error-handling]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
