# Programs that read and reshape text.

_filter: {kind: reads, style: bsd, operands: reads...}

cat:
  like: _filter
  flags: >-
    -A -b -e -E -n -s -t -T -u -v --number --number-nonblank --show-all --show-ends --show-tabs
    --show-nonprinting --squeeze-blank
  prints: input

head:
  like: _filter
  flags: -NUM -q -v -z --quiet --silent --verbose
  text: -n --lines -c --bytes
  prints: input
  prints_with: -NUM -n --lines

tail:
  like: head
  flags: -f -F -r --retry
  text: --follow= --pid

wc:
  like: _filter
  flags: -c -l -L -m -w --bytes --chars --lines --max-line-length --words
  bare: {prints: digits}
  prints_with: -l

sort:
  like: _filter
  flags: >-
    -b -c -C -d -f -g -h -i -M -m -n -R -r -s -u -V -z --ignore-leading-blanks --dictionary-order
    --ignore-case --general-numeric-sort --human-numeric-sort --month-sort --merge --numeric-sort
    --random-sort --reverse --stable --unique --version-sort --zero-terminated
  text: -k --key -t --field-separator -S --buffer-size --parallel --sort --check=
  options:
    -o --output: {value: overwrites, kind: unknown, stake: "writes {value}"}
    --compress-program: {value: text, kind: runs_code, stake: "runs {value}"}
  prints: input
  prints_with: -r -u -n -f -V -z

uniq:
  kind: reads
  style: ordered
  flags: -c -d -i -u -z --count --repeated --ignore-case --unique
  text: -f --skip-fields -s --skip-chars -w --check-chars -D= --all-repeated= --group=
  reader: files.input_and_output
  prints: input

xxd:
  kind: reads
  style: go ordered
  flags: -a -b -C -e -E -i -p -ps -plain -r -revert -u
  text: -c -cols -g -l -len -o -s -seek
  reader: files.input_and_output

cut:
  like: _filter
  flags: -n -s -w -z --complement --only-delimited
  text: -b --bytes -c --characters -d --delimiter -f --fields --output-delimiter

tr: {kind: reads, style: inert, operands: text...}
paste: {like: _filter, flags: -s -z --serial, text: -d --delimiters}
comm: {like: _filter, flags: -1 -2 -3 -i --check-order --nocheck-order --total}
join: {like: _filter, flags: -i --header --ignore-case, text: -1 -2 -a -e -j -o -t -v}
nl: {like: _filter, flags: -p, text: -b -d -f -h -i -l -n -s -v -w --body-numbering}
tac|rev|tsort|zcat|gzcat|bzcat|xzcat|zstdcat|cksum|sum: {like: _filter}
fold: {like: _filter, flags: -NUM -b -s --spaces, text: -w --width}
fmt: {like: _filter, flags: -NUM -c -s -u, text: -w --width}
expand|unexpand: {like: _filter, flags: -NUM -a -i, text: -t --tabs}
column: {like: _filter, flags: -t -x --table, text: -c -s --separator -o --output-separator}
strings: {like: _filter, flags: -NUM -a --all, text: -n -t, when: {"@.*": {kind: unknown}}}
od: {like: _filter, flags: -a -b -c -d -h -o -v -x, text: -A -j -N -t -w=}
hexdump|hd: {like: _filter, flags: -b -c -C -d -o -v -x, text: -e -n -s}
cmp: {like: _filter, flags: -b -l -s --quiet --silent --verbose, text: -n --bytes}
bat|batcat: {like: _filter, flags: -A -n -p -P --plain, text: -l --language -r --line-range --style}
md5sum|sha1sum|sha224sum|sha256sum|sha384sum|sha512sum|b2sum: {like: _filter, flags: -b -t --tag}
shasum: {like: _filter, flags: -b -t, text: -a --algorithm}
md5: {like: _filter, flags: -q -r}
shuf: {like: _filter, flags: -r, text: -n --head-count -i --input-range}
iconv: {like: _filter, flags: -c -l, text: -f --from-code -t --to-code}
tput: {kind: reads, operands: /cols|lines|colors/}
numfmt: {kind: reads, text: --from --to --field --suffix --format, operands: text...}

base64|base32:
  kind: reads
  style: bsd
  flags: -d -D --decode -i
  text: -w --wrap
  operands: reads

diff:
  kind: reads
  flags: >-
    -NUM -a -b -B -c -d -E -i -n -N -p -q -r -s -t -T -u -w -y -Z --brief --recursive --new-file
    --text --minimal --ignore-case --ignore-all-space --ignore-space-change --ignore-blank-lines
    --ignore-trailing-space --strip-trailing-cr --side-by-side --suppress-common-lines
    --report-identical-files --show-c-function --no-dereference
  text: >-
    -C -U --unified= --context= --color= -I --ignore-matching-lines -L --label -W --width -x
    --exclude
  search: all links
  operands: reads...

sed|gsed:
  kind: reads
  style: bsd
  flags: -n --quiet --silent -E -r --regexp-extended -s --separate -u --unbuffered -z --null-data
  text: -e --expression -i= --in-place=
  options:
    -f --file: {value: reads, kind: runs_code, stake: "runs the sed script {value}"}
  reader: sed.read

awk|gawk|mawk|nawk:
  kind: reads
  style: ordered
  text: -F --field-separator -v --assign
  options:
    -f --file: program
  reader: queries.awk

jq|gojq:
  kind: reads
  flags: >-
    -a -c -C -e -j -M -n -r -R -s -S --ascii-output --compact-output --color-output --exit-status
    --join-output --monochrome-output --null-input --raw-output --raw-output0 --raw-input --slurp
    --sort-keys --tab --seq --stream --unbuffered --args --jsonargs
  text: --indent
  options:
    --arg --argjson: {value: [text, text]}
    --rawfile --slurpfile: {value: [text, reads]}
    -f --from-file: {kind: runs_code, stake: runs a filter that is in a file, named: all}
  reader: queries.jq

# Two programs have this name. These options do no harm in either.
yq:
  kind: reads
  flags: -c -C -e -M -n -N -P -r -y -Y --no-doc --prettyPrint --raw-output --yaml-output
  text: -o --output-format -p --input-format -I --indent
  options:
    -i --inplace --in-place: {kind: unknown, stake: rewrites the file, named: all}
  reader: queries.yq
