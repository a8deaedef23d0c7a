"""Running a compiled flow: the interpreter, its state, and what becomes of bad and sampled records."""
