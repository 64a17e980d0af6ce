"""Who is calling, from where, and the stores that they can reach."""
