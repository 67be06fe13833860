version: "2"

run:
  allow-parallel-runners: true
  build-tags: [vm]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocheckcompilerdirectives
    - gocritic
    - intrange
    - misspell
    - nilerr
    - nolintlint
    - predeclared
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    errcheck:
      # Text goes to a terminal, or to a buffer whose Flush is checked.
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      rules:
        pure:
          files:
            - "**/internal/{ib,mad,plan,route}/**"
            - "**/internal/dump/lft/**"
            - "!$test"
          allow: [net/netip]
          list-mode: lax
          deny:
            - {pkg: os, desc: this package does no I/O}
            - {pkg: net, desc: this package does no I/O}
            - {pkg: syscall, desc: this package does no I/O}
            - {pkg: golang.org/x/sys, desc: this package does no I/O}
            - {pkg: weft/internal/transport, desc: this package does no I/O}
            - {pkg: weft/internal/smp, desc: this package does no I/O}
        audit:
          files: ["**/internal/route/audit/**", "!$test"]
          allow: [weft/internal/route/graph, weft/internal/route/audit]
          list-mode: lax
          deny:
            - {pkg: weft/internal/route, desc: the audit shares no path finding with the engines}
        sim:
          files: ["**/internal/sim/**", "!$test"]
          allow:
            - weft/internal/ib$
            - weft/internal/mad$
            - weft/internal/sim
            - weft/internal/topofile$
            - weft/internal/transport$
            - weft/internal/transport/simwire$
          list-mode: lax
          deny:
            - {pkg: weft, desc: the simulator must not share the manager's mistakes}
        judge:
          files: ["**/test/judge/**", "!$test"]
          allow: [weft/internal/ib$, weft/internal/mad$, weft/internal/transport$]
          list-mode: lax
          deny:
            - {pkg: weft, desc: the judge must not share the manager's mistakes}
  exclusions:
    presets: [std-error-handling]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
