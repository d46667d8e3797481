version: "2"

run:
  build-tags: [recorded]
  relative-path-mode: cfg

linters:
  default: standard
  enable:
    # Bugs.
    - bidichk
    - bodyclose
    - durationcheck
    - errorlint
    - exhaustive
    - fatcontext
    - gocheckcompilerdirectives
    - gosec
    - makezero
    - nilerr
    - nilnesserr
    - noctx
    - nosprintfhostport
    - reassign
    - sloglint
    # Dead or roundabout code.
    - copyloopvar
    - exptostd
    - gocritic
    - intrange
    - mirror
    - modernize
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
    # Readability.
    - errname
    - gochecknoinits
    - gocognit
    - godox
    - misspell
    - nakedret
    - nolintlint
    - predeclared
    - revive
    # Tests.
    - forbidigo
    - thelper
    - tparallel
    - usetesting
  settings:
    errcheck:
      exclude-functions:
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    exhaustive:
      default-signifies-exhaustive: true
    forbidigo:
      forbid:
        - pattern: ^(fmt\.Print(f|ln)?|print|println)$
          msg: write to the io.Writer that main passes in
        - pattern: ^(t|b|f|tb)\.Skip(f|Now)?$
          msg: a test that cannot run must fail
    gocognit:
      min-complexity: 35
    gosec:
      excludes:
        - G104 # errcheck covers it
        - G115 # lengths and offsets are bounded by the body limit
        - G304 # reading the files that the user names is our job
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      enable-default-rules: true
      rules:
        - name: early-return
        - name: use-any
        # These type-check each package anew, which takes minutes. staticcheck has
        # the equivalents of most.
        - {name: context-keys-type, disabled: true}
        - {name: errorf, disabled: true}
        - {name: time-naming, disabled: true}
        - {name: unexported-return, disabled: true}
        - {name: var-declaration, disabled: true}
    thelper:
      test: {begin: false}
      benchmark: {begin: false}
      tb: {begin: false}
  exclusions:
    presets: [std-error-handling]
    rules:
      # Tests and developer programs start processes, use seeded randomness
      # and talk to their own servers.
      - path: (_test\.go$|^test/|^internal/dev/|test/[^/]+\.go$)
        linters: [gosec]
      - path: _test\.go$
        linters: [gocognit, noctx, unparam]
      # Examples print, and detection cases misspell on purpose.
      - path: example.*_test\.go$
        linters: [forbidigo]
      - path: ^internal/detect/
        linters: [misspell]

formatters:
  enable: [gofumpt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/shieldmesh/shieldmesh]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
