# Python's test runners, linters and package managers.

pytest|py.test:
  like: _tests
  flags: -x --exitfirst -v --verbose -q --quiet -s -l --showlocals --lf --last-failed --ff --failed-first --nf --new-first
    --sw --stepwise --co --collect-only --no-header --no-summary --disable-warnings --disable-pytest-warnings --full-trace
    --strict-markers --strict-config --strict --runxfail --cache-clear --fixtures --markers --setup-show --setup-only
    --setup-plan --doctest-modules --continue-on-collection-errors --noconftest --no-cov --cov-branch --cov-append
    --no-cov-on-fail --snapshot-update --benchmark-only --benchmark-skip --benchmark-disable --reuse-db --create-db
    --no-migrations --nomigrations --forked --hypothesis-show-statistics --runslow --run-slow --run-integration -V
    --no-showlocals --xfail-tb --force-short-summary --stepwise-skip --stepwise-reset --disable-plugin-autoload --trace-config
    --disable-socket --testmon --random-order --benchmark-autosave --snapshot-warn-unused
  text: -k -m -r --maxfail --tb --capture --show-capture --color --durations --durations-min --deselect --ignore --ignore-glob
    --import-mode --assert --verbosity --log-level --log-cli-level --doctest-glob -n --numprocesses --maxprocesses --dist
    --timeout --timeout-method --reruns --count --asyncio-mode --cov= --cov-fail-under --hypothesis-seed
    --hypothesis-profile --randomly-seed --inline-snapshot --log-format --log-cli-format --report-chars --max-worker-restart
  options:
    -c --config-file --rootdir --confcutdir --cov-config: runs
    -W --pythonwarnings: '/(ignore|error|default|always|once)(:[^:]*(:(pytest\.)?\w*)?)?/'
    -p:
      value: text
      when: {'no:[\w.-]+|xdist|pytest_cov|pytest_asyncio|anyio': {}, '.*': {kind: runs_code, stake: "loads {value}"}}
    -o --override-ini: '/addopts=|(log_cli|log_cli_level|log_level|timeout|asyncio_mode|console_output_style|xfail_strict)=\w*/'
    --cov-report: /(term|term-missing)(:skip-covered)?|html|xml|json|lcov|/
    --record-mode: /none/
    --junitxml --junit-xml --log-file: overwrites
    --basetemp: {value: deletes/**, kind: destroys, stake: "empties {value}"}
    --pastebin: {value: text, kind: outward, stake: sends the results to a public site}
    --pdb --trace: {kind: runs_code, stake: "opens a debugger, which runs what it is given"}
    --tx --px --pdbcls: {value: text, kind: runs_code, stake: "runs {value}"}
  operands: runs...
  when: {'@.*': {kind: unknown, stake: "takes options from {value}"}}
_pytest: {like: pytest}

unittest:
  like: _tests
  flags: -v --verbose -q --quiet -f --failfast -b --buffer -c --catch --locals
  text: -k -p --pattern --durations
  options: {-s --start-directory -t --top-level-directory: runs}
  operands: runs...
  # It calls whatever a dotted name leads to.
  when: {'(?!discover$)(?!(.*[./_])?[Tt]est).*': {kind: unknown, stake: "runs {value}"}}

python manage.py test:
  like: _tests
  flags: --keepdb --failfast --noinput --no-input -b --buffer
  text: -k -v --verbosity --parallel= --tag --exclude-tag
  operands: runs...
python manage.py check|showmigrations: {like: _lint, flags: --deploy --plan, operands: name...}
python manage.py makemigrations:
  {kind: runs_project, stake: writes the project's migrations, flags: --check --dry-run --noinput --empty, text: -n --name, operands: name...}
alembic heads|history|branches: {kind: runs_project, stake: lists the project's migrations, flags: -v --verbose}

doctest: {like: _tests, flags: -v -f, operands: runs...}
py_compile|compileall: {like: _lint, flags: -q -f, operands: runs...}
json.tool:
  kind: reads
  flags: --sort-keys --compact --no-ensure-ascii --json-lines --tab --no-indent
  text: --indent
  operands: reads
build: {like: _build, flags: -s --sdist -w --wheel -n --no-isolation, options: {-o --outdir: edits}, operands: runs}
venv: {like: _any, stake: makes a virtual environment}
.|source .venv/bin/activate|./.venv/bin/activate:
  {kind: runs_project, stake: enters the project's environment, paths: {.venv/bin/activate: runs}}
.|source venv/bin/activate|./venv/bin/activate:
  {kind: runs_project, stake: enters the project's environment, paths: {venv/bin/activate: runs}}

_ruff:
  flags: -q --quiet -s --silent -v --verbose -n --no-cache --isolated --preview --no-preview --diff --force-exclude
    --respect-gitignore --no-respect-gitignore
  text: --output-format --target-version --line-length --exclude --extend-exclude --color --stdin-filename
  options:
    --cache-dir: edits
    --config: {value: runs, when: {'.*=.*': {kind: unknown, stake: "sets {value}"}}}
ruff check:
  like: [_ruff, _lint]
  flags: --no-fix --unsafe-fixes --show-fixes --statistics --show-files --show-settings --ignore-noqa -e --exit-zero
    --exit-non-zero-on-fix
  text: --select --ignore --extend-select --extend-ignore --per-file-ignores --fixable --unfixable
  options:
    --fix --fix-only --add-noqa: {operands: edits...}
    -o --output-file: overwrites
  operands: reads...
ruff format: {like: [_ruff, _format], flags: --exit-non-zero-on-format, text: --range, options: {--check: {operands: reads...}}, operands: edits...}
ruff rule|linter|version|config: {kind: reads, flags: --all, text: --output-format, operands: name}

black:
  like: _format
  flags: -q --quiet -v --verbose --diff --color --fast --safe --preview -S --skip-string-normalization -C
  text: -l --line-length -t --target-version --include --exclude --extend-exclude --force-exclude
  options: {--check: {operands: reads...}, --config: runs}
  operands: edits...
isort:
  like: _format
  flags: -q --quiet -v --verbose --diff --df --atomic
  text: --profile -l --line-length -s --skip --skip-glob
  options: {-c --check --check-only: {operands: reads...}, --sp --settings-path --settings-file: runs}
  operands: edits...
flake8|pycodestyle|pyflakes|pydocstyle:
  like: _lint
  flags: -q --quiet -v --verbose --count --statistics --show-source --exit-zero --isolated
  text: --select --ignore --extend-select --extend-ignore --exclude --extend-exclude --max-line-length --max-complexity
    --per-file-ignores -j --jobs
  options: {--config: runs, --output-file: overwrites}
  operands: runs...
pylint:
  like: _lint
  flags: -E --errors-only -v --verbose --exit-zero
  text: -d --disable -e --enable -j --jobs -r --reports -s --score --fail-under --ignore --max-line-length --recursive
  options:
    --rcfile: runs
    -f --output-format: /text|json2?|parseable|colorized/
    --init-hook --load-plugins --evaluation: {value: text, kind: runs_code, stake: "runs {value}"}
  operands: runs...
mypy:
  like: _lint
  flags: --strict --ignore-missing-imports --check-untyped-defs --disallow-untyped-defs --disallow-untyped-calls
    --disallow-incomplete-defs --disallow-any-generics --no-strict-optional --no-implicit-optional --warn-unused-ignores
    --warn-return-any --warn-unreachable --warn-redundant-casts --warn-unused-configs --no-warn-unused-ignores --pretty
    --no-pretty --show-error-codes --hide-error-codes --show-column-numbers --show-error-context --show-traceback
    --no-error-summary --no-color-output --no-incremental --incremental --namespace-packages --explicit-package-bases
    --no-site-packages --follow-untyped-imports --disallow-untyped-decorators --strict-equality --extra-checks
    --no-implicit-reexport --show-absolute-path --no-namespace-packages --scripts-are-modules -v --verbose -V
    --warn-no-return --allow-redefinition --allow-untyped-defs --disallow-any-explicit --disallow-subclassing-any
    --disallow-any-unimported --implicit-optional --local-partial-types --hide-error-context --sqlite-cache
  text: -p --package -m --module --exclude --follow-imports --python-version --platform --enable-error-code
    --disable-error-code -O --output
  options:
    --config-file: runs
    --cache-dir: edits
    --junit-xml: overwrites
    --python-executable: {value: text, kind: runs_code, stake: "runs {value}"}
    --install-types: {kind: runs_code, stake: downloads packages}
  operands: runs...
  when: {'@.*': {kind: unknown, stake: "takes options from {value}"}}
pyright|basedpyright:
  like: _lint
  flags: --outputjson --warnings --stats --verbose --skipunannotated --dependencies --ignoreexternal
  text: --level --pythonversion --pythonplatform --verifytypes --threads=
  options:
    -p --project: runs
    --pythonpath: '/(\.\/)?\.?venv\/bin\/python3?/'
  operands: runs...
ty|pyrefly check:
  like: _lint
  flags: -q --quiet -v --verbose --error-on-warning --exit-zero --no-progress
  text: --output-format --python-version --python-platform --error --warn --ignore --exclude --color
  options: {--project --config-file --python: runs}
  operands: runs...
bandit:
  like: _lint
  flags: -r --recursive -q --quiet -l -i -v
  text: -f --format -s --skip -t --tests -x --exclude --severity-level
  options: {-c --configfile: runs, -o --output: overwrites}
  operands: runs...
vulture|deptry|lint-imports: {like: _lint, text: --min-confidence, options: {--config: runs}, operands: runs...}

coverage run:
  style: ordered
  flags: -a --append --branch -p --parallel-mode
  text: --source --include --omit
  options: {-m --module: launch, --rcfile: runs}
  launches: pytest unittest
  operands: [program, _script-arguments]
coverage report|html|xml|json|lcov|combine|erase:
  kind: runs_project
  stake: reports the tests' coverage
  flags: -m --show-missing -i --ignore-errors -q --quiet --skip-covered --skip-empty
  text: --include --omit --fail-under --sort --precision --format
  options: {-o: overwrites, -d --directory: overwrites/**, --rcfile: runs}
  operands: '/[\w\/-]+\.py/...'

tox: {like: tox run}
tox run|r|run-parallel|p:
  like: _tests
  flags: -q --quiet -v --verbose -r --recreate --skip-pkg-install --notest -l -a
  options: {-e: task, -c --conf: runs}
  tasks: {'(,?(py(py)?[\d.]*|3\.\d+|lint|type|mypy|docs))+': task}
  operands: []
  otherwise: {named: exact}
  after_dashes: _pytest
tox list|l: {kind: runs_project, stake: lists the project's tasks}
nox:
  like: _task
  flags: -l --list -r -R --reuse-existing-virtualenvs --no-install -x --stop-on-first-error -v --verbose
  options: {-s -e --session --sessions: task, -p --python: '/[\d.]+/', -f --noxfile: runs}
  operands: task...
  after_dashes: _pytest

pre-commit|prek run:
  like: _lint
  flags: -a --all-files --files --show-diff-on-failure -v --verbose
  text: --from-ref --to-ref --color
  options: {-c --config: runs, --hook-stage: /pre-commit|commit|manual/}
  operands: edits...
pre-commit|prek install|uninstall: {like: _any, kind: destroys, stake: changes the repository's hooks}
pre-commit|prek autoupdate|try-repo: {like: _download}

mkdocs|zensical build:
  like: _build
  flags: -s --strict -q --quiet -v --verbose -c --clean
  options:
    -f --config-file: runs
    -d --site-dir: {value: deletes/**, kind: destroys, stake: "empties {value}"}
mkdocs serve: {like: _start}
mkdocs gh-deploy: {like: _any, kind: outward, stake: publishes the site}
sphinx-build|sphinx:
  like: _build
  flags: -W --fail-on-warning --keep-going -n --nitpicky -q --quiet -E --fresh-env -a -T -v
  text: -j --jobs
  options: {-b --builder -M: /html|dirhtml|text|man|doctest|dummy/, -c --conf-dir: runs}
  operands: [runs, overwrites/**]

_pip-list:
  kind: reads
  flags: -v --verbose -q -f --files -e --editable -l --local --exclude-editable --not-required --all --disable-pip-version-check
  text: --format --exclude --depth --package
  options: {-o --outdated: {kind: fetches, stake: asks the package registry}}
  operands: name...
pip: {style: versioned, options: {-V: {becomes: reads}}}
pip list|show|freeze|check: {like: _pip-list}
pip index versions: {kind: fetches, stake: asks the package registry, flags: --pre, operands: name}
pip install|download|wheel:
  like: _download
  stake: ["installs {operands}, with packages whose code may run", installs packages whose code may run]
  options: {-r --requirement -c --constraint: reads}
pip uninstall|cache: {like: _machine}
pip config: {like: _any, kind: credentials, stake: shows or changes settings that may hold a token}
pipx|uvx: {like: _download, stake: ["downloads and runs {0}", downloads and runs a package], named: all}
twine upload: {like: _publish}
twine check: {like: _lint, flags: --strict, operands: reads...}

uv:
  style: global
  flags: -q --quiet -v --verbose -n --no-cache --offline --no-progress --no-config --native-tls --no-python-downloads
  text: --color
  options:
    -V: {becomes: reads}
    --directory: folder
    --project --config-file: runs
    --cache-dir: edits
_uv-project:
  flags: --frozen --locked --all-extras --dev --no-dev --only-dev --all-groups --no-default-groups --all-packages
    --no-editable --active --exact --inexact --refresh --reinstall --no-build-isolation --no-sources --no-build
    --compile-bytecode --managed-python --no-managed-python
  text: --extra --no-extra --group --no-group --only-group --package --reinstall-package --refresh-package --resolution --link-mode
  options:
    -p --python: '/(python|pypy)?\d[\d.]*t?/'
    -U --upgrade: {kind: runs_code, stake: downloads newer packages}
    -P --upgrade-package: {value: text, kind: runs_code, stake: "downloads a newer {value}"}
    -i --index --default-index --index-url --extra-index-url -f --find-links:
      {value: text, kind: runs_code, stake: "takes packages from {value}"}
uv run:
  like: [_uv-project, _launcher]
  flags: --no-sync --isolated --no-project --no-env-file
  options:
    -m --module: launch
    -w --with --with-editable --with-requirements: {value: text, kind: runs_code, stake: "downloads {value}, whose code may run"}
    --env-file: {value: reads, kind: unknown, stake: "takes variables from {value}"}
    -s --script: {operands: [program, _script-arguments]}
uv sync: {like: [_uv-project, _install], flags: --check --dry-run --no-install-project --no-install-workspace}
uv lock: {like: [_uv-project, _install], stake: updates the lock file, flags: --check --check-exists --dry-run}
uv tree|export:
  like: _uv-project
  kind: runs_project
  stake: lists the project's packages
  flags: --invert --outdated --universal --no-dedupe --no-hashes --no-emit-project --no-header --no-annotate --show-sizes
  text: -d --depth --prune --format
  options: {-o --output-file: overwrites}
uv format: {like: _format, flags: --check --diff}
uv build: {like: _build, flags: --sdist --wheel --all-packages --no-sources, text: --package, options: {-o --out-dir: edits}, operands: runs}
uv pip list|show|freeze|check|tree: {like: _pip-list}
uv pip sync|compile: {like: pip install}
# Unlike pip, it needs a virtual environment.
uv pip install:
  like: _install
  flags: -e --editable --no-deps --reinstall --no-build-isolation
  options:
    -r --requirement --requirements: {value: runs, when: {'(?!(.*/)?(requirements|pyproject)).*': {kind: unknown, stake: "installs what {value} names"}}}
  operands: '/\.(\[[\w,-]+\])?/...'
  otherwise: {kind: runs_code, stake: "downloads {value}, whose code may run"}
uv pip uninstall: {like: npm remove}
uv python list|find|dir: {kind: reads, flags: --only-installed --all-versions, operands: '/[\d.]+/'}
uv python install|uninstall: {like: _machine}
uv version: {kind: reads, flags: --short}
uv help: {kind: reads, operands: name...}
uv venv: {like: _any, stake: "makes a virtual environment, in place of any that is there"}
uv tool run: {like: uvx}
uv tool list: {kind: reads}
uv tool install|uninstall|upgrade: {like: _machine}
uv cache clean|prune: {like: _machine}
uv auth: {like: _login}
uv|poetry|pdm add|update: {like: _download}
uv|poetry|pdm remove: {like: npm remove}
uv|poetry|pdm|hatch publish: {like: _publish}

poetry|pdm:
  style: global
  flags: -q --quiet -v --verbose -n --no-interaction --no-ansi
poetry|pipenv run: {like: _launcher}
pdm|hatch|pixi|rye run:
  like: _task
  style: ordered
  operands: [task, _task-arguments]
  tasks:
    'python[\d.]*|pytest|ruff|mypy|black|isort|flake8|pylint|pyright|coverage|pre-commit|mkdocs': launch
    # After an environment's name comes any program, as in `test:python`.
    '[\w.-]+:(test|cov|check|lint|fmt|style|typing|all|build)': task
    '.*:.*': name
poetry|pdm install|sync|lock:
  like: _install
  flags: --no-root --all-extras --all-groups --sync --check --no-update --dry-run --dev --frozen-lockfile
  text: --with --without --only -E --extras -G --group
poetry|pdm|hatch build: {like: _build}
poetry check|show: {like: _lint, stake: lists the project's packages, flags: --lock --tree --outdated --top-level, operands: name}
poetry env info|list: {like: poetry show, flags: -p --path}
pdm list|info: {like: poetry show}
poetry|pdm config: {like: pip config}
hatch test: {like: _tests, flags: -a --all -c --cover -p --parallel -v -q -x, text: -k, operands: runs..., after_dashes: _pytest}
hatch fmt: {like: _format, flags: --check -l --linter -f --formatter, operands: edits...}
conda|mamba|micromamba install|create|update: {like: _download}
conda|mamba|micromamba list: {kind: reads, text: -n --name, operands: name}
