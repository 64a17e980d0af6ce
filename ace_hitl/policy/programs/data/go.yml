# Go.

go: {style: go, options: {-C: folder}}

_go-build:
  style: go
  flags: -a -n -v -x -race -msan -asan -cover -trimpath -work -json -modcacherw
  text: -p -tags -covermode -coverpkg -buildmode -buildvcs=
  options:
    -C: folder
    -modfile -overlay: runs
    -mod: /vendor|readonly/
    -gcflags: '/(all=)?(-[NlmSeB](=\d)? ?)*/'
    -ldflags:
      value: text
      when:
        '( *(-s|-w|-X[ =]([\w./-]+=[\w./:+-]*|''[\w./-]+=[\w./:+ -]*''))(?= |$))* *': {}
        '.*': {kind: runs_code, stake: "gives the linker options, which can name a program"}
    -exec -toolexec -vettool -fixtool -compiler -gccgoflags: {value: text, kind: runs_code, stake: "runs {value}"}
  operands: runs...
  when: {'.*@.*': {kind: runs_code, stake: "downloads {value}"}}

go build: {like: [_go-build, _build], options: {-o: overwrites}}
go vet:
  like: [_go-build, _lint]
  text: -composites= -copylocks= -printf= -shadow= -unusedresult= -structtag= -unreachable=
go test:
  like: [_go-build, _tests]
  flags: -c -benchmem -failfast -fullpath -short -update -args -test.v -test.short
  text: -run -skip -bench -benchtime -count -cpu -fuzz -fuzztime -list -parallel -shuffle -timeout -test.run
    -test.timeout -ginkgo.focus -testify.m
  options:
    -vet: '/[a-z,]*/'
    -o -coverprofile -cpuprofile -memprofile -blockprofile -mutexprofile -trace: overwrites
go list:
  like: _go-build
  kind: runs_project
  stake: lists the project's packages
  flags: -m -e -u -deps -test -find -compiled -export
  text: -f -json=
  operands: text...
go fmt: {kind: changes, stake: formats the project's code, style: go, flags: -n -x, operands: edits...}
go fix: {like: [_go-build, _format], flags: -diff, operands: edits...}
go doc: {kind: reads, style: go, flags: -all -c -cmd -short -src -u, operands: mentions..., when: {'.*@.*': {kind: runs_code, stake: "downloads {value}"}}}
go version: {kind: reads, style: go, flags: -m -v, operands: reads...}
go help: {kind: reads, operands: name...}
go env:
  kind: reads
  style: go
  flags: -json -changed
  options: {-w -u: {kind: destroys, stake: changes Go's settings for every project}}
  operands: text...
go mod tidy|download|verify|vendor|graph:
  like: _install
  style: go
  flags: -e -v -x -diff -json
  text: -go -compat
  operands: /all/
  otherwise: {kind: runs_code, stake: "downloads {value}"}
go mod why: {like: go list}
go mod init|edit: {like: _any, stake: changes where the project's packages come from}
go work sync: {like: _install}
go clean:
  kind: destroys
  stake: deletes what was built or downloaded
  style: go
  options:
    -testcache: {becomes: runs_project}
    -cache -modcache -fuzzcache -i -r: {kind: destroys, stake: deletes what was built or downloaded}
  with_operands: {kind: destroys, stake: deletes what was built, operands: text...}
go run:
  like: _go-build
  style: go ordered
  operands: [program, _script-arguments]
  when: {'[\w.-]+\.\w+/.*@.*': {kind: runs_code, stake: "downloads and runs {value}"}}
go generate: {like: _go-build, stake: runs the commands that the project's files name}
go get: {like: _download}
go install: {like: _machine, stake: ["installs {operands} for every project", installs the program for every project]}
go tool:
  like: _launcher
  launches: golangci-lint staticcheck goimports gofumpt govulncheck gotestsum
go tool cover:
  kind: reads
  style: go
  options:
    -func: reads
    -html: {value: reads, kind: runs_project, stake: makes a page of the coverage}
    -o: {value: overwrites, kind: changes}

gofmt|gofumpt|goimports:
  kind: reads
  style: go ordered
  flags: -d -e -l -s -extra
  text: -r -local
  options: {-w: {kind: changes, stake: formats the project's code, operands: edits...}}
  operands: reads...

golangci-lint run|fmt|linters|formatters:
  like: _lint
  style: equals
  flags: -v --verbose -n --new --fast --fast-only --no-config --disable-all --enable-all --allow-parallel-runners -d --diff
    --whole-files --tests --show-stats --uniq-by-line
  text: -E --enable -D --disable --enable-only --default --timeout --build-tags --new-from-rev --new-from-merge-base -j
    --concurrency --max-issues-per-linter --max-same-issues --issues-exit-code --color
  options:
    --fix: {operands: edits...}
    -c --config: runs
    --new-from-patch: reads
    --out-format: name
    --output.text.path --output.json.path --output.tab.path: /stdout|stderr/
  operands: runs...
golangci-lint version|help: {kind: reads, flags: --short --json --debug -v, text: --format, operands: name...}
golangci-lint config verify|path: {like: _lint, options: {-c --config: runs}}
golangci-lint cache clean|status: {kind: runs_project, stake: clears or shows the linter's cache}

staticcheck|govulncheck|errcheck|revive|deadcode:
  like: _lint
  style: go ordered
  flags: -test -json
  text: -checks -tags -f -go -show -explain -tests=
  operands: runs...

gotestsum:
  like: _tests
  text: -f --format --packages --rerun-fails=
  options: {--junitfile --jsonfile: overwrites}
  operands: runs...
  after_dashes: _go-test
_go-test: {like: go test}
