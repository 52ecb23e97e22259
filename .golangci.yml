version: "2"
run:
  build-tags: [snowflake, servers, e2e, measure]
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - durationcheck
    - errchkjson
    - errorlint
    - exhaustive
    - gocognit
    - gocritic
    - intrange
    - lll
    - misspell
    - modernize
    - nilerr
    - noctx
    - nolintlint
    - revive
    - rowserrcheck
    - sqlclosecheck
    - testifylint
    - unconvert
    - unparam
    - usetesting
    - wastedassign
  settings:
    exhaustive:
      default-signifies-exhaustive: true
    gocognit:
      min-complexity: 25
    lll:
      line-length: 170
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    rules:
      # A marker cannot be folded.
      - linters: [lll]
        source: "^\\s*// \\+kubebuilder"
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/viewsync/viewsync]
