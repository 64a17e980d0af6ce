# Task runners, and what the blocks for toolchains and services share.

_tests: {kind: runs_project, stake: runs the project's tests}
_build: {kind: runs_project, stake: builds the project}
_lint: {kind: runs_project, stake: checks the project's code}
_format: {kind: runs_project, stake: formats the project's code}
_task: {kind: runs_project, stake: ["runs the project's task {0}", "runs the project's default task"]}
_install: {kind: runs_project, stake: installs the packages that the project names}
_launcher: {kind: runs_project, style: yargs, operands: launch, bare: {kind: runs_code, named: exact}}

# For what always asks, no option is worse than the command itself.
_any: {style: open, operands: mentions...}
_download: {like: _any, kind: runs_code, stake: ["downloads {operands}, whose code may run", "downloads code that may run"]}
_publish: {like: _any, kind: outward, stake: publishes the package}
_login: {like: _any, kind: credentials, stake: shows or changes a login}
_machine: {like: _any, kind: destroys, stake: changes what is installed on this machine}
_settings: {like: _any, kind: destroys, stake: changes settings that later commands obey}
_start: {like: _any, kind: unknown, stake: "runs the project's program, which could do anything"}

# A task hands these to a tool that we cannot see, so they must be harmless for every usual one.
# `go` keeps `-toolexec` from passing as `-t oolexec`.
_task-options:
  style: go yargs
  flags: -b -i -l -q -s -u -v -vv -vvv -w -x -xq -xv -xs -xvs -sv -vs --all --all-features --all-targets --bins
    --build --cache --changed --check --ci --clearCache --collect-only --continue --cover --detectOpenHandles --diff
    --doc --dry-run --exact --failfast --ff --fix --force --forceExit --headed --headless --ignored
    --incremental --lf --lib --list --list-different --listTests --locked --logHeapUsage --no-cache --no-capture
    --no-color --no-cov --no-coverage --no-default-features --no-fail-fast --no-file-parallelism --no-header --no-watch
    --nocapture --noEmit --offline --onlyChanged --parallel --passWithNoTests --quiet --race --recursive --release
    --run --runInBand --runTestsByPath --findRelatedTests --short --skipLibCheck --sourcemap --strict --tests
    --typecheck --unsafe --update --update-snapshots --updateSnapshot --workspace --write --affected --help
    --no-isolate --hideSkippedTests --last-failed --only-failures --no-warn-ignored --include-ignored --no-run --no-deps
  text: -t -g -k -m -F --bail= --bench --bin --color= --concurrency --count --coverage= --coverage.enabled= --durations
    --exclude --ext --features --filter --grep --grep-invert --log-level --max-warnings --maxfail --maxWorkers
    --pretty= --repeat-each --retries --retry --shard --silent= --skip --tags --tb --test --test-name-pattern
    --test-threads --testNamePattern --testPathIgnorePatterns --testPathPattern --testPathPatterns --testTimeout
    --timeout --verbose= --watch= --watchAll= --workers --collectCoverageFrom --coverage.include -run
  options:
    -n -j --jobs: /\d+|auto/
    -p --package --selectProjects --mode: name
    -c --config: {value: runs, when: {'.*[^\w./-].*': {kind: runs_code, stake: "sets {value}, which can run a program"}}}
    --project --root --rootDir --dir: runs
    --browsers: /ChromeHeadless\w*/
    -f --format --reporter --reporters --test-reporter --coverageReporters --coverage.reporter:
      /default|verbose|basic|dot|json|junit|tap|spec|list|line|min|summary|text|text-summary|stylish|compact|unix|github(-actions)?/
    --pool: /forks|threads|vmThreads|vmForks/
    --outputFile --output-file: overwrites
  operands: runs...
  after_dashes: name
  when:
    '(deploy|release|publish|push|upload|clean|install|uninstall|destroy|reset|migrate|drop|prod|production)(:.*)?':
      {kind: unknown, stake: "passes {value} to the task"}
    '.*([;&`<>\n]|\$\().*|\w+=.*|@.*': {kind: unknown, stake: "passes {value} to the task"}

# Some runners drop a `--` and some keep it, so options count on both sides.
_task-arguments: {like: _task-options, after_dashes: _task-options}

make|gmake:
  like: _task
  flags: -B --always-make -i --ignore-errors -k --keep-going -n --dry-run --just-print -q --question -r -R -s --silent
    --quiet -S -w --print-directory --no-print-directory --trace --warn-undefined-variables
  text: -j= --jobs= -l= --load-average= -O= --output-sync= --debug=
  options:
    -C --directory: folder
    -f --file --makefile -I --include-dir: runs
    -E --eval: {value: text, kind: runs_code, stake: runs inline code}
  operands: task...
  tasks: {'\d+': text, '.*=.*': variable}

just:
  like: _task
  style: ordered
  flags: -n --dry-run -q --quiet -u --unsorted -v --verbose --unstable --no-deps --no-dotenv --check --list-submodules
  text: --color
  options:
    -l --list --summary --groups --dump: {becomes: reads, operands: name...}
    -s --show: {value: text, becomes: reads, operands: []}
    --fmt: {becomes: changes, operands: []}
    -f --justfile -d --working-directory: runs
    -c --command --shell --shell-arg --set --chooser: {value: text, kind: runs_code, stake: runs inline code, named: all}
    --evaluate: {kind: credentials, stake: "shows variables, which may hold credentials"}
  operands: [task, _just-arguments]
  bare: {kind: unknown, stake: runs the project's first recipe}
  # A recipe's arguments reach its shell unquoted.
  when:
    '.*[^\w./:=,+-].*': {kind: runs_code, stake: "hands {value} to a shell"}
    '(deploy|release|publish|push|clean|install).*': {kind: unknown, stake: "may run {value}"}

# A word after a recipe is the next recipe, unless the first takes arguments.
_just-arguments:
  like: _task-arguments
  operands: task...
  tasks: {'[\w./-]*[./][\w./:-]*|test_\w+|Test\w+': runs}

task|go-task:
  like: _task
  style: equals
  flags: -f --force -n --dry -p --parallel -s --silent -v --verbose -x --exit-code -j --json --status -F --failfast
  text: -C --concurrency -o --output --sort --color=
  options:
    -l --list -a --list-all: {}
    -d --dir: folder
    -t --taskfile: runs
  operands: task...
  tasks: {'.*=.*': variable}
  after_dashes: _task-arguments

mise:
  like: mise run
mise run|r:
  like: _task
  style: ordered
  flags: -f --force -n --dry-run -q --quiet -S --silent -v --verbose -c --continue-on-error -r --raw --no-timings
  text: -j --jobs -o --output
  options:
    -C --cd: folder
    -s --shell: {value: text, kind: runs_code, stake: "runs {value}"}
    -t --tool: {value: text, kind: runs_code, stake: "downloads {value}"}
  operands: [task, _task-arguments]
  bare: {kind: unknown}
  tasks: {'//[\w/-]*:(test|lint|build|check|typecheck|fmt|format)': task}
  when: {':::': {kind: unknown, stake: runs more tasks, named: all}}
# Before a `--` the words are tools to download, and any `-c` among them is a script.
mise exec|x:
  like: _launcher
  operands: []
  after_dashes: launch
  otherwise: {kind: runs_code, stake: "downloads {value}", named: exact}
mise tasks|task|ls|list|current|doctor|version|config|outdated:
  kind: runs_project
  stake: reads the project's tools and tasks
  flags: -J --json -x --extended -l --local -c --current --hidden --no-header --all
  operands: /ls|list/
mise tasks info|deps: {like: mise tasks, operands: text...}
mise which|where: {like: mise ls, operands: name}
mise install|i: {like: _install, flags: -q --quiet -v --verbose, with_operands: {kind: runs_code, stake: "downloads {operands}", operands: text...}}
mise use|u|upgrade|up|plugins|self-update|test-tool: {like: _download}
mise trust|settings|set|unset|generate|gen: {like: _settings}
mise uninstall|prune|implode: {like: _machine}
mise env|e: {like: _any, kind: credentials, stake: "shows variables, which may hold credentials"}

poe:
  like: _task
  style: ordered
  flags: -q --quiet -v --verbose -d --dry-run --ansi --no-ansi
  options: {-C --directory: folder}
  operands: [task, _task-arguments]

rake:
  like: _task
  flags: -q --quiet -s --silent -v --verbose -t --trace -n --dry-run -T --tasks -P --prereqs
  options:
    -f --rakefile: runs
    -e --execute -E --execute-continue -p --execute-print: {value: text, kind: runs_code, stake: runs inline code}
  operands: task...
  tasks: {'.*=.*': variable, rubocop: task}
