version: "2"

run:
  allow-parallel-runners: true

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - durationcheck
    - errorlint
    - gocritic
    - intrange
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    misspell:
      ignore-rules: [paymnet] # a field name in AddisPay's callbacks
  exclusions:
    presets:
      - std-error-handling # closing a reader and printing to a terminal have no useful error

formatters:
  enable:
    - gofmt
