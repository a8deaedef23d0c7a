"""Where files are kept. Steps see one interface, `base.Storage`, whether the files are on a disk or behind SFTP."""
