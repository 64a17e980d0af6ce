"""`ace-hitl serve`: the web inbox and the HTTP API. `launch.run` starts it.

A request passes the `guard` (with `addresses` and `callers`), and gets its `Hitl` from
`dependencies`. `routes` is the API, described by `shapes`; `page` is the browser's; `links` are
signed. `replies` spells results and errors, `polling` holds waits, and `changes` feeds the stream.
"""
