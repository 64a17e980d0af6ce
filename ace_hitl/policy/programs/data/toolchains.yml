# Other languages' build tools, and linters for shell, YAML and text.

gradle|gradlew:
  like: _task
  style: project
  flags: -q --quiet -i --info -s --stacktrace -S --full-stacktrace --no-daemon --daemon --offline --parallel --continue
    --rerun --rerun-tasks --build-cache --no-build-cache --configuration-cache --no-configuration-cache -m --dry-run
    --fail-fast --all
  text: --tests --console --warning-mode --max-workers -x --exclude-task --configuration
  options:
    -p --project-dir: folder
    -I --init-script: {value: text, kind: runs_code, stake: "runs {value}"}
    --scan: {kind: outward, stake: publishes a report of the build}
  operands: task...
  tasks:
    ? '(:?[\w-]+:)*:?(clean|test|check|build|classes|testClasses|jar|tasks|dependencies|detekt|(spotless|ktlint)(Check|Apply|Format)|(assemble|lint)(Debug|Release)?|compile(Debug|Release)?(Test)?(Java|Kotlin)|test(Debug|Release)UnitTest)'
    : task
  bare: {kind: unknown}

mvn|mvnw:
  like: _task
  style: project
  flags: -q --quiet -B --batch-mode -o --offline -e --errors -am --also-make -amd -ntp --no-transfer-progress -fae -U
  text: -pl --projects -T --threads
  options:
    -f --file: runs
    -D --define: '/(skipTests|skipITs|maven\.test\.skip|(surefire\.)?failIfNo(Specified)?Tests)(=\w+)?|(it\.)?test=[\w.,#*+!-]+/'
  operands: task...
  tasks: {'clean|package|test-compile|dependency:tree|(spotless|checkstyle):(check|apply)': task}
  when:
    deploy|release:\w+: {kind: outward, stake: publishes the package}
  bare: {kind: unknown}

cmake:
  like: _build
  flags: -v --verbose --fresh --clean-first -Wno-dev
  text: -G --config -j= --parallel=
  options:
    -S --build: runs
    -B: edits
    --preset: name
    -t --target: {value: task, operands: task...}
    -D: '/(CMAKE_BUILD_TYPE|CMAKE_CXX_STANDARD)=\w+|\w+(:BOOL)?=(ON|OFF)/'
    -E -P: {value: text, kind: runs_code, stake: "runs {value}", named: all}
    --install: {value: text, kind: destroys, stake: changes what is installed on this machine}
  operands: task...
  tasks: {'\d+': text, '\.|\.\.|.*/.*': runs, all: task}
ctest:
  like: _tests
  flags: -V -VV --verbose -N -Q --quiet --output-on-failure --rerun-failed --stop-on-failure --progress
  text: -R --tests-regex -E --exclude-regex -L -LE -C --build-config -j= --parallel= --timeout
  options: {--test-dir: runs, --preset: name}
  operands: number
ninja:
  like: _build
  flags: -v --verbose -n --quiet
  text: -j -k -l
  options: {-C: folder, -f: runs}
  operands: task...
meson compile|test: {like: _build, flags: -v --verbose --print-errorlogs, text: --suite -j, options: {-C: folder}, operands: name...}

bazel|bazelisk build|test|query|cquery|coverage:
  kind: runs_project
  stake: builds or tests the project
  flags: -k --keep_going --verbose_failures --nocache_test_results
  text: -c --compilation_mode -j --jobs --test_output --test_filter --test_timeout --runs_per_test --test_tag_filters --output
  operands: '/[\w\/:.*(), +-]+/...'
bazel|bazelisk run: {like: _start}

dotnet build|test|restore|format:
  kind: runs_project
  stake: builds or tests the project
  flags: --no-restore --no-build --nologo --no-incremental --verify-no-changes --list-tests
  text: -c --configuration -f --framework -v --verbosity --filter
  operands: runs
dotnet run: {like: _start}
dotnet add|tool: {like: _download}
dotnet nuget push: {like: _publish}

swift build|test:
  kind: runs_project
  stake: builds or tests the project
  flags: -v --verbose -q --quiet --parallel --build-tests --skip-build --enable-code-coverage
  text: -c --configuration --filter --skip --target --product
  options: {--package-path: folder}
swift run: {like: _start}
zig build: {like: _build, text: --summary, operands: task...}
zig test: {like: _tests, text: --test-filter, operands: runs}
zig fmt: {like: _format, flags: --check, operands: edits...}

mix test: {like: _tests, flags: --failed --stale --trace --cover --warnings-as-errors, text: --only --exclude --include --seed --max-failures, operands: runs...}
mix compile|credo|dialyzer: {like: _lint, flags: --force --strict --warnings-as-errors}
mix format: {like: _format, flags: --check-formatted, operands: edits...}
mix deps.get|deps.compile: {like: _install}
mix hex.publish: {like: _publish}
mix ecto.drop|ecto.reset|ecto.migrate|ecto.rollback: {like: prisma db}

composer: {like: composer run, bare: {kind: unknown}}
composer run|run-script: {like: _package-script}
composer install|validate|dump-autoload: {like: _install, flags: -n --no-interaction --no-dev --no-progress --prefer-dist --strict -o}
composer require|update|global|create-project: {like: _download}
phpunit|pest: {like: _tests, flags: --testdox --stop-on-failure --no-coverage, text: --filter --testsuite --group, options: {-c --configuration: runs}, operands: runs...}
phpstan analyse|analyze: {like: _lint, flags: --no-progress, text: -l --level --memory-limit, options: {-c --configuration: runs}, operands: runs...}

bundle exec: {like: _launcher}
bundle install|check|list: {like: _install, flags: --quiet --local, text: -j --jobs}
bundle add|update: {like: _download}
bundle config: {like: pip config}
gem install|update|uninstall: {like: _machine}
gem push|yank: {like: _publish}
rspec:
  like: _tests
  style: project
  flags: -b --backtrace --only-failures --next-failure --no-color --dry-run
  text: -e --example -t --tag --seed --order --fail-fast=
  options:
    -f --format: /p|progress|d|doc|documentation|j|json/
    -o --out: overwrites
    -r --require: {value: text, kind: runs_code, stake: "loads {value}"}
  operands: runs...
rubocop|standardrb:
  like: _lint
  style: project
  flags: -P --parallel -D --display-cop-names --force-exclusion --no-color
  text: --only --except --fail-level
  options:
    -a --autocorrect -A --autocorrect-all --fix: {operands: edits...}
    -c --config: runs
    -f --format: /simple|progress|json|quiet|offenses|emacs|github/
    -r --require --plugin: {value: text, kind: runs_code, stake: "loads {value}"}
  operands: runs...
rails: {style: project}
rails test: {like: _tests, flags: -v --verbose -f --fail-fast -b, text: -n --name --seed, operands: runs...}

shellcheck:
  kind: reads
  flags: -x --external-sources --norc -V
  text: -e --exclude -i --include -f --format -s --shell -S --severity -o --enable -C= --color=
  options: {-P --source-path --rcfile: reads}
  operands: reads...
shfmt:
  kind: reads
  style: go ordered
  flags: -d --diff -l --list -s --simplify -p --posix -bn -ci -sr -kp -fn
  text: -i --indent -ln
  options: {-w --write: {kind: changes, stake: formats the project's code, operands: edits...}}
  operands: reads...
bats: {like: _tests, flags: -t --tap -r --recursive -T --timing --print-output-on-failure, text: -f --filter -j --jobs, operands: runs...}
actionlint:
  like: _lint
  style: go ordered
  flags: -color -no-color -oneline -verbose
  text: -ignore -format
  options:
    -config-file: runs
    -shellcheck -pyflakes: {value: text, when: {'.+': {kind: runs_code, stake: "runs {value}"}}}
  operands: reads...
yamllint: {like: _lint, flags: -s --strict --no-warnings, text: -f --format -d --config-data, options: {-c --config-file: runs}, operands: reads...}
markdownlint|markdownlint-cli2:
  like: _lint
  flags: -q --quiet -d --dot -j --json
  text: -i --ignore --disable --enable
  options: {-f --fix: {operands: edits...}, -c --config: runs}
  operands: runs...
hadolint: {like: _lint, flags: --no-fail --no-color, text: --ignore -f --format -t --failure-threshold, options: {-c --config: runs}, operands: reads...}
typos|codespell|cspell:
  like: _lint
  flags: --diff --no-progress --force-exclude
  text: --format --exclude --skip -L
  options: {-w --write-changes: {operands: edits...}, --config: runs}
  operands: reads...
taplo fmt|format|check|lint: {like: _format, flags: --check --diff, operands: edits..., when: {'.*://.*': {kind: outward, stake: "contacts {value}"}}}
clang-format: {like: _format, style: go, flags: -n --dry-run -Werror, options: {-i: {operands: edits...}, -style: name}, operands: reads...}
buf lint|build|format: {like: _lint, flags: -w --write -d --diff --exit-code}
