"""Slack on loopback, for the real Bolt and SDK. `workspace` is the way in.

The workspace itself is an independent emulator, the npm package `emulate`. The rest is what it
lacks, written from Slack's documentation and the SDK's source:

emulator  starts it, and calls it as a member
gateway   the address that the product gets: HTTP, injected failures, response URLs
web_api   tokens, scopes, membership and paging, as Slack has them
limits    what Slack refuses in a message or a dialog
sockets   Socket Mode
reading   a message, as a person sees it
people    what a person can do
dialogs   a dialog that is open before a person
"""
