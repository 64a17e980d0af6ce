# Programs that read, search and reshape text.

cat:
  kind: reads
  flags: -A -b -e -E -n -s -t -T -u -v --number --number-nonblank --show-all --squeeze-blank
  operands: reads...

sort:
  kind: reads
  flags: -b -c -C -d -f -g -h -i -M -m -n -R -r -s -u -V -z
  text: -k --key -t --field-separator
  options:
    -o --output: {value: overwrites, kind: unknown, stake: "writes {value}"}
  operands: reads...
  prints: input
