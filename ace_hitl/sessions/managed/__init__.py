"""Agents that we start. Each has a runner: a process of its own that speaks ACP with it.

Nobody talks to a runner. Orders are written into the session's record and inbox, which it watches,
so any face can give them. It holds a lock for as long as it lives, so its death needs no heartbeat.
"""
