"""File formats: one file or folder for each, which `registry` finds. `base` says what one declares."""
