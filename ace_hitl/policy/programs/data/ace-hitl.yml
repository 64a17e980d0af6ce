# Our own commands. An agent that may ask must not thereby answer, trust or add rules.

ace-hitl:
  style: global
  flags: --json -q --quiet -v --verbose -d --debug
  text: --session --scope
  otherwise: {named: all}

ace-hitl ask:
  kind: asks
  flags: --confirm --secret --wait --any-answer --effect-independent
  text: >-
    --title -k --kind -T --tags --choice --recommend --body --priority --expires --key --approver
    --timeout --effect-arg --effect-cwd --effect-match --effect-timeout-s --effect-on --effect-env
    --provider --work --attempt --project --harness --plan
  options:
    --file --form --body-file --attach: reads
    --pin: lists
  operands: text...

ace-hitl create:
  kind: asks
  text: -k --kind -Q --question -T --tags --priority --assignment --step --step-name --resume
  operands: text...

ace-hitl propose:
  kind: asks
  flags: --wait
  text: --risk --title --body --key --expires --timeout
  options:
    --diff: reads

ace-hitl wait|consume:
  kind: asks
  flags: --any-answer
  text: --timeout --poll-every --session-id --provider
  operands: text

ace-hitl show:
  kind: asks
  flags: --path --content
  options:
    # A question's file can attach any other.
    --attachment: {value: text, kind: unknown, stake: "shows the attached copy of {value}"}
  operands: text

ace-hitl apply: {kind: asks, operands: text}
ace-hitl cancel: {kind: asks, text: --reason, operands: text}
ace-hitl report: {kind: asks, text: --level, operands: text...}
ace-hitl list: {kind: asks, text: -s --status -k --kind -T --tags -i --in --priority}
ace-hitl log: {kind: asks, text: --since --limit, operands: text}
ace-hitl pending|states|version|doctor: {kind: asks}
ace-hitl help: {kind: asks, flags: --all, operands: text...}

ace-hitl thread: {text: --agent}

ace-hitl thread send|fetch|claim|renew|update|reply|done|fail|cancel|list|show|watch|wait-reply:
  kind: asks
  flags: --unread --next --mark-read --any-answer
  text: >-
    --thread --from --to --subject --kind --kinds --priority --run --task --summary --body
    --payload-json --artifact-kind --artifact-metadata-json --status --limit --lease-seconds
    --question --reason --created-by --assigned-to --timeout --timeout-seconds --after-message
    --after-event
  options:
    --body-file --artifact: reads
  operands: text...

ace-hitl session: {otherwise: {named: all}}
ace-hitl session list: {kind: asks, flags: --all}
ace-hitl session show|recover: {kind: asks, operands: text}
ace-hitl session ping: {kind: asks, flags: --idle, text: --message --progress, operands: text...}
ace-hitl session inbox: {kind: asks, flags: --peek --wait, text: --timeout}
ace-hitl session checkpoint: {kind: asks, flags: --list --changes, text: --progress, operands: text}

ace-hitl session reply:
  kind: asks
  flags: --require-awaiting
  text: --reply-to --in-reply-to
  operands: text...

ace-hitl policy: {otherwise: {kind: destroys, stake: may change what is allowed, named: all}}
ace-hitl policy show|suggest: {kind: asks}
ace-hitl policy check: {kind: asks, text: --tool --read --write --risk, operands: text...}

ace-hitl update|answer|deliver|edit|inbox|serve|mcp:
  kind: destroys
  stake: can answer in your place
  style: plain
  named: all
  operands: mentions...

ace-hitl trust|init|hook|token|project|import|recover:
  like: ace-hitl update
  stake: can change what is allowed
