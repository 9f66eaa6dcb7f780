version: "2"

run:
  timeout: 10m

linters:
  default: standard
  enable:
    - bidichk
    - copyloopvar
    - durationcheck
    - errname
    - errorlint
    - gocheckcompilerdirectives
    - gocritic
    - intrange
    - makezero
    - mirror
    - misspell
    - nilerr
    - nilnesserr
    - nolintlint
    - reassign
    - revive
    - unconvert
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    gocritic:
      disabled-checks: [ifElseChain]
    misspell:
      mode: restricted
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: blank-imports
        - name: context-keys-type
        - name: error-return
        - name: error-strings
        - name: errorf
        - name: exported
          arguments: [disableStutteringCheck, disableChecksOnConstants, disableChecksOnMethods]
        - name: increment-decrement
        - name: indent-error-flow
        - name: package-comments
        - name: range
        - name: receiver-naming
        - name: superfluous-else
        - name: time-naming
        - name: unreachable-code
        - name: var-declaration
  exclusions:
    generated: strict
    presets: [std-error-handling]
    rules:
      # These kernels are odd on purpose: the odd form is what the compiler is tested on.
      - path: ^internal/compiler/langtest/(control|funcs|names|numbers|regressions|slices|values)\.go$
        linters: [gocritic, ineffassign, makezero, revive, staticcheck, unconvert, unused, wastedassign]
      # These are exported only for the compiler to find. Each is the function or instruction that it is named for.
      - path: ^internal/compiler/support/
        text: "^exported: "
      # On the host a primitive only panics, so whatever follows a call of one looks dead.
      - path: ^(internal/compiler/support|gpu/tile)/
        text: ^SA40(06|09|17)

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
