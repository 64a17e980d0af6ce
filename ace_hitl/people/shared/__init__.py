"""What the terminal inbox, the page and Slack share, so that none of them imports another.

View models: `forms`, `start_form`, `conversations`, `diff_rows`. The live listing is the `watcher`,
which runs in a `child_process`, or on a team server in a `watcher_thread`.
"""
