# Processes, the machine, and programs that run another.

nproc: {kind: reads, flags: --all, prints: digits}
whoami|uname|uptime|tty|groups|id|logname|locale|free|sw_vers|vm_stat|lscpu|getconf|cal:
  kind: reads
  style: inert
  operands: text...

sleep|seq|expr|yes: {kind: reads, style: plain, operands: text...}
hostname: {kind: reads, flags: -f -s --fqdn --short}
arch|clear|uuidgen: {kind: reads}

date:
  kind: reads
  flags: -R -u --utc --rfc-email
  text: -d --date -v -I= --iso-8601= --rfc-3339
  options:
    -r --reference: lists
    -s --set: {value: text, kind: destroys, stake: sets the clock}
  operands: /\+.*/
  otherwise: {kind: destroys, stake: may set the clock}
  reader: system.date

ps:
  kind: reads
  flags: -a -A -e -E -f -F -H -j -l -r -u -w -x --forest --no-headers
  text: -C -p --pid --ppid -U --sort
  options:
    -o --format: /((pid|ppid|pgid|user|uid|comm|command|cmd|args|etime|time|stat|state|tty|rss|vsz|lstart|start|[%p]cpu|[%p]mem)=?,?)+/
  operands: /[aeuxwfjl]+|\d+/...
  reader: system.ps

pgrep|pidof: {kind: reads, flags: -a -c -f -i -l -n -o -x, text: -P -u -U, operands: text...}
ss|netstat: {kind: reads, flags: -a -l -n -p -t -u}

lsof:
  kind: reads
  flags: -a -n -P -t -w
  text: -c -p -u -s=
  options:
    -i=: /(?i)(tcp|udp)?(:\d+)?/
  operands: /(?i)(tcp|udp)?:\d+/...

kill|pkill|killall:
  kind: destroys
  stake: ends processes
  style: plain
  operands: text...

systemctl:
  style: global
  flags: --user --system --no-pager --no-legend --plain -a --all -l --full --failed -q --quiet
  text: -t --type --state -n --lines
  otherwise: {kind: destroys, stake: may change this machine}
systemctl status|is-active|is-enabled|is-failed|list-units|list-timers|list-unit-files:
  kind: fetches
  stake: asks about this machine's services
  operands: '/[\w@.*-]+/...'

journalctl:
  kind: fetches
  stake: reads this machine's logs
  flags: -e -f -k -r -x -q --user --system --no-pager --reverse --follow
  text: -u --unit --user-unit -n= --lines= -b= --boot= -p --priority -S --since -U --until -o --output -g --grep -t
  operands: number...

man: {kind: reads, operands: name...}

reboot|shutdown|halt|poweroff|service|launchctl|mount|umount|crontab|at|passwd|useradd|userdel|usermod|mkfs|fdisk|diskutil|iptables|defaults:
  kind: destroys
  stake: may change this machine
  style: plain
  operands: mentions...

printenv:
  kind: reads
  operands: /PATH|HOME|PWD|SHELL|USER|LANG|TERM|TMPDIR|CI|VIRTUAL_ENV|GOPATH|NODE_ENV/...
  otherwise: {kind: credentials, stake: "shows {value}, which may be a credential"}
  bare: {kind: credentials, stake: "shows the environment, with any credentials", named: exact}

security|secret-tool|pass|gpg|ssh-add|ssh-keygen|keyctl|op|pbpaste:
  kind: credentials
  stake: may show or change credentials
  style: plain
  operands: mentions...

ssh:
  kind: runs_code
  stake: runs a command on another machine
  style: plain
  named: all
  operands: mentions...

telnet|nc|ncat|netcat|socat|ftp|mail|sendmail:
  kind: outward
  stake: contacts another machine
  style: plain
  named: all
  operands: mentions...

open|xdg-open: {kind: runs_code, stake: "opens {operands}", style: plain, operands: mentions...}

timeout|gtimeout:
  kind: reads
  flags: -v --verbose --foreground --preserve-status
  text: -s --signal -k --kill-after
  operands: [number, command]

nice: {kind: reads, flags: -NUM, text: -n --adjustment, operands: command}
time: {kind: reads, flags: -l -p -v, text: -f --format, operands: command}
stdbuf: {kind: reads, text: -e -i -o, operands: command}

env:
  kind: reads
  style: ordered
  options:
    -i --ignore-environment: {kind: unknown, stake: empties the environment, named: all}
    -u --unset: {value: text, kind: unknown, stake: "unsets {value}", named: all}
    -C --chdir: {value: mentions, kind: unknown, stake: "runs in {value}", named: all}
    -S --split-string: {value: text, kind: runs_code, stake: "runs {value}", named: all}
  reader: wrappers.env

xargs:
  kind: reads
  style: ordered
  flags: -0 -r -t -x --null --no-run-if-empty --verbose
  text: -I
  options:
    -n --max-args -L -P --max-procs: number
    -d --delimiter: /\\n|\n/
  reader: wrappers.xargs

sudo|doas:
  kind: runs_code
  stake: runs a command as another user
  named: all
  flags: -E -H -n -S
  text: -g --group -u --user
  operands: command

nohup|setsid|caffeinate|busybox:
  stake: runs another command
  named: all
  operands: command

su|runuser|pkexec|parallel|ionice|watch|chroot|unshare|nsenter|flock|taskset|chrt|strace|ltrace|script|screen|expect:
  kind: runs_code
  stake: runs another command
  style: plain
  named: all
  operands: mentions...
