# Jujutsu. Its log of operations can undo all that is offered here.

jj:
  style: global
  flags: --no-pager --quiet --ignore-working-copy
  text: --color
  options: {-R --repository: folder}

jj status|st|root|version: {kind: reads}
jj bookmark|b|workspace|file|tag list|l: {kind: reads, flags: -a --all --all-remotes, text: -r, operands: text...}
jj op|operation log: {kind: reads, flags: --no-graph, text: -n --limit}

jj log|diff|show:
  kind: reads
  flags: -p --patch -s --summary --stat --name-only --git --color-words --no-graph --reversed -w
  text: -r --revisions -f --from -t --to -n --limit --context
  options:
    -T --template: {value: text, when: {'.*(config|diff).*': {kind: unknown, stake: may show settings or files}}}
  operands: text...
  reader: git_paths.working_copy

jj new|commit|ci|describe|desc:
  kind: changes
  stake: makes or describes a commit
  text: -m --message -r
  operands: text...

jj squash|rebase|edit:
  kind: rewrites
  stake: rewrites commits
  flags: -u --use-destination-message
  text: -m --message -r --revisions -f --from -t --into -d --destination -o --onto -s --source -b --branch
  operands: text...

jj bookmark|b create|c|set|s|move|m: {kind: rewrites, stake: "moves the bookmark {0}", text: -r --revision --to, operands: text...}
jj git fetch: {kind: fetches, stake: fetches from the remote, flags: --all-remotes, options: {--remote: name}}
jj git push: {like: _any, kind: outward, stake: pushes to the remote}
jj abandon|restore|undo: {like: _any, kind: destroys, stake: discards changes}
jj config: {like: _settings}
