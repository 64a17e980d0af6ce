"""`policy import`: other tools' permissions, as rules."""
