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
        # Each layer may import itself and those before it.
        layer-types:
          files: ["**/internal/{ib,mad,fault,textfile,cores,heartbeat,hostlist,nodename}/**", "!$test"]
          allow: [weft/internal/cores, weft/internal/fault, weft/internal/heartbeat, weft/internal/hostlist, weft/internal/ib, weft/internal/mad, weft/internal/nodename, weft/internal/textfile]
          list-mode: lax
          deny: [{pkg: weft, desc: imports point down the layers of docs/architecture.md}]
        layer-wire:
          files: ["**/internal/{transport,smp,logging,proc}/**", "!$test"]
          allow: [weft/internal/cores, weft/internal/fault, weft/internal/heartbeat, weft/internal/hostlist, weft/internal/ib, weft/internal/logging, weft/internal/mad, weft/internal/nodename, weft/internal/proc, weft/internal/smp, weft/internal/textfile, weft/internal/transport]
          list-mode: lax
          deny: [{pkg: weft, desc: imports point down the layers of docs/architecture.md}]
        layer-model:
          files: ["**/internal/{fabric,topofile,snapshot,cabling}/**", "!$test"]
          allow: [weft/internal/cabling, weft/internal/cores, weft/internal/fabric, weft/internal/fault, weft/internal/heartbeat, weft/internal/hostlist, weft/internal/ib, weft/internal/logging, weft/internal/mad, weft/internal/nodename, weft/internal/proc, weft/internal/smp, weft/internal/snapshot, weft/internal/textfile, weft/internal/topofile, weft/internal/transport]
          list-mode: lax
          deny: [{pkg: weft, desc: imports point down the layers of docs/architecture.md}]
        layer-policy:
          files: ["**/internal/{policy,route}/**", "!$test"]
          allow: [weft/internal/cores, weft/internal/dump/lft, weft/internal/fabric, weft/internal/fault, weft/internal/heartbeat, weft/internal/hostlist, weft/internal/ib, weft/internal/logging, weft/internal/mad, weft/internal/nodename, weft/internal/policy, weft/internal/proc, weft/internal/route, weft/internal/smp, weft/internal/snapshot, weft/internal/textfile, weft/internal/topofile, weft/internal/transport]
          list-mode: lax
          deny: [{pkg: weft, desc: imports point down the layers of docs/architecture.md}]
        layer-steps:
          files: ["**/internal/{discover,plan,apply}/**", "!$test"]
          allow: [weft/internal/apply, weft/internal/cores, weft/internal/discover, weft/internal/fabric, weft/internal/fault, weft/internal/heartbeat, weft/internal/hostlist, weft/internal/ib, weft/internal/logging, weft/internal/mad, weft/internal/nodename, weft/internal/plan, weft/internal/policy, weft/internal/proc, weft/internal/route, weft/internal/sm/election, weft/internal/smp, weft/internal/snapshot, weft/internal/textfile, weft/internal/topofile, weft/internal/transport]
          list-mode: lax
          deny: [{pkg: weft, desc: imports point down the layers of docs/architecture.md}]
        layer-published:
          files: ["**/internal/{subnet,store,dump}/**", "!$test"]
          allow: [weft/internal/apply, weft/internal/cores, weft/internal/discover, weft/internal/dump, weft/internal/fabric, weft/internal/fault, weft/internal/heartbeat, weft/internal/hostlist, weft/internal/ib, weft/internal/logging, weft/internal/mad, weft/internal/nodename, weft/internal/plan, weft/internal/policy, weft/internal/proc, weft/internal/route, weft/internal/smp, weft/internal/snapshot, weft/internal/store, weft/internal/subnet, weft/internal/textfile, weft/internal/topofile, weft/internal/transport]
          list-mode: lax
          deny: [{pkg: weft, desc: imports point down the layers of docs/architecture.md}]
        layer-services:
          files: ["**/internal/{sa,perf,inventory,congestion,record,replica,state}/**", "!$test"]
          allow: [weft/internal/apply, weft/internal/congestion, weft/internal/cores, weft/internal/discover, weft/internal/dump, weft/internal/fabric, weft/internal/fault, weft/internal/heartbeat, weft/internal/hostlist, weft/internal/ib, weft/internal/inventory, weft/internal/logging, weft/internal/mad, weft/internal/nodename, weft/internal/perf, weft/internal/plan, weft/internal/policy, weft/internal/proc, weft/internal/record, weft/internal/replica, weft/internal/route, weft/internal/sa, weft/internal/smp, weft/internal/snapshot, weft/internal/state, weft/internal/store, weft/internal/subnet, weft/internal/textfile, weft/internal/topofile, weft/internal/transport]
          list-mode: lax
          deny: [{pkg: weft, desc: imports point down the layers of docs/architecture.md}]
        layer-observer:
          files: ["**/internal/watch/**", "!$test"]
          allow: [weft/internal/apply, weft/internal/congestion, weft/internal/cores, weft/internal/discover, weft/internal/dump, weft/internal/fabric, weft/internal/fault, weft/internal/heartbeat, weft/internal/hostlist, weft/internal/ib, weft/internal/inventory, weft/internal/logging, weft/internal/mad, weft/internal/nodename, weft/internal/perf, weft/internal/plan, weft/internal/policy, weft/internal/proc, weft/internal/record, weft/internal/replica, weft/internal/route, weft/internal/sa, weft/internal/smp, weft/internal/snapshot, weft/internal/state, weft/internal/store, weft/internal/subnet, weft/internal/textfile, weft/internal/topofile, weft/internal/transport, weft/internal/watch]
          list-mode: lax
          deny: [{pkg: weft, desc: imports point down the layers of docs/architecture.md}]
        layer-options:
          files: ["**/internal/config/**", "!$test"]
          allow: [weft/internal/apply, weft/internal/cabling, weft/internal/config, weft/internal/congestion, weft/internal/cores, weft/internal/discover, weft/internal/dump, weft/internal/fabric, weft/internal/fault, weft/internal/heartbeat, weft/internal/hostlist, weft/internal/ib, weft/internal/inventory, weft/internal/logging, weft/internal/mad, weft/internal/nodename, weft/internal/perf, weft/internal/plan, weft/internal/policy, weft/internal/proc, weft/internal/record, weft/internal/replica, weft/internal/route, weft/internal/sa, weft/internal/sm/election, weft/internal/smp, weft/internal/snapshot, weft/internal/state, weft/internal/store, weft/internal/subnet, weft/internal/textfile, weft/internal/topofile, weft/internal/transport, weft/internal/watch]
          list-mode: lax
          deny: [{pkg: weft, desc: imports point down the layers of docs/architecture.md}]
        layer-manager:
          files: ["**/internal/sm/**", "!$test"]
          allow: [weft/internal/apply, weft/internal/config, weft/internal/congestion, weft/internal/cores, weft/internal/discover, weft/internal/dump, weft/internal/fabric, weft/internal/fault, weft/internal/heartbeat, weft/internal/hostlist, weft/internal/ib, weft/internal/inventory, weft/internal/logging, weft/internal/mad, weft/internal/nodename, weft/internal/perf, weft/internal/plan, weft/internal/policy, weft/internal/proc, weft/internal/record, weft/internal/replica, weft/internal/route, weft/internal/sa, weft/internal/sm, weft/internal/snapshot, weft/internal/state, weft/internal/store, weft/internal/subnet, weft/internal/textfile, weft/internal/topofile, weft/internal/transport, weft/internal/watch]
          list-mode: lax
          deny: [{pkg: weft, desc: imports point down the layers of docs/architecture.md}]
        layer-api:
          files: ["**/internal/{api,doctor,events}/**", "!$test"]
          allow: [weft/internal/api, weft/internal/doctor, weft/internal/apply, weft/internal/cabling, weft/internal/config, weft/internal/congestion, weft/internal/cores, weft/internal/discover, weft/internal/dump, weft/internal/events, weft/internal/fabric, weft/internal/fault, weft/internal/heartbeat, weft/internal/hostlist, weft/internal/ib, weft/internal/inventory, weft/internal/logging, weft/internal/mad, weft/internal/nodename, weft/internal/perf, weft/internal/plan, weft/internal/policy, weft/internal/proc, weft/internal/record, weft/internal/replica, weft/internal/route, weft/internal/sa, weft/internal/sm, weft/internal/snapshot, weft/internal/state, weft/internal/store, weft/internal/subnet, weft/internal/textfile, weft/internal/topofile, weft/internal/transport, weft/internal/watch]
          list-mode: lax
          deny: [{pkg: weft, desc: imports point down the layers of docs/architecture.md}]
        layer-acm:
          files: ["**/internal/acm/**", "!$test"]
          deny: [{pkg: weft/internal/cli, desc: imports point down the layers of docs/architecture.md}, {pkg: weft/internal/daemon, desc: imports point down the layers of docs/architecture.md}]
        layer-daemon:
          files: ["**/internal/daemon/**", "!$test"]
          deny: [{pkg: weft/internal/cli, desc: imports point down the layers of docs/architecture.md}]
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
            - weft/internal/snapshot$
            - weft/internal/topofile$
            - weft/internal/transport$
            - weft/internal/transport/simwire$
          list-mode: lax
          deny:
            - {pkg: weft, desc: the simulator must not share the manager's mistakes}
        snapshot:
          files: ["**/internal/snapshot/**", "!$test"]
          allow: [weft/internal/ib$, weft/internal/mad$, weft/internal/textfile$, weft/internal/topofile$]
          list-mode: lax
          deny:
            - {pkg: weft, desc: "the simulator reads snapshots, and must not share the manager's mistakes"}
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
