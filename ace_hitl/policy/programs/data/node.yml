# Node, Deno and Bun, and their package managers.

node|nodejs:
  style: ordered
  flags: --no-warnings --enable-source-maps --trace-warnings --trace-uncaught --no-deprecation --expose-gc
    --experimental-strip-types --experimental-transform-types --experimental-vm-modules --experimental-test-coverage
    --experimental-test-module-mocks --test-only --test-force-exit --test-update-snapshots
  text: --max-old-space-size= --input-type --test-name-pattern --test-skip-pattern --test-concurrency --test-timeout
    --test-shard --disable-warning
  options:
    -v: {becomes: reads}
    -c --check: {becomes: reads, operands: _node-files}
    --test: {becomes: runs_project, kind: runs_project, stake: runs the project's tests, operands: _node-tests}
    --run: {becomes: runs_project, kind: runs_project, operands: [task, _task-arguments]}
    --test-reporter: /spec|tap|dot|junit|lcov/
    --test-reporter-destination: /stdout|stderr/
    -r --require --import --loader --experimental-loader:
      value: text
      when:
        'tsx(/esm|/cjs)?|ts-node/(register|esm)': {kind: runs_project}
        '.*': {kind: runs_code, stake: "loads {value}"}
    --env-file --env-file-if-exists: {value: reads, kind: unknown, stake: "takes variables from {value}"}
    -e --eval -p --print: {value: text, kind: runs_code, stake: runs inline code, named: all, becomes: unknown, operands: _script-arguments}
  operands: [program, _script-arguments]
  bare: {kind: runs_code, stake: runs the code that it is given, named: exact}
_node-files: {operands: reads...}
_node-tests:
  text: --test-name-pattern --test-skip-pattern --test-concurrency --test-timeout
  options: {--test-reporter: /spec|tap|dot|junit|lcov/}
  operands: runs...

tsx|ts-node|vite-node|esno|jiti:
  style: ordered
  flags: -T --transpile-only --esm --no-warnings
  text: --test-name-pattern
  options:
    --test: {becomes: runs_project, kind: runs_project, stake: runs the project's tests, operands: _node-tests}
    --tsconfig -P --project: runs
    -e --eval -p --print: {value: text, kind: runs_code, stake: runs inline code, named: all, becomes: unknown, operands: _script-arguments}
  operands: [program, _script-arguments]
  bare: {kind: runs_code, stake: runs the code that it is given, named: exact}

# `npx` downloads what is not installed, so only the usual tools are known behind it.
npx|bunx:
  kind: runs_project
  style: yargs
  flags: --no --no-install --offline --prefer-offline --bun -q --quiet --silent
  text: --workspace -w
  options:
    -y --yes: {kind: runs_code, stake: downloads and runs a package}
    -p --package: {value: text, kind: runs_code, stake: "downloads and runs {value}"}
    -c --call: {value: text, kind: runs_code, stake: runs inline code}
  operands: launch
  launches: tsc tsgo vue-tsc svelte-check eslint prettier biome oxlint oxfmt stylelint vitest jest mocha ava
    playwright vite next astro nuxi ng esbuild tsup tsdown rollup webpack knip turbo nx tsx ts-node markdownlint
    markdownlint-cli2 cspell pyright prisma svelte-kit madge publint depcheck ultracite dprint
  otherwise: {kind: runs_code, stake: "may download and run {value}"}
  bare: {kind: runs_code, named: exact}

_package-script:
  kind: runs_project
  stake: ["runs the project's script {0}", "lists the project's scripts"]
  style: ordered yargs
  operands: [task, _task-arguments]

# With no script of that name, these managers run the installed tool.
_package-script-or-tool:
  like: _package-script
  tasks:
    ? tsc|tsgo|vue-tsc|svelte-check|eslint|prettier|biome|oxlint|oxfmt|stylelint|vitest|jest|mocha|ava|playwright|vite|next|astro|esbuild|tsup|tsdown|rollup|webpack|knip|turbo|nx|tsx|ts-node|markdownlint|markdownlint-cli2|cspell|prisma|svelte-kit|madge|publint|depcheck|ultracite|dprint
    : launch

_package-install:
  like: _install
  style: yargs
  flags: --frozen-lockfile --no-frozen-lockfile --immutable --ignore-scripts --offline --prefer-offline --lockfile-only
    --package-lock-only --no-audit --no-fund --no-save --legacy-peer-deps --production --prod --dry-run --no-progress
    --non-interactive --pure-lockfile --force --check-files --no-optional -D --save-dev --dev -E --save-exact
  text: --omit --include
  options:
    -g --global: {kind: destroys, stake: changes what is installed on this machine}
    --registry: {value: text, kind: runs_code, stake: "takes packages from {value}"}
  with_operands: {kind: runs_code, stake: "downloads {operands}, whose code may run", operands: mentions...}

_package-list:
  kind: reads
  style: yargs
  flags: -a --all --json --long -l --parseable --prod --dev -D -P -g --global --package-lock-only
  text: --depth --omit --include --pattern
  operands: text...

# A name from the project's registry: not an address, a path or a repository.
_package-lookup:
  kind: fetches
  stake: asks the package registry
  style: yargs
  flags: --json --long --parseable --prod --production --all
  text: --omit --audit-level --level --format
  operands: '/(@\w[\w.-]*\/)?\w[\w.-]*(@[\w.^~*<>= -]+)?/...'

_package-audit:
  like: _package-lookup
  operands: /signatures/
  otherwise: {kind: runs_code, stake: installs newer packages}

npm:
  style: global yargs
  flags: -s --silent -q --quiet --verbose --workspaces -ws --if-present --include-workspace-root --no-color --no-progress
  text: -w --workspace --loglevel --color=
  options:
    -v: {becomes: reads}
    -C --prefix: folder
    --script-shell --node-options --userconfig --globalconfig --git:
      {value: text, kind: runs_code, stake: "runs {value}"}
npm test|t|tst:
  like: _tests
  style: yargs
  flags: --ignore-scripts --run --coverage --runInBand
  text: --watch= --watchAll=
  operands: _task-arguments
npm run|run-script:
  like: _package-script
  style: yargs
  flags: --ignore-scripts --fix
  bare: {kind: reads}
npm exec|x: {like: npx, reader: launchers.npm_exec}
npm ci|clean-install|install|i|add: {like: _package-install}
npm ls|list|ll|explain|why|root|prefix: {like: _package-list}
npm view|info|show|v|outdated|search: {like: _package-lookup}
npm audit: {like: _package-audit}
npm pack: {kind: runs_project, stake: packs the project, style: yargs, flags: --dry-run --json --ignore-scripts}
npm help: {kind: reads, operands: name}
npm pkg get: {kind: reads, flags: --json, operands: text...}
npm config get: {kind: reads, operands: /registry|prefix|cache/, otherwise: {kind: credentials, stake: may show a token}, bare: {kind: credentials, named: exact}}
npm config list|ls: {like: _any, kind: credentials, stake: may show a token}
npm config set|delete|edit: {like: _settings}
npm start|restart|stop: {like: _start}
npm update|up|upgrade|init|create|rebuild: {like: _download}
npm uninstall|remove|rm|un|prune|dedupe: {like: _any, stake: changes the project's packages}
npm link|ln|unlink|cache: {like: _machine}
npm version: {like: _any, stake: "changes the package's version, and may commit and tag it"}
npm|pnpm|yarn|bun publish: {like: _publish}
npm unpublish|deprecate|dist-tag|owner|access: {like: _any, kind: outward, stake: changes a published package}
npm login|logout|adduser|token|whoami: {like: _login}

_pnpm-options:
  flags: -r --recursive -w --workspace-root --silent --parallel --stream --if-present --no-bail --no-color
    --aggregate-output --sequential --fail-if-no-match
  text: -F --filter --filter-prod --workspace-concurrency --loglevel
  options:
    -C --dir: folder
    --reporter: /default|silent|append-only|ndjson/
    -c --shell-mode: {kind: runs_code, stake: runs inline code, named: all}
pnpm:
  like: [_package-script-or-tool, _pnpm-options]
  style: ordered global yargs
  flags: -s
  options: {-v: {becomes: reads, operands: []}}
  bare: {kind: reads}
pnpm run: {like: _package-script, bare: {kind: reads}}
pnpm exec: {like: _launcher}
pnpm|bun install|i: {like: _package-install}
pnpm ls|list|ll|why|root|bin: {like: _package-list}
pnpm view|info|outdated: {like: _package-lookup}
pnpm|bun audit: {like: _package-audit}
pnpm add|dlx|create|update|up|upgrade|rebuild|approve-builds: {like: _download}
pnpm|yarn|bun remove: {like: npm remove}
pnpm|yarn|bun link|unlink: {like: _machine}
pnpm store path|status: {kind: reads}
pnpm|yarn config: {like: _any, kind: credentials, stake: shows or changes settings that may hold a token}
pnpm|yarn login|logout: {like: _login}

yarn:
  like: _package-script-or-tool
  style: ordered global yargs
  flags: -s --silent --verbose --non-interactive --frozen-lockfile --immutable
  options:
    -v: {becomes: reads, operands: []}
    --cwd: folder
  bare: {kind: runs_project, stake: installs the packages that the project names}
_yarn: {like: _package-script-or-tool, stake: ""}
yarn|_yarn run: {like: _package-script-or-tool, flags: -T --top-level}
yarn workspace: {kind: runs_project, style: ordered, operands: [text, _yarn]}
yarn workspaces list|info: {kind: reads, flags: --json}
yarn workspaces run: {like: _package-script}
yarn workspaces foreach:
  kind: runs_project
  style: ordered
  flags: -A --all -R --recursive -W --worktree -p --parallel -t --topological --topological-dev -i --interlaced -v
  text: --include --exclude --from -j --jobs --since=
  operands: _yarn
yarn install: {like: _package-install}
yarn list|why: {like: _package-list, kind: runs_project, stake: lists the project's packages}
yarn info|outdated: {like: _package-lookup}
yarn audit: {like: _package-audit}
yarn add|dlx|create|upgrade|global: {like: _download}
yarn npm publish: {like: _publish}
yarn exec|node: {like: _any, kind: runs_code, stake: runs the code that it is given, named: all}

bun:
  like: bun run
  bare: {kind: reads}
bun run:
  like: _package-script
  flags: --silent --bun -b --if-present --workspaces
  text: -F --filter --elide-lines
  options:
    -v --revision: {becomes: reads, operands: []}
    --cwd: folder
    -e --eval -p --print: {value: text, kind: runs_code, stake: runs inline code, named: all}
  tasks:
    ? tsc|tsgo|vue-tsc|svelte-check|eslint|prettier|biome|oxlint|oxfmt|stylelint|vitest|jest|playwright|vite|next|astro|esbuild|tsup|tsdown|knip|turbo|nx
    : launch
    '.*[./].*|-': program
bun test:
  like: _tests
  style: yargs
  flags: -u --update-snapshots --coverage --only --todo --randomize --concurrent --dots --only-failures --pass-with-no-tests
  text: -t --test-name-pattern --timeout --rerun-each --bail= --seed --max-concurrency
  options:
    --cwd: folder
    --reporter --coverage-reporter: /junit|dots|text|lcov/
    --reporter-outfile: overwrites
    -r --preload: {value: text, kind: runs_code, stake: "loads {value}"}
  operands: runs...
bun build:
  like: _build
  style: yargs
  flags: --compile --minify --splitting --no-bundle --production --bytecode
  text: --target --format --sourcemap= -e --external --packages
  options: {--outfile: overwrites, --outdir: overwrites/**}
  operands: runs...
bun x: {like: bunx}
bun why: {like: _package-list}
bun pm ls: {like: _package-list}
bun outdated|info: {like: _package-lookup}
bun add|a|create|update|upgrade: {like: _download}

_deno:
  style: equals
  flags: -q --quiet --no-lock --no-check --cached-only --no-config --unstable --doc
  text: --frozen= --check= --ignore=
  options:
    -c --config --import-map: runs
deno: {flags: -q --quiet, options: {-V: {becomes: reads}}, operands: [program, _script-arguments], style: ordered, bare: {kind: runs_code, named: exact}}
deno task:
  like: _package-script
  flags: -q --quiet -r --recursive
  text: -f --filter
  options: {--cwd: folder, -c --config: runs, --eval: {kind: runs_code, stake: runs inline code, named: all}}
deno test|bench:
  like: [_deno, _tests]
  flags: -A --allow-all --parallel --no-run --trace-leaks --permit-no-files
  text: --filter --fail-fast= --shuffle= -R= --allow-read= -W= --allow-write= -E= --allow-env= -N= --allow-net=
    --allow-run= -S= --allow-sys=
  options: {--reporter: /pretty|dot|junit|tap/, --coverage=: edits, --junit-path: overwrites}
  operands: runs...
  after_dashes: _task-arguments
deno check|info|doc: {like: [_deno, _lint], flags: --all --json --lint, operands: runs...}
deno lint:
  like: [_deno, _lint]
  flags: --json --compact
  options: {--fix: {operands: edits...}}
  operands: runs...
deno fmt: {like: [_deno, _format], options: {--check: {operands: reads...}}, operands: edits...}
deno install|i: {like: _package-install, text: --frozen=}
deno run|serve:
  style: ordered open
  operands: [program, _script-arguments]
deno eval|repl: {like: _any, kind: runs_code, stake: runs inline code, named: exact}
deno add|upgrade: {like: _download}
deno publish|deploy: {like: _publish}

turbo: {like: turbo run, bare: {kind: unknown}}
turbo run:
  like: _task
  flags: --affected --no-cache --no-daemon --only --parallel --no-color
  text: -F --filter --concurrency --continue= --force= --dry= --dry-run= --output-logs --log-order --log-prefix --ui
  options: {--cwd: folder}
  operands: task...
  tasks: {'[\w@/.-]+#(build|test|lint|typecheck|check-types|check)': task}
  after_dashes: _task-arguments
turbo ls: {kind: reads, flags: --affected, text: -F --filter --output, operands: text...}
turbo|nx gen|generate|g: {like: _download}
turbo login|logout|link: {like: _login}

_nx:
  like: _task
  style: yargs
  flags: --skip-nx-cache --skipNxCache --verbose --nx-bail --all --uncommitted --untracked --fix --run --coverage --no-cloud
  text: -p --projects --exclude --base --head --parallel= --output-style --outputStyle --testNamePattern --testPathPattern --watch=
  options: {--testFile: runs}
  after_dashes: _task-arguments
nx: {like: _nx, operands: [task, '/[\w@][\w\/.-]*/'], bare: {kind: unknown}}
nx run: {like: _nx, operands: task, tasks: {'[\w@/.-]+:(build|test|lint|typecheck|type-check|check|e2e)': task}}
nx run-many|affected:
  like: _nx
  options: {-t --target --targets: task}
  operands: task...
nx show projects|project: {like: _nx, stake: lists the project's parts, flags: --json --affected, operands: text...}

corepack: {like: _machine}
