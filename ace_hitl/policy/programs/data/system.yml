# Processes, the machine, and programs that run another.

timeout|gtimeout:
  kind: reads
  flags: -v --verbose --foreground --preserve-status
  text: -s --signal -k --kill-after
  operands: [number, command]
