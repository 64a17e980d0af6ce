# Rust.

cargo:
  style: global
  flags: +NAME -q --quiet -v --verbose --locked --frozen --offline
  text: --color
  options:
    -V --list: {becomes: reads}
    --explain: {value: name, becomes: reads}
    --manifest-path: runs
    --config: {value: text, kind: runs_code, stake: "sets {value}, which can run a program"}
    -Z: {value: text, kind: runs_code, stake: "turns on {value}, which can run a program"}

_cargo-packages:
  flags: --workspace --all --all-features --no-default-features
  text: -p --package --exclude -F --features
  options: {--target: name}
_cargo-targets:
  like: _cargo-packages
  flags: --lib --bins --examples --tests --benches --all-targets -r --release --keep-going --ignore-rust-version
    --future-incompat-report
  text: --bin --example --test --bench -j --jobs --profile --message-format --timings=
  options: {--target-dir: edits}

cargo build|b: {like: [_cargo-targets, _build]}
cargo check|c: {like: [_cargo-targets, _lint]}
cargo clippy|fix:
  like: [_cargo-targets, _lint]
  flags: --fix --allow-dirty --allow-staged --no-deps
  after_dashes: _rust-lints
_rust-lints: {flags: --no-deps, text: -A --allow -W --warn -D --deny -F --forbid --force-warn --cap-lints}
cargo test|t|bench:
  like: [_cargo-targets, _tests]
  flags: --doc --no-run --no-fail-fast
  operands: text...
  after_dashes: _rust-tests
_rust-tests:
  flags: --nocapture --no-capture --show-output --exact --ignored --include-ignored --list -q --quiet --test --bench --noplot
    --quick
  text: --test-threads --skip --color --format --sample-size --measurement-time --warm-up-time
  options: {--logfile: overwrites, --save-baseline --baseline: name}
  operands: text...
cargo nextest: {style: global}
cargo nextest run|r|list:
  like: cargo test
  flags: --no-capture --nocapture --fail-fast --hide-progress-bar --ignore-default-filter
  text: -E --filterset --filter-expr -P --cargo-profile --retries --test-threads --run-ignored --partition --status-level
    --final-status-level --failure-output --success-output --max-fail --no-tests --build-jobs --show-progress
cargo llvm-cov|tarpaulin:
  like: cargo test
  flags: --summary-only --lcov --json --html --text --show-missing-lines --no-report
  text: --fail-under-lines
  options: {--output-path: overwrites}
  operands: /nextest|test|report/
cargo miri test: {like: cargo test}
cargo insta test: {like: cargo test, flags: --accept --check, options: {--unreferenced: /ignore|warn|reject/}}
cargo insta accept|pending-snapshots|show:
  {kind: runs_project, stake: shows or accepts snapshots, flags: --workspace --all, text: -p --package, operands: reads...}
cargo doc|d: {like: [_cargo-targets, _build], flags: --no-deps --document-private-items}
cargo expand: {like: [_cargo-targets, _build], operands: text}
cargo fmt:
  like: _format
  flags: --all --check
  text: -p --package --message-format
  after_dashes: _rustfmt
_rustfmt: {like: rustfmt}
cargo tree|metadata|pkgid|locate-project|verify-project:
  like: _cargo-packages
  kind: runs_project
  stake: lists the project's packages
  flags: -d --duplicates --no-dedupe --no-deps
  text: -i --invert -e --edges --depth --prefix --prune --charset -f --format --format-version --filter-platform --message-format
cargo fetch|generate-lockfile: {like: _install}
cargo update:
  kind: fetches
  stake: moves the lock file to newer packages
  flags: -w --workspace -n --dry-run --recursive
  text: -p --package --precise
  operands: '/[\w.@-]+/...'
cargo search|info: {kind: fetches, stake: asks the package registry, text: --limit, operands: '/[\w.@ -]+/...'}
cargo audit|machete|shear|udeps|outdated: {like: [_cargo-packages, _lint], flags: --json --all-targets}
cargo semver-checks|sort: {like: [_cargo-packages, _lint], flags: --check}
cargo deny check: {like: _lint, operands: name...}
cargo version|help: {kind: reads, operands: /build|check|test|run|doc|tree|metadata|add/}
cargo xtask|make: {like: _task, style: ordered, operands: [task, _task-arguments], bare: {kind: unknown}}
cargo hack check|clippy|test|build: {like: [_cargo-targets, _lint], flags: --each-feature --feature-powerset, text: --depth}
cargo package: {like: [_cargo-packages, _build], flags: -l --list --allow-dirty --no-verify}
cargo run|r: {like: [_cargo-targets, _start], style: ""}
cargo add: {like: _download}
cargo remove|rm: {like: _any, stake: changes the project's packages}
cargo clean: {like: _any, kind: destroys, stake: deletes what was built}
cargo install|binstall|uninstall: {like: _machine}
cargo publish: {like: _publish}
cargo yank|owner: {like: _any, kind: outward, stake: changes a published package}
cargo login|logout: {like: _login}

wasm-pack build|test: {like: _build, flags: --dev --release --node --headless --chrome --firefox, text: -t --target, operands: runs}
maturin build|develop: {like: _build, flags: -r --release --uv --locked, text: -F --features}

rustfmt:
  like: _format
  flags: +NAME -l --files-with-diff -q --quiet -v --verbose
  text: --edition --style-edition --color --config --emit
  options: {--check: {operands: reads...}, --config-path: runs}
  operands: edits...

rustc:
  flags: +NAME -v --verbose
  options:
    -V --version: {becomes: reads}
    --explain: {value: name, becomes: reads}
    --print: {value: '/sysroot|cfg|target-list|host-tuple|target-libdir/', becomes: reads}
  with_operands: {kind: unknown, stake: "compiles {operands}", operands: mentions...}

rustup show: {kind: reads, operands: /active-toolchain|home|profile/}
rustup which: {kind: reads, operands: name}
rustup toolchain|target|component list: {kind: reads, flags: --installed -v --verbose}
rustup toolchain|target|component add|install|remove|uninstall: {like: _machine}
rustup install|update|default|override|self: {like: _machine}
