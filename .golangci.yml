version: "2"

linters:
  default: standard
  enable: [bodyclose, errorlint, misspell, unconvert]
  settings:
    errcheck:
      # Closing what was only read loses nothing, and nor does failing to print.
      exclude-functions:
        - fmt.Fprintf
        - fmt.Fprintln
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt]
