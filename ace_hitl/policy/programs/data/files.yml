# Programs that list, make, move and remove files.

eza|exa:
  kind: reads
  flags: -1 -a -A -d -D -f -F -h -l -r -R -T --all --long --tree --git --git-ignore --group-directories-first
  text: -L --level -I --ignore-glob -s --sort --color= --icons=
  search: all
  operands: lists...
  default: .

ls|gls:
  kind: reads
  style: inert
  options:
    -R --recursive: {search: all}
    -L --dereference: {search: links}
  operands: lists...
  default: .

tree:
  kind: reads
  flags: >-
    -a -A -C -d -D -f -F -g -h -i -J -n -p -r -s -t -u --dirsfirst --du --gitignore --noreport
    --prune
  text: --charset --filelimit --sort
  options:
    # In a cluster, its value is still the next word.
    -L: number
    -I -P: /.{2,}|\*/
    -o: {value: overwrites, kind: unknown, stake: "writes {value}"}
  search: all
  operands: lists...
  default: .
  reader: files.tree

du:
  kind: reads
  flags: >-
    -a -A -b -c -h -k -m -s -S -x --all --apparent-size --human-readable --summarize --total --si
  text: -d --max-depth --exclude -t --threshold
  operands: lists...
  default: .

df: {kind: reads, flags: -a -h -H -i -k -l -m -P -T --human-readable, operands: lists...}

stat:
  kind: reads
  flags: -f -L -t -x --dereference
  text: -c --format --printf
  operands: lists...

readlink: {kind: reads, flags: -e -f -m -n --canonicalize, operands: lists...}
realpath: {kind: reads, flags: -e -m -q -s, options: {--relative-to: lists}, operands: lists...}
basename|dirname: {kind: reads, style: inert, operands: text...}

file:
  kind: reads
  flags: -b -h -i -I -L --brief --mime --mime-type --mime-encoding
  operands: reads...

mkdir:
  kind: changes
  stake: "makes {operands}"
  flags: -p -v --parents --verbose
  operands: creates...

touch:
  kind: changes
  stake: "touches {operands}"
  flags: -a -c -m --no-create
  operands: creates...

rmdir: {kind: changes, stake: "removes {operands}, if empty", flags: -v, operands: edits...}
mktemp: {kind: changes, stake: makes a temporary file, flags: -d -q --directory, operands: '/\/tmp\/\w[\w.-]*/'}

tee:
  kind: changes
  stake: writes {operands}
  style: ordered
  flags: -i
  options:
    -a --append: {operands: edits...}
  operands: overwrites...

cp:
  kind: changes
  stake: copies {0}
  flags: >-
    -a -f -i -L -n -p -P -r -R -T -u -v --archive --force --no-clobber --recursive --verbose
    --dereference --no-dereference --no-target-directory
  text: -t --target-directory --preserve=
  options:
    -l --link -s --symbolic-link: {kind: unknown, stake: makes a link}
  reader: files.copy

mv:
  kind: changes
  stake: moves {0}
  flags: -f -i -n -T -u -v --force --no-clobber --verbose --no-target-directory
  text: -t --target-directory
  reader: files.move

rm:
  kind: destroys
  stake: deletes {operands}
  flags: -d -i -I -v --dir --verbose --one-file-system
  options:
    -r -R --recursive: {search: all, means: -r}
    -f --force: {means: -f}
  operands: deletes...

unlink|shred|trash|trash-put|srm:
  kind: destroys
  stake: deletes {operands}
  style: open
  search: all
  operands: deletes...

truncate:
  kind: destroys
  stake: cuts {operands} short
  flags: -c --no-create
  text: -s --size
  operands: overwrites...

dd: {kind: destroys, stake: writes raw data, style: plain, named: all, operands: mentions...}

ln:
  stake: makes a link to {0}
  flags: -h -n -r -s -v --symbolic --relative --no-dereference
  options:
    -f --force: {kind: destroys, stake: replaces a file with a link}
  reader: files.link

chmod:
  kind: changes
  stake: makes {1} executable
  flags: -v
  options:
    -R --recursive: {search: all, kind: unknown, stake: changes who may use a folder's files}
  operands: ['/[ua]?\+x/', edits...]
  otherwise: {kind: unknown, stake: "changes who may use {1}"}

chown|chgrp|chattr|chflags|setfacl|xattr:
  stake: changes who may use a file
  style: open
  search: all
  operands: edits...

install|ditto|cpio|split|csplit|mkfifo|rename:
  stake: writes files
  style: open
  search: all
  operands: mentions...

patch:
  stake: changes the files that a patch names
  style: open
  operands: mentions...

rsync|scp|sftp:
  kind: outward
  stake: copies files, perhaps to another machine
  style: open
  named: all
  search: all
  operands: mentions...

tar|gtar|bsdtar:
  stake: packs or unpacks files
  flags: -a -j -J -p -v -z --bzip2 --gzip --verbose --xz --zstd
  text: --exclude --strip-components
  options:
    -t --list: {becomes: reads, operands: text...}
    -c --create: {kind: unknown, stake: packs files}
    -x --extract: {kind: unknown, stake: unpacks files, paths: {.: overwrites/**}}
    -f --file:
      value: mentions
      when:
        ".*:.*": {kind: outward, stake: "contacts {value}"}
        '/.*|(.*/)?\.\./.*': {kind: unknown, stake: "opens {value}"}
    -C --directory: mentions
    -I --use-compress-program --to-command --checkpoint-action:
      {value: text, kind: runs_code, stake: "runs {value}"}
  search: all
  operands: mentions...

tar tf|tvf|tzf|tzvf|tvzf|ztf|ztvf|tJf|tjf:
  kind: reads
  operands: reads
  when:
    ".*:.*": {kind: outward, stake: "contacts {value}"}

zip:
  stake: packs files
  flags: -NUM -j -q -r -X
  search: all links
  operands: [overwrites, reads...]

unzip:
  stake: unpacks files
  style: ordered
  flags: -n -o -q
  options:
    -l -t: {becomes: reads}
    -d: {value: overwrites/**, kind: unknown}
  operands: reads

nm|readelf|objdump|otool|size:
  kind: reads
  flags: -a -C -d -D -g -h -l -L -p -s -S -t -T -u -W --demangle
  when: {"@.*": {kind: unknown}}
  operands: reads...

tokei|cloc|scc: {kind: reads, flags: --files --by-file, operands: lists..., default: .}

zipinfo: {kind: reads, flags: -1 -l, operands: reads}

gzip|gunzip|bzip2|bunzip2|xz|unxz:
  stake: replaces {operands}
  flags: -NUM -d -k -q -v --decompress --keep
  options:
    -c --stdout -t --test: {becomes: reads, operands: reads...}
  operands: moves...
