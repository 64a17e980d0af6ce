# Programs that search.

grep|egrep|fgrep|ggrep:
  kind: reads
  flags: >-
    -NUM -a -b -c -E -F -G -h -H -i -I -n -o -P -q -s -T -U -v -w -x -z -Z --basic-regexp
    --byte-offset --count --extended-regexp --fixed-strings --ignore-case --no-ignore-case
    --initial-tab --invert-match --line-buffered --line-number --line-regexp --no-filename
    --no-messages --null --null-data --only-matching --perl-regexp --quiet --silent --text
    --with-filename --word-regexp --no-group-separator
  text: --color= --colour= --binary-files --label --group-separator
  options:
    -A --after-context -B --before-context -C --context -m --max-count: number
    -l --files-with-matches -L --files-without-match: {prints: paths}
    -e --regexp: {value: text, operands: reads...}
    -f --file: {value: reads, operands: reads...}
    -r --recursive: {search: all, default: .}
    -R --dereference-recursive: {search: all links, default: .}
    --include: only
    --exclude: skip
    --exclude-dir: skip_folder
  operands: [text, reads...]
  prints: input
  prints_with: -v -i -E -F -w -x -e -r -R -s -I --include --exclude --exclude-dir

rg:
  kind: reads
  style: equals
  flags: >-
    -0 -a -b -c -F -H -i -I -n -N -o -p -P -q -s -S -U -v -w -x --byte-offset --case-sensitive
    --column --count --count-matches --crlf --fixed-strings --heading --no-heading --ignore-case
    --invert-match --json --line-buffered --line-number --no-line-number --line-regexp --multiline
    --multiline-dotall --no-config --no-filename --no-messages --null --only-matching --passthru
    --pcre2 --pretty --quiet --smart-case --stats --text --trim --type-list --vimgrep
    --with-filename --word-regexp --max-columns-preview --binary --include-zero -z --search-zip
    --no-unicode --no-require-git --no-column --auto-hybrid-regex --one-file-system
  text: >-
    -A --after-context -B --before-context -C --context --color --colors --context-separator
    -d --max-depth -E --encoding --engine -j --threads -m --max-count -M --max-columns
    --max-filesize -r --replace --sort --sortr -T --type-not -g --glob --type-add --field-match-separator
  options:
    -l --files-with-matches --files-without-match: {prints: paths}
    -e --regexp: {value: text, operands: reads...}
    -f --file: {value: reads, operands: reads...}
    --files: {operands: lists..., prints: paths}
    # A type takes in hidden files too.
    -t --type: {value: text, search: hidden}
    -. --hidden: {search: hidden}
    -L --follow: {search: links}
    --no-ignore --no-ignore-vcs --no-ignore-parent --no-ignore-dot: {search: all}
    -u --unrestricted: {search: all hidden}
    --iglob: {value: text, search: all hidden}
    --pre --hostname-bin: {value: mentions, kind: runs_code, stake: "runs {value}"}
  search: unignored visible
  operands: [text, reads...]
  default: .
  prints_with: -0 -i -F -w -e -g --glob -t --type --hidden
  reader: ripgrep.read

fd|fdfind:
  kind: reads
  flags: >-
    -0 -1 -a -F -g -i -l -p -q -s --absolute-path --case-sensitive --fixed-strings --full-path
    --glob --ignore-case --list-details --print0 --prune --strip-cwd-prefix
  text: >-
    -c --color -d --max-depth --min-depth --exact-depth -e --extension -E --exclude -S --size
    -t --type --changed-before --changed-within --max-results
  options:
    -H --hidden: {search: hidden}
    -I --no-ignore --no-ignore-vcs: {search: all}
    -u --unrestricted: {search: all hidden}
    -L --follow: {search: links}
    -x --exec -X --exec-batch:
      {value: mentions, kind: runs_code, stake: "runs {value} on what it finds", named: all}
  search: unignored visible
  operands: [text, lists...]
  default: .
  prints: paths
  prints_with: -0 --print0 -e --extension -t --type -d --max-depth -H --hidden -E --exclude

ast-grep: {like: ast-grep run}
ast-grep scan|test|new|lsp: {like: _any}
ast-grep run:
  kind: reads
  text: -p --pattern -l --lang -A -B -C --json= --color --selector --strictness
  search: unignored visible
  operands: reads...
  default: .

find|gfind: {kind: reads, style: plain, reader: find.read}
