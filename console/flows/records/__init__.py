"""Records and their values: batches, storage, spilling to disk, ordering and keys."""
