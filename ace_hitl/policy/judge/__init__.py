"""From an action, the rules and the files that are there to a verdict. Nothing is logged."""
