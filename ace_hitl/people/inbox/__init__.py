"""The terminal inbox. `launch.run` starts it.

Behind the screen: `link` starts two processes, the `watcher` and the `clerk`.
Plain state, with no Textual in it: `board`, `guard`, `forms`, `drafts`.
Text into lines: `ink`, `prose`, `rows`, `sheet`, `chrome`.
Widgets: `panes`, `fields`, `composer`. `desk` acts on events, and `app` routes the keys.
"""
