"""What is solved for, from a source of rows."""
