# Compilers, linters and test runners for JavaScript and TypeScript.

tsc|tsgo|vue-tsc:
  like: _lint
  style: go yargs
  flags: -b --build --noEmit --noEmitOnError --skipLibCheck --strict --strictNullChecks --noImplicitAny --incremental
    --composite --declaration -d --declarationMap --emitDeclarationOnly --sourceMap --esModuleInterop --allowJs --checkJs
    --allowSyntheticDefaultImports --allowImportingTsExtensions --resolveJsonModule --isolatedModules --noUnusedLocals
    --noUnusedParameters --noErrorTruncation --downlevelIteration --experimentalDecorators --listFiles --listFilesOnly
    --listEmittedFiles --explainFiles --showConfig --traceResolution --diagnostics --extendedDiagnostics --force -f
    --verbose -v --dry -w --watch --ignoreConfig --noUncheckedIndexedAccess --verbatimModuleSyntax --noImplicitReturns
    --exactOptionalPropertyTypes --isolatedDeclarations --erasableSyntaxOnly --noCheck --forceConsistentCasingInFileNames
  text: -t --target -m --module --moduleResolution --lib --jsx --types --pretty=
  options:
    -p --project --rootDir --baseUrl: runs
    --outDir --declarationDir: overwrites/**
    --outFile --tsBuildInfoFile: overwrites
    --clean: {kind: destroys, stake: deletes what was built}
  operands: runs...
  when: {'@.*': {kind: unknown, stake: "takes options from {value}"}}

svelte-check:
  like: _lint
  style: yargs
  flags: --fail-on-warnings --no-tsconfig
  text: --output --threshold --ignore --diagnostic-sources
  options: {--tsconfig --workspace: runs}

eslint:
  like: _lint
  style: yargs
  flags: --quiet --cache --no-cache --color --no-color --no-ignore --no-warn-ignored --no-eslintrc --no-config-lookup
    --no-inline-config --no-error-on-unmatched-pattern --report-unused-disable-directives --fix-dry-run --debug --stats -v
  text: --ext --max-warnings --rule --ignore-pattern --fix-type --cache-strategy --concurrency
  options:
    --fix: {operands: edits...}
    -c --config --print-config --ignore-path: runs
    -f --format: /stylish|json|compact|unix|tap|junit|checkstyle|html/
    -o --output-file --cache-location: overwrites
    --plugin --parser --rulesdir --resolve-plugins-relative-to: {value: text, kind: runs_code, stake: "loads {value}"}
  operands: runs...

prettier:
  like: _format
  style: yargs
  flags: -c --check -l --list-different -u --ignore-unknown --cache --no-config --no-color --no-error-on-unmatched-pattern --single-quote --no-semi
    --use-tabs -v
  text: --log-level --loglevel --print-width --tab-width --trailing-comma --prose-wrap --end-of-line
  options:
    -w --write: {operands: edits...}
    --parser: name
    --config --ignore-path --find-config-path --file-info --stdin-filepath: runs
    --plugin: {value: text, kind: runs_code, stake: "loads {value}"}
  operands: runs...
oxfmt: {like: prettier, operands: edits...}

biome check|lint|format|ci:
  like: _lint
  flags: --unsafe --staged --changed --verbose --error-on-warnings --no-errors-on-unmatched
  text: --since --only --skip --max-diagnostics --diagnostic-level --reporter --colors --formatter-enabled --linter-enabled
    --assist-enabled --files-ignore-unknown
  options:
    --write --fix --apply --apply-unsafe: {operands: edits...}
    --config-path: runs
  operands: runs...
biome explain|version: {kind: reads, operands: name}

oxlint:
  like: _lint
  flags: --quiet --silent --deny-warnings --type-aware --type-check --no-ignore --rules --report-unused-disable-directives
  text: -A --allow -W --warn -D --deny -f --format --max-warnings --ignore-pattern --threads
  options:
    --fix --fix-suggestions: {operands: edits...}
    -c --config --tsconfig --ignore-path: runs
  operands: runs...

stylelint:
  like: _lint
  style: yargs
  flags: -q --quiet --cache --allow-empty-input
  text: --max-warnings --ignore-pattern
  options: {--fix: {operands: edits...}, -c --config: runs, -f --formatter: /string|json|compact|unix|verbose/}
  operands: runs...

knip:
  like: _lint
  flags: --production --strict --dependencies --exports --files --no-progress --no-exit-code --no-config-hints --cache
  text: --include --exclude -W --workspace --max-issues
  options: {-c --config -t --tsConfig: runs, --directory: folder, --reporter: /symbols|compact|json|markdown/}

vitest: {like: vitest run}
vitest run|related|bench|list|watch|typecheck:
  like: _tests
  style: yargs equals
  flags: --run -u --update --no-watch --no-coverage --no-color --no-cache --no-isolate --no-file-parallelism --globals --dom
    --passWithNoTests --hideSkippedTests --logHeapUsage --typecheck --typecheck.only --typecheck.enabled --allowOnly --expandSnapshotDiff
    --disable-console-intercept --disableConsoleIntercept --sequence.shuffle --browser.headless --no-threads
  text: -t --testNamePattern --project --exclude --bail --retry --shard --testTimeout --test-timeout --hookTimeout
    --maxWorkers --max-workers --minWorkers --maxConcurrency --silent= --watch= --changed= --coverage= --coverage.enabled=
    --coverage.include --coverage.exclude --fileParallelism= --sequence.seed --poolOptions.threads.singleThread=
    --poolOptions.forks.singleFork= --browser.enabled=
  options:
    -c --config -r --root --dir --workspace: runs
    --mode: /test|development/
    --reporter: /default|basic|verbose|dot|json|junit|tap|tap-flat|tree|agent|github-actions|hanging-process/
    --coverage.reporter: /text|text-summary|json|json-summary|lcov|html/
    --coverage.provider: /v8|istanbul/
    --pool: /forks|threads|vmThreads|vmForks/
    --environment: /node|jsdom|happy-dom|edge-runtime/
    --outputFile: overwrites
    --coverage.reportsDirectory: {value: deletes/**, kind: destroys, stake: "empties {value}"}
  operands: runs...
  after_dashes: _task-options
vitest init: {like: _download}

jest:
  like: _tests
  style: yargs equals
  flags: -i --runInBand -u --updateSnapshot -o --onlyChanged -f --onlyFailures -e --expand --ci --no-cache --no-coverage
    --no-colors --no-color --colors --no-watchman --detectOpenHandles --forceExit --passWithNoTests --listTests
    --showConfig --json --findRelatedTests --runTestsByPath --logHeapUsage --noStackTrace --lastCommit --clearCache
  text: -t --testNamePattern --testPathPattern --testPathPatterns --testPathIgnorePatterns -w --maxWorkers --testTimeout
    --shard --selectProjects --changedSince --collectCoverageFrom --coverage= --collectCoverage= --verbose= --silent=
    --bail= -b= --watch= --watchAll= --workerIdleMemoryLimit
  options:
    -c --config --rootDir --roots --projects: runs
    --env --testEnvironment: /node|jsdom/
    --reporters: /default|summary|github-actions/
    --coverageReporters: /text|text-summary|json|json-summary|lcov|html/
    --outputFile: overwrites
    --globalSetup --globalTeardown --setupFiles --setupFilesAfterEnv --runner --testRunner --transform --resolver --preset:
      {value: text, kind: runs_code, stake: "loads {value}"}
  operands: runs...

mocha|ava:
  like: _tests
  style: yargs equals
  flags: -b --bail --exit --recursive -i --invert --parallel --no-color --full-trace --forbid-only --check-leaks --verbose
    --serial --fail-fast
  text: -g --grep -f --fgrep -t --timeout --slow --retries -j --jobs --extension --ignore --exclude -m --match
  options:
    --config --spec: runs
    -R --reporter: /spec|dot|min|tap|json|list|progress/
    -r --require --import --loader:
      value: text
      when:
        'tsx(/esm|/cjs)?|ts-node/(register|esm)': {}
        '.*': {kind: runs_code, stake: "loads {value}"}
  operands: runs...

playwright test:
  like: _tests
  flags: -x --headed --list --quiet --last-failed --fully-parallel --forbid-only --no-deps --pass-with-no-tests -u
  text: -g --grep --grep-invert --project -j --workers --retries --repeat-each --timeout --global-timeout --max-failures
    --shard --trace --browser --update-snapshots= --only-changed=
  options:
    -c --config: runs
    --reporter: '/(,?(list|line|dot|json|junit|html|null|github))+/'
    --output: {value: deletes/**, kind: destroys, stake: "empties {value}"}
  operands: runs...
playwright install|install-deps: {like: _any, kind: runs_code, stake: downloads browsers}

vite: {like: _start}
vite|astro|nuxi build:
  like: _build
  style: yargs equals
  flags: --verbose --no-clearScreen
  text: -m --mode --base --target -l --logLevel --sourcemap= --minify=
  options:
    -c --config: runs
    --outDir: {value: deletes/**, kind: destroys, stake: "empties {value}"}
  operands: runs
svelte-kit sync: {like: _build}
madge: {like: _lint, flags: -c --circular --json --orphans, text: --extensions, options: {--ts-config: runs}, operands: runs...}
depcheck: {like: _lint, flags: --json --skip-missing, text: --ignores, operands: runs}
ultracite|dprint check|lint: {like: _lint, operands: runs...}
ultracite|dprint fix|fmt|format: {like: _format, flags: --unsafe, operands: edits...}
publint: {like: _lint, flags: --strict, operands: runs}
astro check|sync: {like: _lint}
nuxi typecheck|prepare: {like: _lint}
astro|nuxi|next dev|start|preview: {like: _start}
next build|typegen: {like: _build, flags: --no-lint --turbo --turbopack --webpack -d --debug --profile, operands: runs}
next lint:
  like: _lint
  flags: --fix --quiet --no-cache
  text: --max-warnings --ext
  options: {-d --dir --file -c --config: runs}
  operands: runs
ng build|test|lint:
  kind: runs_project
  stake: builds or checks the project
  style: yargs
  flags: --no-watch --no-progress --code-coverage --fix
  text: --watch= --include
  options: {-c --configuration: name, --browsers: /ChromeHeadless\w*/}
  operands: name

esbuild:
  like: _build
  flags: --bundle --minify --splitting --analyze
  text: --format= --platform= --target= --sourcemap= --log-level= --packages= --jsx=
  options: {--outfile= --metafile=: overwrites, --outdir=: overwrites/**, --tsconfig=: runs}
  operands: runs...
tsup|tsdown:
  like: _build
  style: yargs
  flags: --dts --minify --sourcemap --silent
  text: --format --target
  options: {--config --tsconfig: runs}
  operands: runs...
rollup: {like: _build, flags: -c --config --silent --bundleConfigAsCjs, operands: '/(\.\/)?rollup[\w.-]*/'}
webpack: {like: _build, flags: --progress --no-color, text: --mode --stats=, options: {-c --config: runs}, operands: /build/}

prisma generate|validate|format: {like: _build, options: {--schema: runs}}
prisma migrate|db: {like: _any, kind: destroys, stake: changes the database}
