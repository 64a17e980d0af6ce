# Not programs: the words of tasks' names, variables, and other lists.

# A task is known if it has an ordinary word, and its other words are qualifiers.
_task-words:
  ordinary: >-
    test tests spec specs unittest pytest jest vitest lint lints linter eslint ruff clippy vet
    build compile fmt format prettier check checks typecheck typechecks types tsc mypy pyright
    verify validate coverage cov bench benchmark benchmarks doctest analyze analyse
    e2e tsgo biome oxlint stylelint shellcheck knip nextest
  alone: all ci fix help doc docs tidy precommit pre-commit qa generate gen codegen
  qualifiers: >-
    unit units integration smoke fast quick slow short full local dev debug type
    typing js ts py python go rust rs css scss html md markdown yaml json sh shell nix
    lib libs app apps web ui api cli core src server client frontend backend
    package packages workspace race verbose quiet changed staged style styles code imports
    once run and only node browser component components esm cjs strict
    write no fail tui sdk ios android linux wasm schema schemas proto mocks links deps
    storybook snapshot snapshots bundle dist files file pkg mod gomod golangci gofmt
  # After one of these, one word that is not listed is taken for a part of the project, unless it is risky.
  heads: test lint typecheck check fmt format build
  risky: >-
    then or up down db prd stg real live cloud ship tag sign send post mail rm del kill stop start
    init drop seed dump load sync pull land cut pay aws gcp gcs s3 azure k8s helm ssh scp npm pypi hub
    in out disk mainnet env key keys root sudo host system switch boot flash burn tool exec eval cmd bash net
  risky_stems: >-
    deploy publish releas push upload prod staging remote online infra terraform kube cluster install
    upgrade update bump version commit merge promote rollout rollback apply provision submit notif
    announce email slack billing payment clean clear clobber reset delet remov destroy purge prune wipe
    destruct nuke erase trunc teardown migrat database restore restart secret cred token login download

_variables:
  # Names, and a pattern for the values that change nothing of what runs or where it writes.
  harmless:
    ? >-
      CI NO_COLOR FORCE_COLOR CLICOLOR CLICOLOR_FORCE COLORTERM TERM LANG LANGUAGE
      LC_ALL LC_COLLATE LC_CTYPE LC_MESSAGES LC_NUMERIC LC_TIME SOURCE_DATE_EPOCH
      RUST_BACKTRACE RUST_LIB_BACKTRACE RUST_TEST_THREADS RUST_TEST_NOCAPTURE RUST_MIN_STACK
      CARGO_TERM_COLOR CARGO_TERM_QUIET CARGO_INCREMENTAL CARGO_BUILD_JOBS CARGO_NET_OFFLINE
      CGO_ENABLED GOOS GOARCH GOARM GOAMD64 GOMAXPROCS GO111MODULE GOTRACEBACK
      PYTHONUNBUFFERED PYTHONDONTWRITEBYTECODE PYTHONHASHSEED PYTHONUTF8 PYTHONIOENCODING
      PYTHONFAULTHANDLER PYTHONDEVMODE PY_COLORS UV_NO_SYNC UV_FROZEN UV_LOCKED UV_OFFLINE
      UV_NO_PROGRESS NODE_NO_WARNINGS NODE_DISABLE_COLORS NEXT_TELEMETRY_DISABLED DO_NOT_TRACK
      OMP_NUM_THREADS GIT_TERMINAL_PROMPT GIT_OPTIONAL_LOCKS GH_NO_UPDATE_NOTIFIER
      GH_PROMPT_DISABLED VERBOSE INSTA_UPDATE UPDATE_EXPECT UPDATE_SNAPSHOTS UPDATE_GOLDEN SQLX_OFFLINE
      PROPTEST_CASES TURBO_TELEMETRY_DISABLED NX_DAEMON NIXPKGS_ALLOW_UNFREE PYTEST_DISABLE_PLUGIN_AUTOLOAD
      SKIP_ENV_VALIDATION NIXPKGS_ALLOW_BROKEN NIXPKGS_ALLOW_UNSUPPORTED_SYSTEM CARGO_TERM_PROGRESS_WHEN
    : '[\w.@-]*'
    # A makefile may run any variable as a command, so these values can name no program.
    V: '[01]'
    PKG PKGS PACKAGES TEST TESTS: '\./([\w-]+/)*\.\.\.|Test[A-Z]\w*|test_\w+'
    # Where a sandbox keeps the home folder from being written.
    GOCACHE GOLANGCI_LINT_CACHE UV_CACHE_DIR RUFF_CACHE_DIR MYPY_CACHE_DIR CARGO_TARGET_DIR: '(/tmp/|target/)\w[\w.-]*|\.\w+[_-]cache'
    RUSTC_WRAPPER: ''
    LOG_LEVEL LOGLEVEL *_LOG_LEVEL RUST_LOG DEBUG: '[\w:,=*-]*'
    COLUMNS LINES: '\d+'
    TZ: '[\w+-]+(/[\w+-]+){0,2}'
    NODE_ENV RAILS_ENV RACK_ENV MIX_ENV APP_ENV: test|testing|development|dev
    PAGER GIT_PAGER GH_PAGER MANPAGER: cat|
    GIT_EDITOR: 'true|:'
    GOWORK GOPROXY: 'off'
    GOTOOLCHAIN: local
    GOFLAGS: '(-(mod=(vendor|readonly)|count=\d+|buildvcs=false|race|tags=[\w,]+)( |$))*'
    RUSTFLAGS RUSTDOCFLAGS: '(-[DWA] ?[\w:-]+( |$))*'
    NODE_OPTIONS: '(--(max[-_]old[-_]space[-_]size=\d+|no-warnings|enable-source-maps|experimental-vm-modules)( |$))*'
    PYTHONWARNINGS: ignore|error|default
  # These load the worktree's code, so they are harmless only for a command that runs it anyway.
  for_code:
    '*_DEBUG *_VERBOSE': 0|1|true|false
    DJANGO_SETTINGS_MODULE: '(\w+\.)*(settings|(settings_)?(test|testing|dev|local)(_settings)?)'
    PYTHONPATH: '(\.|(\./)?\w[\w-]*(/\w[\w-]*)*/?)(:(\.|(\./)?\w[\w-]*(/\w[\w-]*)*/?))*'
  # These act even if the line does not export them: in bash or zsh, or as the agent's shell has.
  meaningful: >-
    PATH IFS CDPATH FPATH MANPATH ENV HOME PWD OLDPWD SHELL SHELLOPTS BASH* ZSH* ZDOTDIR PS0 PS1 PS2
    PS3 PS4 PROMPT* RPROMPT* RPS1 GLOBIGNORE GLOBSORT EXECIGNORE FIGNORE HIST* SAVEHIST MAIL* TMPDIR
    TMPPREFIX TMOUT TIMEFORMAT TIMEFMT POSIXLY_CORRECT OPTIND OPTARG OPTERR RANDOM SRANDOM SECONDS
    LINENO UID EUID GID EGID USERNAME PPID SHLVL FUNCNEST FUNCNAME DIRSTACK* KEYTIMEOUT LISTMAX
    REPORTTIME REPORTMEMORY ERRNO TRY_BLOCK_* NULLCMD READNULLCMD STTY ARGV0 MODULE_PATH FCEDIT
    KEYBOARD_HACK TEXTDOMAIN* LOCPATH NLSPATH GCONV_PATH TERMINFO* _ path cdpath fpath manpath
    mailpath module_path fignore psvar prompt watch argv status pipestatus options commands
    functions aliases galiases saliases builtins modules parameters dirstack nameddirs userdirs
    histchars auto_resume signals zsh_* dis_* GIT_* LD_* DYLD_* ACE_HITL_* XDG_* SSH_* SUDO_* GNUPG*
    EDITOR VISUAL BROWSER LESS* GREP_* RIPGREP_* TAR_OPTIONS AWKPATH PYTHON* PIP_* UV_* VIRTUAL_ENV
    NODE_* NPM_* npm_* YARN_* PNPM_* PERL* RUBY* GEM_* BUNDLE_* CARGO_* RUST* GOPATH GOROOT GOBIN
    GOENV JAVA_* CLASSPATH CC CXX CFLAGS LDFLAGS MAKE* NIX_* MISE_* DOCKER_* KUBE* AWS_* GH_*
    GITHUB_* CURL_* SSL_* *_PROXY *_proxy

# The terms of find's expression that only test or print.
_find:
  alone: >-
    ( ) ! , -a -and -o -or -not -print -print0 -ls -prune -quit -empty -true -false -depth -xdev
    -mount -follow -readable -writable -executable -nouser -nogroup -daystart -noleaf
  with_text: >-
    -name -iname -path -ipath -wholename -iwholename -regex -iregex -regextype -lname -ilname -type
    -xtype -maxdepth -mindepth -size -perm -user -group -uid -gid -links -inum -mtime -mmin -atime
    -amin -ctime -cmin -newermt -newerct -newerat -printf -fstype
  with_path: -newer -anewer -cnewer -samefile

# These load the project's plugins or settings as code, even for `--help` or `--version`.
_eager:
  programs: pytest py.test tox nox flake8 pylint yarn pnpm rake rails rspec gradle mvn xtask manage.py
