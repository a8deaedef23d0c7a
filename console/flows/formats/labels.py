"""What people read for the choices that files and replies share."""

FORMATS = {"csv": "CSV", "json": "JSON", "jsonl": "JSON Lines", "xlsx": "Excel", "xml": "XML"}
SKIP_OR_KEEP = {"": "Fail if in doubt", "skip": "Skip", "keep": "Keep as records"}
QUOTES = {"": "Fail if in doubt", "enclose": "They enclose values", "text": "They are text"}
