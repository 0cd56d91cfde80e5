version: "2"

run:
  build-tags: [awsprovider]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - durationcheck
    - errorlint
    - exhaustive
    - gocritic
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - zerologlint
  settings:
    exhaustive:
      default-signifies-exhaustive: true
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets:
      - std-error-handling
    rules:
      # The CLI, the provider and the dashboard hand every response to a function that closes it. The linter cannot follow that.
      - path: ^(cmd|web)/
        linters: [bodyclose]
      # Each condition of the gate is a case, which is how `make mutants` finds it.
      - path: ^internal/roster/(gate|tally|split|signs)\.go
        text: singleCaseSwitch

formatters:
  enable:
    - gofumpt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - github.com/muster-boot/muster

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
