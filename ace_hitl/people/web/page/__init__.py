"""The web inbox: its files, in `static`, and the `routes` that only it calls.

`details` says what the page shows of an event, with `prose`. All that changes anything goes through
/api/v1.
"""
