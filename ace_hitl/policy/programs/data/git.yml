# Git. Its own options are in `git`, and do not count after a subcommand.

git:
  flags: -P --no-pager --no-optional-locks --literal-pathspecs --no-replace-objects
  options:
    -C: folder
    -c:
      value: text
      when:
        ? >-
          (color\.\w+|advice\.\w+|core\.quote[pP]ath|diff\.renames|log\.decorate)=\w*|user\.(name|email)=.*|(commit|tag)\.gpg[sS]ign=false|core\.fsmonitor=false|core\.pager=(cat)?|pager\.\w+=false|core\.editor=true
        : {}
        ".*": {kind: runs_code, stake: "sets {value}, and git's settings can run programs"}
    --git-dir --work-tree: {value: mentions, kind: unknown, stake: "works on {value}"}

# Reading

git version: {kind: reads}
git help: {kind: reads, operands: name}

git status:
  kind: reads
  flags: >-
    -s --short -b --branch --long -z -v --verbose --show-stash --ahead-behind --no-ahead-behind --no-renames
    --renames
  text: --porcelain= -u= --untracked-files= --ignored= --ignore-submodules= --column=
  reader: git_paths.status

_git-diff-options:
  style: passes
  flags: >-
    -p -u --patch -s --no-patch --raw --numstat --shortstat --summary --compact-summary
    --name-only --name-status --patch-with-stat --check --minimal --patience --histogram -z -R -a
    --text -b -w -W --ignore-space-change --ignore-all-space --ignore-blank-lines
    --ignore-space-at-eol --ignore-cr-at-eol --function-context --no-color --no-renames
    --no-ext-diff --no-textconv --no-prefix --full-index --binary --exit-code --quiet
    --find-copies-harder --pickaxe-all --pickaxe-regex -D --irreversible-delete
  text: >-
    --stat= --dirstat= -U= --unified= --color= --color-moved= --color-words= --word-diff= -M= -C=
    -B= --find-renames= --find-copies= --abbrev= --relative= --submodule= --ignore-submodules=
    --diff-filter --diff-algorithm --word-diff-regex --stat-width --stat-count --src-prefix
    --dst-prefix --inter-hunk-context -S -G -I --ignore-matching-lines --color-moved-ws
    --stat-name-width --stat-graph-width --ws-error-highlight
  options:
    --output: {value: overwrites, kind: unknown, stake: "writes {value}"}
    --ext-diff: {kind: runs_code, stake: runs a program that git's settings name}

_git-revision-options:
  style: passes
  flags: >-
    -NUM --all --oneline --graph --reverse --merges --no-merges --first-parent --follow --not
    --abbrev-commit --no-abbrev-commit --no-abbrev --no-decorate --date-order --topo-order
    --author-date-order --left-right --left-only --right-only --cherry --cherry-pick --cherry-mark
    --boundary --parents --children --source --full-history --simplify-by-decoration
    --simplify-merges --all-match --invert-grep -i --regexp-ignore-case -E --extended-regexp -F
    --fixed-strings -P --perl-regexp -g --walk-reflogs --reflog --relative-date --no-notes --count
    --use-mailmap --merge --show-signature --no-show-signature --no-mailmap
  text: >-
    -n --max-count --skip --since --after --until --before --author --committer --grep --date
    --format= --pretty= --decorate= --branches= --tags= --remotes= --exclude --glob --no-walk=
    --ancestry-path= --notes= --min-parents= --max-parents=

git diff:
  kind: reads
  like: _git-diff-options
  flags: --cached --staged --merge-base --no-index --ours --theirs --base
  reader: git_paths.diff

git log|whatchanged|diff-tree|diff-index|diff-files:
  kind: reads
  like: [_git-diff-options, _git-revision-options]
  flags: -m -c --cc -r -t --root --no-commit-id --cached --full-diff
  text: -L
  reader: git_paths.log

git show: {like: git log, reader: git_paths.show}
git range-diff: {like: git diff, reader: git_paths.show}
git reflog: {like: git log, operands: '/HEAD|main|master|\w[\w.-]*\/[\w.\/-]+/'}
git reflog show: {like: git log}
git reflog expire|delete|drop: {like: _git-destroys, stake: deletes the record of earlier commits}

git rev-list:
  kind: reads
  like: _git-revision-options
  flags: --objects
  operands: text...

git shortlog:
  kind: reads
  like: _git-revision-options
  flags: -s -n -e --summary --numbered --email -c --committer
  operands: text...

git cat-file:
  kind: reads
  flags: -p -t -s -e
  reader: git_paths.cat_file

git blame|annotate:
  style: passes
  kind: reads
  flags: -b -c -e -f -l -n -p -s -t -w --porcelain --line-porcelain --show-email --root --color-lines
  text: -L -M= -C= --date --since --abbrev= --ignore-rev
  operands: reads...

git grep:
  kind: reads
  flags: >-
    -NUM -a -c -E -F -G -h -H -i -I -l -L -n -o -p -P -q -r -v -w -W -z --and --or --not --all-match
    --break --cached --column --count --extended-regexp --files-with-matches --files-without-match
    --fixed-strings --full-name --function-context --heading --ignore-case --invert-match
    --line-number --name-only --no-color --only-matching --perl-regexp --quiet --show-function
    --word-regexp
  text: -e -A -B -C --after-context --before-context --context -m --max-count --max-depth --color=
  options:
    -f: reads
    --untracked: {search: unignored}
    --no-index: {search: all}
    -O= --open-files-in-pager=:
      {value: text, kind: runs_code, stake: runs a program on what it finds}
  search: tracked
  reader: git_paths.grep

git ls-files:
  kind: reads
  flags: >-
    -c -d -i -m -o -s -t -u -v -z --cached --deleted --directory --eol --error-unmatch
    --exclude-standard --full-name --ignored --modified --no-empty-directory --others --stage
    --unmerged --deduplicate
  text: -x --exclude --format
  prints: paths
  prints_with: -z -c --cached -m --modified
  reader: git_paths.ls_files

git ls-tree:
  kind: reads
  flags: -d -l -r -t -z --long --name-only --name-status --full-name --full-tree --object-only
  text: --abbrev= --format
  operands: text...

git rev-parse:
  kind: reads
  flags: >-
    -q --quiet --verify --git-dir --git-common-dir --absolute-git-dir --show-prefix --show-cdup
    --is-inside-work-tree --is-inside-git-dir --is-bare-repository --is-shallow-repository
    --symbolic --symbolic-full-name --show-superproject-working-tree --show-toplevel --all
  text: --short= --abbrev-ref= --git-path --path-format=
  operands: text...
  reader: git_refs.rev_parse

git merge-base:
  kind: reads
  flags: -a --all --is-ancestor --fork-point --octopus --independent
  operands: text...
  prints: digits
  prints_with: --fork-point

git describe:
  kind: reads
  flags: --all --always --contains --exact-match --first-parent --long --tags
  text: --abbrev= --dirty= --match --exclude
  operands: text...

git for-each-ref:
  kind: reads
  text: --format --sort --count --points-at --merged= --no-merged= --contains= --no-contains=
  operands: text...

git show-ref:
  kind: reads
  flags: -d -q -s --hash --head --heads --quiet --tags --verify
  operands: text...

git show-branch: {kind: reads, flags: -a -r --all --list --remotes, operands: text...}
git name-rev: {kind: reads, flags: --name-only --tags, operands: text...}
git cherry: {kind: reads, flags: -v, operands: text...}
git symbolic-ref: {kind: reads, flags: -q --quiet --short, operands: text}

git check-ignore:
  kind: reads
  flags: -n -q -v --no-index --non-matching --quiet --verbose
  operands: text...

git check-attr: {kind: reads, flags: -a --all, operands: text...}
git check-ref-format: {kind: reads, flags: --branch --normalize, operands: text}
git count-objects: {kind: reads, flags: -H -v --human-readable --verbose}
git fsck: {kind: reads, flags: --dangling --full --no-dangling --no-reflogs --unreachable}
git hash-object: {kind: reads, flags: --stdin, text: -t, operands: reads...}
git verify-commit|verify-tag: {kind: reads, flags: -v --verbose --raw, operands: text...}
git patch-id: {kind: reads, flags: --stable}
git sparse-checkout list: {kind: reads}
git lfs ls-files|status|version: {kind: reads, flags: -l -s -n --long --size --name-only}
git merge-tree: {like: git diff, flags: --write-tree --messages --no-messages, reader: git_paths.show}
git notes list|show: {kind: reads, operands: text}

git config:
  kind: reads
  flags: >-
    --get --get-all --global --local --system --worktree --bool --int --show-origin --show-scope
  text: --type --default
  options:
    -l --list --get-regexp --get-urlmatch:
      {kind: credentials, stake: "shows git's settings, with any credentials"}
    --add --unset --unset-all --replace-all --remove-section --rename-section -e --edit:
      {kind: destroys, stake: "changes git's settings, which can run programs", named: all}
  reader: git_refs.config

# Changing

git add|stage:
  kind: changes
  stake: stages changes
  flags: -A --all -u --update -N --intent-to-add -n --dry-run -v --verbose --renormalize --ignore-errors
  options:
    -f --force: {kind: unknown, stake: stages files that git is told to ignore, search: all}
    --chmod: /\+x/
  search: unignored
  reader: git_paths.add

git commit:
  kind: changes
  stake: makes a commit
  flags: >-
    -a --all -q --quiet -s --signoff --allow-empty --no-edit --dry-run -o --only
    --reset-author -v --verbose --no-gpg-sign --allow-empty-message --no-status --short
  text: -S= --gpg-sign= -m --message -C --reuse-message --fixup --squash --author --date --trailer --cleanup
  options:
    -F --file: reads
    --amend: {kind: rewrites, stake: replaces the last commit}
    -n --no-verify: {kind: unknown, stake: commits without the project's checks, means: --no-verify}
  reader: git_paths.commit

git mv:
  kind: changes
  stake: moves {0}
  flags: -k -n -v --dry-run --verbose
  options:
    -f --force: {kind: destroys, stake: "replaces {1}"}
  reader: files.move

git rm:
  kind: destroys
  stake: deletes {operands}
  flags: -q -r --quiet --ignore-unmatch
  options:
    --cached: {becomes: rewrites}
    -f --force: {kind: destroys, stake: "deletes {operands}, with any changes"}
  reader: git_paths.remove

git switch:
  kind: changes
  stake: switches branches
  flags: -d --detach -q --quiet --guess --no-guess --no-track
  text: -c --create -t= --track=
  options:
    -C --force-create: {value: text, kind: destroys, stake: "replaces the branch {value}"}
    -f --force --discard-changes:
      {kind: destroys, stake: discards uncommitted changes, means: --force, paths:
        {":/": discards/**}}
  operands: text

git checkout:
  kind: changes
  stake: switches branches
  flags: -d --detach -q --quiet --guess --no-guess --no-track
  text: -b -t= --track=
  options:
    -B: {value: text, kind: destroys, stake: "replaces the branch {value}"}
    --ours --theirs: {kind: destroys, stake: "discards one side's changes to {operands}"}
    -f --force:
      {kind: destroys, stake: discards uncommitted changes, means: --force, paths:
        {":/": discards/**}}
  reader: git_paths.checkout

git restore:
  kind: destroys
  stake: discards changes to {operands}
  flags: -q --quiet --ours --theirs
  text: -s --source
  options:
    -S --staged: {becomes: rewrites}
    -W --worktree: {kind: destroys, stake: "discards changes to {operands}"}
  reader: git_paths.restore

git reset:
  kind: rewrites
  stake: moves the branch, or unstages changes
  flags: -q --quiet --soft --mixed -N
  options:
    --hard --merge:
      {kind: destroys, stake: discards uncommitted changes, paths: {":/": discards/**}}
  operands: text...
  reader: git_refs.reset

git clean:
  kind: destroys
  stake: deletes files that git does not have
  flags: -d -q --quiet
  text: -e --exclude
  options:
    -f --force: {means: -f}
    -n --dry-run: {becomes: reads, operands: lists...}
    -x: {search: all}
    -X: {search: all narrowed}
  search: unignored
  operands: cleans...
  default: .

git stash:
  kind: changes
  stake: puts uncommitted changes aside
  flags: -k --keep-index --no-keep-index -q --quiet -S --staged -u --include-untracked
  text: -m --message
  reader: git_paths.stash
  after_dashes: text

git stash push: {like: git stash}
git stash save: {like: git stash, operands: text...}
git stash list: {like: git log}
git stash show: {like: git show}

git stash pop|apply:
  kind: changes
  stake: brings back changes
  flags: --index -q --quiet
  paths: {":/": restores}
  operands: text

git stash drop|clear: {like: _git-destroys, stake: deletes changes that were put aside}

git branch:
  kind: reads
  flags: >-
    -a --all -r --remotes -l --list -v --verbose -i --ignore-case -q --quiet --no-color --no-track
  text: >-
    --format --sort --points-at --contains= --no-contains= --merged= --no-merged= --color=
    --column= --abbrev= -t= --track=
  options:
    --show-current: {prints: name}
    -u --set-upstream-to: {value: text, kind: changes, stake: sets the branch's upstream}
    --unset-upstream: {kind: changes, stake: unsets the branch's upstream}
    -m --move: {kind: rewrites, stake: renames a branch}
    -d --delete: {kind: rewrites, stake: "deletes {operands}, if merged"}
    -D: {kind: destroys, stake: "deletes {operands}, merged or not", means: --delete --force}
    -f --force -M -C:
      {kind: destroys, stake: "may replace or delete the branch {0}", means: --force}
  reader: git_refs.branch_or_tag

git tag:
  kind: reads
  flags: -l --list -a --annotate -i --ignore-case
  text: >-
    -m --message -n= --format --sort --points-at --contains= --no-contains= --merged= --no-merged=
    --column=
  options:
    -F --file: reads
    -d --delete: {kind: destroys, stake: "deletes the tag {operands}", means: --delete}
    -f --force: {kind: destroys, stake: "replaces the tag {0}", means: --force}
  reader: git_refs.branch_or_tag

_git-sequence:
  kind: rewrites
  flags: --continue --quit --no-edit -q --quiet -v --verbose --signoff --no-gpg-sign
  text: -X --strategy-option
  options:
    --abort --skip: {kind: destroys, stake: discards the conflicts that are resolved so far}
    --no-verify: {kind: unknown, stake: skips the project's checks}
  operands: text...

git merge:
  like: _git-sequence
  stake: ["merges {operands}", merges]
  flags: --ff --no-ff --ff-only --squash --no-commit --commit --stat --no-stat -n --autostash
  text: -m --log=

git rebase:
  like: _git-sequence
  stake: rewrites the branch's commits
  flags: >-
    --autostash --autosquash --no-autosquash --keep-base --fork-point --root --show-current-patch
    --no-autostash --rebase-merges --no-fork-point --committer-date-is-author-date
  text: --onto
  options:
    -i --interactive: {kind: runs_code, stake: rewrites commits as an editor says}
    -x --exec: {value: text, kind: runs_code, stake: "runs {value}"}

git cherry-pick|revert:
  like: _git-sequence
  stake: adds commits to the branch
  flags: -n --no-commit -x -s --ff --allow-empty
  text: -m --mainline

git apply:
  stake: changes the files that a patch names
  flags: -3 --3way --cached --index -R --reverse -v --verbose --recount --ignore-whitespace
  text: -p --whitespace
  options:
    --check --stat --numstat: {becomes: reads}
  operands: reads...

git am: {stake: commits the changes that a patch names, style: open, operands: mentions...}

git init:
  stake: makes a repository
  flags: -q --quiet --bare
  text: -b --initial-branch
  operands: creates

git worktree list: {kind: reads, flags: --porcelain -v --verbose -z}
git worktree remove|prune|move: {like: _git-destroys, stake: removes or moves a worktree}

git worktree add:
  stake: makes a worktree in {0}
  flags: -d --detach -q --quiet --track --no-track
  text: -b
  operands: [creates, text]

git bisect log: {kind: reads}

git bisect start|good|bad|old|new|skip|reset:
  kind: rewrites
  stake: checks out other commits
  operands: text...

git bisect run: {like: _git-runs}
git submodule: {kind: reads}
git submodule status: {kind: reads, flags: --cached --recursive, operands: lists...}
git submodule foreach: {like: _git-runs}

git submodule add|update:
  kind: outward
  stake: downloads other repositories
  flags: --init --recursive
  operands: mentions...

git difftool|mergetool|filter-branch|filter-repo|hook|for-each-repo|instaweb|daemon:
  like: _git-runs

git gc|prune|repack|update-ref|replace|read-tree|checkout-index: {like: _git-destroys}

git credential|credential-store|credential-cache:
  kind: credentials
  stake: shows or stores credentials
  style: open
  named: all
  operands: text...

_git-runs:
  kind: runs_code
  stake: runs another command
  style: plain
  named: all
  operands: mentions...

_git-destroys:
  kind: destroys
  stake: can lose commits or changes for good
  style: plain
  named: all
  operands: mentions...

# Remotes

git remote: {kind: reads, options: {-v --verbose: {paths: {":/.git/config": reads}}}}
git remote get-url: {kind: reads, flags: --all --push, operands: text, paths: {":/.git/config": reads}}
git remote show: {kind: fetches, stake: "contacts {0}", flags: -n, operands: name..., paths: {":/.git/config": reads}}

git remote update|prune:
  kind: fetches
  stake: fetches from the remotes
  flags: -p --prune
  operands: name...

git remote add|set-url|rename|remove|rm:
  like: _git-destroys
  stake: changes where git fetches and pushes

_git-fetch:
  flags: >-
    --all -p --prune -t --tags --no-tags -q --quiet -v --verbose --dry-run --unshallow --progress
    --no-recurse-submodules
  text: --depth --deepen
  options:
    --upload-pack: {value: text, kind: runs_code, stake: "runs {value}"}
    -f --force -P --prune-tags:
      {kind: destroys, stake: may replace or delete local branches and tags}
  reader: git_refs.fetch

git fetch: {like: _git-fetch, kind: fetches, stake: ["fetches from {0}", fetches from the remote]}

git pull:
  like: _git-fetch
  kind: rewrites
  stake: brings the remote's commits into the branch
  flags: --ff --no-ff --ff-only --no-rebase --no-edit --autostash --no-commit --stat --no-stat
  options:
    -r= --rebase=: /true|false|merges/

git ls-remote:
  kind: fetches
  stake: ["contacts {0}", contacts the remote]
  flags: --heads --branches --tags -t --refs --symref --exit-code -q --quiet
  text: --sort
  operands: [name, text...]
  otherwise: {kind: outward, stake: "contacts {value}"}

git clone:
  kind: outward
  stake: "downloads {0}"
  flags: -q --quiet --bare --single-branch
  text: --depth -b --branch
  operands: [mentions, creates]

git send-email|send-pack|request-pull|imap-send:
  kind: outward
  stake: sends commits
  style: plain
  named: all
  operands: mentions...

git push:
  flags: >-
    -u --set-upstream -q --quiet -v --verbose -n --dry-run --porcelain --atomic --progress
    --follow-tags
  options:
    --all --branches --tags: {kind: outward, stake: pushes every branch or tag}
    --no-verify: {kind: outward, means: --no-verify}
    -f --force --force-if-includes: {means: --force}
    --force-with-lease=: {value: text, means: --force}
    -d --delete --prune: {means: --delete}
    --mirror: {means: --force --delete}
    --receive-pack --exec: {value: text, kind: runs_code, stake: "runs {value}"}
  reader: git_refs.push
