"""From the text of a command line to the commands that a shell would run."""
