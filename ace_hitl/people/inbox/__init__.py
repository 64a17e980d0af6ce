"""The terminal inbox. `launch.run` starts it.

Behind the screen are two processes: the watcher of `people.shared` lists, and the `worker` acts.
Plain data, with no Textual in it: `event_list`, `session_list` and `report_list`, each a `cursor`;
`guard`, `drafts`. `state` keeps it up to date.
Text into lines: `styles`, `prose`, `rows`, `help_text`, and a `detail` for each kind of row.
Widgets: `panes`, `header`, `fields`, `composer`, `view`.
Keys: `app` routes them to `actions`, `session_actions` or `form_keys`, which pick a `confirmation`
or fill in a form. On the send key, and no other, the `submitter` sends.
"""
