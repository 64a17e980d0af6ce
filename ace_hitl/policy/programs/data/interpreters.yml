# Shells and interpreters. A rule must name the script, or all of the inline code.

_interpreter:
  style: ordered versioned
  operands: [program, _script-arguments]
  bare: {kind: runs_code, stake: runs the code that it is given, named: exact}

_script-arguments: {style: plain, operands: mentions...}

sh|bash|dash|zsh:
  like: _interpreter
  flags: -e -l -u -x --login --noprofile --norc
  options:
    -o: /pipefail|errexit|nounset/
    # Later words would be `$0` and `$1`, which the script's reader does not see.
    -c: {becomes: reads, operands: script}
    -n: {becomes: reads, operands: reads...}
  reader: wrappers.shell

ash|ksh|mksh|csh|tcsh|fish|lua|pwsh|powershell|cmd|osascript|rscript|tclsh:
  like: _interpreter
  options:
    -c -e: {value: text, kind: runs_code, stake: runs inline code, named: all, becomes: unknown, operands: mentions...}

python|pypy:
  like: _interpreter
  flags: -B -b -E -I -O -P -q -S -s -u -v
  options:
    -V: {becomes: reads}
    -W: /(ignore|error|default|always|once)(::\w*Warning)?/
    -X: /dev|utf8|importtime|faulthandler/
    -c: {value: text, kind: runs_code, stake: runs inline code, named: all, becomes: unknown, operands: mentions...}
    -m: launch
  launches: pytest unittest mypy ruff black isort flake8 pylint pyright coverage pip build tox nox
    basedpyright ty pycodestyle pyflakes bandit doctest py_compile compileall json.tool venv mkdocs sphinx twine

perl|ruby:
  like: _interpreter
  flags: -a -l -n -p -w
  text: -i= -0=
  options:
    -v: {becomes: reads}
    -e -E: {value: text, kind: runs_code, stake: runs inline code, named: all, becomes: unknown, operands: mentions...}

php:
  like: _interpreter
  options:
    -v: {becomes: reads}
    -l: {becomes: reads, operands: reads...}
    -r: {value: text, kind: runs_code, stake: runs inline code, named: all, becomes: unknown, operands: mentions...}
