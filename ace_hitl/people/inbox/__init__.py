"""The terminal inbox. `launch.run` starts it.

Behind the screen are two processes: the watcher of `people.live`, and the `clerk`.
Plain state, with no Textual in it: `board`, `roster` and `feed`, each a `cursor`; `guard`, `forms`,
`drafts`, `talks`. The `desk` keeps it up to date.
Text into lines: `ink`, `prose`, `rows`, `chrome`, `sheet` and the other sheets.
Widgets: `panes`, `header`, `fields`, `composer`, `view`.
Keys: `app` routes them to `actions`, `steering` or the `typist`, which pick a `confirmation` or
fill in a form. On the send key, and no other, the `courier` sends.
"""
