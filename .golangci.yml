version: "2"

linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, forbidigo, lll, misspell, unconvert]
  settings:
    errcheck:
      # Closing what was only read loses nothing, and nor does failing to print.
      exclude-functions:
        - fmt.Fprintf
        - fmt.Fprintln
    lll:
      line-length: 120
    forbidigo:
      forbid:
        - pattern: ^(fmt\.Print.*|log\.(Print|Fatal).*|os\.Std(out|err)|print|println)$
          msg: only the commands print; return an error, or call the Warn function
    # Imports point down. Each rule lists, for one layer, the packages of the project that it may import.
    depguard:
      rules:
        base:
          files: ["${base-path}/internal/base/**", "!$test"]
          list-mode: lax
          deny: &project [{ pkg: portolan, desc: "imports point down; see docs/architecture.md" }]
          allow: [portolan/backend$, portolan/internal/base]
        geo:
          files: ["${base-path}/internal/geo/**", "!$test"]
          list-mode: lax
          deny: *project
          allow: [portolan/internal/base, portolan/internal/geo]
        formats and settings:
          files: ["${base-path}/internal/format/**", "${base-path}/internal/config/**", "!$test"]
          list-mode: lax
          deny: *project
          allow:
            - portolan/backend$
            - portolan/internal/base
            - portolan/internal/geo
            - portolan/internal/format
            - portolan/internal/config
        hooks:
          files: ["${base-path}/hooks/**", "${base-path}/internal/hook/**", "!$test"]
          list-mode: lax
          deny: *project
          allow: [portolan/backend$, portolan/internal/base, portolan/internal/config, portolan/internal/hook]
        neighbours:
          files:
            - "${base-path}/stac/**"
            - "${base-path}/internal/catalog/**"
            - "${base-path}/internal/graph/**"
            - "${base-path}/internal/remote/**"
            - "${base-path}/internal/review/**"
            - "${base-path}/internal/site/**"
            - "${base-path}/internal/source/**"
            - "${base-path}/internal/workdir/**"
            - "!$test"
          deny:
            - { pkg: portolan/internal/collection, desc: "a collection uses its neighbours, and they do not know it" }
            - &repo { pkg: portolan/internal/repo, desc: "the graph as a catalog is built on collections" }
            - &server { pkg: portolan/internal/server, desc: "only the commands use the server" }
            - &iceberg { pkg: portolan/backend/iceberg, desc: "the backends are built on this package" }
            - &nessie { pkg: portolan/backend/nessie, desc: "the backends are built on this package" }
            - &backends { pkg: portolan/internal/backends, desc: "the backends are built on this package" }
            - &cmd { pkg: portolan/cmd, desc: "nothing imports the commands" }
        collection:
          files: ["${base-path}/internal/collection/**", "!$test"]
          deny: [*repo, *server, *iceberg, *nessie, *backends, *cmd]
        repo:
          files: ["${base-path}/internal/repo/**", "!$test"]
          deny: [*server, *iceberg, *nessie, *backends, *cmd]
        server:
          files: ["${base-path}/internal/server/**", "!$test"]
          deny: [*iceberg, *nessie, *backends, *cmd]
        backends:
          files: ["${base-path}/backend/**", "${base-path}/internal/backends/**", "!$test"]
          deny: [*server, *cmd]
  exclusions:
    presets: [std-error-handling]
    rules:
      - linters: [lll, forbidigo]
        path: _test\.go$
      - linters: [forbidigo]
        path: ^(cmd|bench|internal/test)/

formatters:
  enable: [gofmt]
