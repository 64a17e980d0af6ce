"""What only the Slack bridge does. None of this is public.

A bridge acts for people elsewhere, in several repositories, on many threads.
"""
