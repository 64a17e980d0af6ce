# Git.

git:
  flags: -P --no-pager --no-optional-locks
  options:
    -C: folder

git status:
  kind: reads
  flags: -s --short -b --branch
  text: --porcelain= -u=
  operands: lists...
