version: "2"
linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, forbidigo, gocritic, intrange, misspell, nolintlint, revive, unconvert, unparam, usestdlibvars]
  settings:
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
    depguard:
      rules:
        # Each folder imports only from the rows below its own; see docs/architecture.md.
        evidence:
          files: ["${base-path}/evidence/**"]
          deny: [&cmd {pkg: github.com/custody/custody/cmd, desc: it is a row above}]
        recipes:
          files: ["${base-path}/recipes/**", "!$test"]
          deny: [*cmd, &evidence {pkg: github.com/custody/custody/evidence, desc: it is a row above}]
        capture:
          files: ["${base-path}/capture/**"]
          deny: [*cmd, *evidence, &recipes {pkg: github.com/custody/custody/recipes, desc: it is a row above}]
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
        oracle:
          files: ["${base-path}/oracle/**"]
          list-mode: lax
          allow: [github.com/custody/custody/oracle]
          deny: [*others]
        # Judges may import only what is pure and will not drift.
        judges:
          files: ["${base-path}/oracle/**", "**/judge/**", "!$test"]
          list-mode: strict
          allow:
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
            - path$
            - regexp$
            - slices$
            - sort$
            - strconv$
            - strings$
            - unicode/utf8$
            - unicode/utf16$
            - github.com/go-json-experiment/json
            - github.com/custody/custody/capture$
            - github.com/custody/custody/capture/observer$
            - github.com/custody/custody/ledger$
            - github.com/custody/custody/oracle
            - github.com/custody/custody/recipes/internal/judge
            - github.com/custody/custody/recipes/audit/internal/candidate$
            - github.com/custody/custody/recipes/audit/internal/judge
  exclusions:
    presets: [std-error-handling]
    rules:
      # go-json-experiment has this option, and staticcheck does not know it.
      - linters: [staticcheck]
        text: unknown `embed` tag option
      # The purity rules bind judges only.
      - path-except: (^oracle/|/judge/)
        text: a judge
      - path: _test\.go$
        text: a judge
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
