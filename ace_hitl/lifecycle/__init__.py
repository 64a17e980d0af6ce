"""The verbs over a Store. They know no provider, no face and no path.

Each takes a `Call` (the actor and an operation id) and plain values, and returns plain values.
"""
