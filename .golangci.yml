version: "2"
linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, forbidigo, gocritic, intrange, misspell, nolintlint, revive, unconvert, unparam, usestdlibvars]
  settings:
    errcheck:
      # A bufio.Writer keeps its first error for Flush, which is checked.
      exclude-functions: ["(*bufio.Writer).Write", "(*bufio.Writer).WriteString"]
    gocritic:
      enabled-checks: [ruleguard]
      settings:
        ruleguard:
          failOn: all
          rules: ${base-path}/oracle/internal/gorules/purity.go
    forbidigo:
      forbid:
        - pattern: ^(float32|float64|strconv\.(Parse|Format)Float|big\.(New)?Float|fmt\.Print.*|print|println)$
          msg: a judge uses no floating point and prints nothing
        - pattern: ^ledger\.(At|Open.*|IsBundle|Write.*)$
          msg: a judge opens no file
    depguard:
      rules:
        # Each folder imports only from the rows below its own; see docs/architecture.md.
        evidence:
          files: ["${base-path}/evidence/**"]
          deny: [&cmd {pkg: github.com/custody/custody/cmd, desc: it is a row above}]
        reading:
          files: ["${base-path}/evidence/**", "!**/evidence/reproduce/**", "!**/evidence/internal/trialtest/**", "!$test"]
          deny: [{pkg: github.com/custody/custody/recipes, desc: "in evidence, only reproduce runs anything"}]
        recipes:
          files: ["${base-path}/recipes/**", "!$test"]
          deny: [*cmd, {pkg: github.com/custody/custody/evidence, desc: it is a row above}]
        recipes-root:
          files: ["${base-path}/recipes/*.go", "!$test"]
          deny:
            - {pkg: github.com/custody/custody/recipes/audit, desc: the audit registers itself}
            - {pkg: github.com/custody/custody/recipes/python, desc: only the audit needs the analyser}
        analyser:
          files: ["${base-path}/recipes/python/**", "!$test"]
          list-mode: lax
          allow: [github.com/custody/custody/recipes/python, github.com/custody/custody/transports/lazy, github.com/custody/custody/transports/secrets,
            github.com/custody/custody/oracle/audit/candidate, github.com/custody/custody/transports/userfile]
          deny: [{pkg: github.com/custody/custody, desc: the analyser knows nothing of trials}]
        capture:
          files: ["${base-path}/capture/**"]
          list-mode: lax
          allow: [github.com/custody/custody/capture, github.com/custody/custody/ledger, github.com/custody/custody/transports,
            github.com/custody/custody/oracle/record, github.com/custody/custody/oracle/replay]
          deny: [{pkg: github.com/custody/custody, desc: capture knows no kind and judges nothing}]
        ledger:
          files: ["${base-path}/ledger/**", "!$test"] # the fault tests drive whole runs
          list-mode: lax
          allow: [github.com/custody/custody/ledger]
          deny: [&others {pkg: github.com/custody/custody, desc: the ground floor imports nothing else of custody}]
        transports:
          files: ["${base-path}/transports/**"]
          list-mode: lax
          allow: [github.com/custody/custody/transports]
          deny: [*others]
        # The oracle may import only what is pure and will not drift.
        oracle:
          files: ["${base-path}/oracle/**", "!**/oracle/internal/**", "!$test"]
          list-mode: strict
          allow:
            - bufio$
            - bytes$
            - cmp$
            - crypto/sha256$
            - embed$
            - encoding/base64$
            - encoding/binary$
            - encoding/hex$
            - encoding/xml$
            - errors$
            - fmt$
            - io$
            - iter$
            - maps$
            - math$
            - math/big$
            - math/bits$
            - path$
            - reflect$
            - regexp$
            - regexp/syntax$
            - slices$
            - sort$
            - strconv$
            - strings$
            - unicode/utf8$
            - unicode/utf16$
            - github.com/go-json-experiment/json
            - github.com/opencontainers/go-digest$
            - github.com/custody/custody/ledger$
            - github.com/custody/custody/oracle
            # For oracle/replay alone, as the next rule has it.
            - runtime$
            - sync$
            - sync/atomic$
        judges:
          files: ["${base-path}/oracle/**", "!**/oracle/replay/**", "!**/oracle/internal/**", "!$test"]
          deny:
            - {pkg: runtime, desc: only oracle/replay starts goroutines}
            - {pkg: sync, desc: only oracle/replay starts goroutines}
  exclusions:
    presets: [std-error-handling]
    rules:
      # go-json-experiment has this option, and staticcheck does not know it.
      - linters: [staticcheck]
        text: unknown `embed` tag option
      # The purity rules bind judges only.
      - path-except: ^oracle/
        text: a judge
      - path: (_test\.go$|^oracle/internal/)
        text: a judge
      - path: ^oracle/replay/
        text: a judge (has no goroutines|opens no file)
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
