# The builtins of bash and zsh.

true|:|false: {kind: reads, style: plain, operands: text...}
echo: {kind: reads, style: plain, operands: text...}
printf: {kind: reads, style: plain, reader: builtins.printf}
test|[|[[: {kind: reads, style: plain, reader: builtins.test}
pwd: {kind: reads, flags: -L -P, prints: folder, prints_with: -L -P}
exit|return|break|continue: {kind: reads, operands: /\d+/}
wait: {kind: reads, operands: /%?\d+/...}
jobs: {kind: reads, flags: -l -p -r -s}
type|which|whence|whereis: {kind: reads, flags: -a -p -P -s -t, operands: text...}

cd:
  kind: reads
  style: shell
  operands: lists
  when:
    '[-+]\d*': {kind: unknown, stake: goes back to an earlier folder}
  bare: {kind: unknown, stake: goes to the home folder, named: exact}

set:
  kind: reads
  style: plain shell
  operands: /[-+][eux]*o?|pipefail|errexit|nounset|xtrace/...
  otherwise: {kind: unknown, stake: changes the shell, named: all}
  bare: {kind: credentials, stake: "shows every variable, with any credentials", named: exact}

export:
  kind: reads
  style: shell
  operands: variable...
  offer: never
  bare: {kind: credentials, stake: "shows the environment, with any credentials", named: exact}

declare|typeset|local|readonly:
  style: plain shell
  stake: sets or shows the shell's variables
  named: all
  operands: text...

read:
  kind: reads
  style: shell
  flags: -r
  reader: builtins.read

unset|shopt|alias|unalias|hash|enable|let|readarray|mapfile|getopts|pushd|popd|chdir|umask|ulimit:
  style: plain shell
  stake: changes the shell
  named: all
  operands: mentions...

history|bind|complete|compgen|setopt|unsetopt|autoload|zmodload|emulate|print|shift|disown:
  like: unset

.|source:
  kind: runs_code
  style: plain shell
  stake: runs {0} in the shell itself
  named: all
  operands: [program, mentions...]

eval|trap|fc:
  kind: runs_code
  style: plain shell
  stake: runs its arguments as code
  named: all
  operands: mentions...

command:
  kind: reads
  style: ordered
  flags: -p
  options:
    -v -V: {operands: text...}
  operands: command

builtin|exec|noglob|nocorrect: {style: shell, named: all, operands: command}
