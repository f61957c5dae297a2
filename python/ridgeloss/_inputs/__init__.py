"""From what users pass to what the core reads, with an error for whatever does not fit."""
