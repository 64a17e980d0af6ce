# Nix. The project's own flake is its code, and any other is downloaded code.

nix:
  style: global
  flags: -L --print-build-logs -v --verbose --quiet --show-trace --offline --refresh --no-warn-dirty -k --keep-going -K
    --keep-failed --fallback --no-write-lock-file --no-update-lock-file --no-eval-cache --json --no-pretty --pretty
  text: --log-format -j --max-jobs --cores --system --timeout --log-lines
  options:
    --extra-experimental-features --experimental-features: /( ?(nix-command|flakes|pipe-operators))+/
    --impure: {kind: runs_code, stake: lets the code read any file and variable}
    --expr -E: {value: text, kind: runs_code, stake: runs inline code}
    --accept-flake-config: {kind: runs_code, stake: "takes the flake's settings, which can run a program"}
    --option --override-input --override-flake --arg: {value: [text, text], kind: runs_code, stake: "sets {value}, which can change what runs"}
    --store --eval-store --substituters --extra-substituters: {value: text, kind: outward, stake: "contacts {value}"}
    --builders: {value: text, when: {'.+': {kind: outward, stake: "contacts {value}"}}}
    --commit-lock-file: {kind: unknown, stake: makes a commit}

_flake:
  kind: runs_project
  stake: builds or checks the project's flake
  operands: '/((path:|git\+file:)?\.(\/\w[\w.-]*)*\/?(\?submodules=1)?)(#[\w."^*,@+-]*)?/...'
  otherwise: {kind: runs_code, stake: "takes code from {value}"}
# These only look, so the store and the registry's nixpkgs will do as well.
_flake-or-nixpkgs:
  like: _flake
  stake: evaluates the project's flake or nixpkgs
  operands: '/((path:)?\.(\/\w[\w.-]*)*\/?|nixpkgs)(#[\w."^*,@+-]*)?|result[\w-]*|\/nix\/store\/\w[\w.+^*-]*/...'

nix build:
  like: _flake
  flags: --no-link --print-out-paths --dry-run --rebuild
  options: {-o --out-link: overwrites, -f --file: {value: runs, operands: name...}}
nix flake check|show|metadata|info: {like: _flake, flags: --no-build --all-systems --legacy}
nix flake lock|update: {kind: fetches, stake: updates the lock file, options: {--update-input: name}, operands: name...}
nix flake init|new|clone|prefetch: {like: _download}
nix flake archive: {like: _any, kind: outward, stake: copies the flake to a store}
nix eval:
  like: _flake-or-nixpkgs
  flags: --raw --read-only
  options:
    # Only functions that reshape the value.
    --apply:
      value: text
      when:
        '(?!.*(?i:fetch|read|import|getflake|getenv|exec|path|source|derivation))[\w.: (){}=;,?\[\]-]*': {}
        '.*': {kind: runs_code, stake: runs inline code}
nix log|path-info|why-depends|show-derivation: {like: _flake-or-nixpkgs, flags: -r --recursive -s --size -S --closure-size -h --derivation --all --precise}
nix derivation show: {like: nix log}
nix store diff-closures|ls: {like: nix log, flags: -l -R}
nix search: {kind: fetches, stake: searches for packages, text: -e --exclude, operands: ['/nixpkgs(#[\w.-]*)?|\./', text...], otherwise: {kind: runs_code, stake: "takes code from {value}"}}
nix fmt: {like: _format, flags: --check --ci --fail-on-change, operands: edits..., after_dashes: _nix-format}
_nix-format: {flags: -c --check -q --quiet --ci --fail-on-change --no-cache --clear-cache, operands: edits...}
nix develop:
  like: _flake
  kind: runs_code
  stake: runs the code that it is given
  named: exact
  flags: -i --ignore-env --ignore-environment
  options: {-c --command: launch}
nix run: {like: _any, stake: ["runs {0}, which could do anything", runs the project's program], when: {'(?!\.)(?=.*[#:])[^ ]*': {kind: runs_code, stake: "downloads and runs {value}"}}}
nix run .#test|.#tests|.#lint|.#check|.#fmt|.#format|.#build|.#typecheck|.#treefmt:
  {like: _task, stake: runs the project's task, after_dashes: _task-arguments}
nix shell:
  kind: runs_code
  stake: ["downloads {operands}, whose code may run", runs the code that it is given]
  options: {-c --command: {value: launch, kind: runs_code, stake: runs downloaded code}}
  operands: text...
nix repl: {like: _any, kind: runs_code, stake: runs the code that it is given, named: exact}
nix hash file|path: {kind: reads, flags: --base16 --base32 --base64 --sri, text: --type, operands: reads/**...}
nix hash convert|to-sri|to-base32: {kind: reads, text: --type --hash-algo --to --from, operands: text...}
nix-hash: {kind: reads, flags: --flat --base16 --base32 --base64 --sri --to-sri --to-base16 --to-base32, text: --type, operands: reads/**...}
nixos-version: {kind: reads, flags: --json --revision}
nvd diff: {kind: reads, operands: text...}
home-manager generations|packages: {kind: reads}
nixos-rebuild list-generations: {kind: reads, flags: --json}
nix copy: {like: _any, kind: outward, stake: copies builds to or from another store}
nix profile|registry list: {kind: reads}
nix profile install|add|remove|upgrade|rollback|wipe-history: {like: _machine}
nix registry add|remove|pin: {like: _settings}
nix store gc|delete|optimise: {like: nix-collect-garbage}
nix store prefetch-file: {like: nix-prefetch-url}
nix config|show-config: {like: pip config}
nix-collect-garbage: {like: _any, kind: destroys, stake: deletes builds from the store}
nix-env|nix-channel: {like: _machine}
nix-copy-closure|cachix|attic: {like: nix copy}
nix-prefetch-url|nix-prefetch-git|nix-prefetch-github|nurl: {like: _any, kind: outward, stake: ["downloads {0}", downloads a file]}

_nix-file:
  flags: --show-trace -k --keep-going -K --keep-failed -Q --no-build-output --quiet -v --dry-run
  text: -A --attr -j --max-jobs --cores
  options:
    -E --expr: {kind: runs_code, stake: runs inline code, named: all, operands: text...}
    --arg --option: {value: [text, text], kind: runs_code, stake: "sets {value}, which can change what runs"}
  operands: runs...
nix-build: {like: [_nix-file, _build], flags: --no-out-link --no-link --check, options: {-o --out-link: overwrites}}
# Outside a flake, evaluating a file can read and fetch anything.
nix-instantiate:
  like: _nix-file
  stake: ["runs {0}, which could do anything", evaluates the project's code]
  named: all
  flags: --eval --strict --json
  options: {--parse: {becomes: reads, operands: reads...}}
nix-shell:
  like: _nix-file
  kind: runs_project
  stake: runs it with the project's tools
  flags: --pure
  options:
    --run: script
    -p --packages: {kind: runs_code, stake: downloads packages whose code may run, named: all, operands: text...}
  reader: launchers.nix_shell
nix-store:
  flags: --references --referrers -R --requisites --tree --deriver --outputs --size --roots --referrers-closure
  options:
    -q --query: {becomes: reads}
    --gc --delete: {kind: destroys, stake: deletes builds from the store}
  operands: text...

nixfmt|nixpkgs-fmt|alejandra:
  like: _format
  flags: -q --quiet -s --strict -v --verify
  text: -w --width
  options: {-c --check: {operands: reads...}}
  operands: edits...
statix check: {like: _lint, text: -i --ignore -o --format, options: {-c --config: runs}, operands: reads}
statix fix: {like: statix check, flags: -d --dry-run, operands: edits}
deadnix:
  like: _lint
  flags: -f --fail -q --quiet -l --no-lambda-arg -L --no-lambda-pattern-names -_ --no-underscore
  text: --exclude -o --output-format
  options: {-e --edit: {operands: edits...}}
  operands: reads...
treefmt:
  like: _format
  flags: --ci --fail-on-change --no-cache -c --clear-cache -v --verbose -q --quiet
  text: -f --formatters
  options: {--config-file: runs, -C --working-dir: folder}
  operands: edits...

nixos-rebuild|darwin-rebuild|home-manager:
  style: global
  flags: --show-trace -L --print-build-logs -v --verbose -k --keep-going --fast --no-reexec --no-out-link --offline
  options:
    --flake: '/\.(\/\w[\w.-]*)*\/?(#[\w.@"-]*)?/'
    --target-host --build-host: {value: text, kind: outward, stake: "contacts {value}"}
nixos-rebuild|darwin-rebuild|home-manager build|dry-build: {kind: runs_project, stake: builds the system without switching to it}
nixos-rebuild|darwin-rebuild|home-manager switch|boot|test|activate|dry-activate|rollback:
  {like: _any, kind: destroys, stake: changes the running system}
nh os|home|darwin build: {like: nixos-rebuild build, flags: --no-nom, text: -H --hostname, operands: '/\.(#[\w.@-]*)?/'}
nh os|home|darwin switch|boot|test: {like: nixos-rebuild switch}

# The rule leaves the folder out, so it must not pass the program's name off as one.
direnv exec: {like: _launcher, operands: ['/\.\/?/', launch], otherwise: {named: exact}}
direnv status|version: {kind: reads}
direnv allow|permit|grant: {like: _any, kind: runs_code, stake: lets .envrc run in every shell that enters the folder}
devenv shell: {like: _launcher}
devenv test|build|info: {kind: runs_project, stake: builds or checks the project's environment, operands: name...}
devenv up: {like: _start}
devenv gc: {like: nix-collect-garbage}
