"""The rules that decide whether a due time runs. They write nothing, so Future Runs can ask them too."""
