"""The visual designer. It edits a draft as it is stored, so a step may be half finished."""
