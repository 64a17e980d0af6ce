# Shells and interpreters. A rule must name the script, or all of the inline code.

python|pypy:
  kind: unknown
  style: ordered versioned
  flags: -B -b -E -I -O -P -q -S -s -u -v
  options:
    -V: {becomes: reads}
    -W: /(ignore|error|default|always|once)(::\w*Warning)?/
    -X: /dev|utf8|importtime|faulthandler/
    -c:
      {value: text, kind: runs_code, stake: runs inline code, named: all, becomes: unknown,
       operands: mentions...}
    -m: launch
  launches: pytest unittest mypy ruff black isort flake8 pylint pyright coverage pip build tox nox
  operands: [program, mentions...]
  bare: {kind: runs_code, stake: runs the code that it is given, named: exact}
