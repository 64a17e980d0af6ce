"""What programs do, by a table of them and their options."""
