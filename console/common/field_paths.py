"""A field's dotted path as people read it: `rules.0.expression` is “Rule 1, Expression”."""

# What one item of a list is called.
ITEMS = {
    "rules": "Rule",
    "steps": "Step",
    "then": "Then, Step",
    "else": "Otherwise, Step",
    "parameters": "Parameter",
    "closed": "Closed day",
    "open": "Open day",
}
# The keys of these are names that a person chose, so they stay as they were typed.
NAMED = {
    "parameters": "Parameter",
    "fields": "Field",
    "totals": "Total",
    "bind": "Value",
    "headers": "Header",
    "query": "Query parameter",
}
TERMS = {"sql": "SQL", "url": "URL", "base_url": "Base URL", "auth": "Sign-in", "username": "User name"}
TERMS_IN_A_STEP = TERMS | {"from": "Records", "in": "Look in"}  # as the designer labels them


def path_in_words(path: str) -> str:
    words: list[str] = []
    parent, terms = "", TERMS_IN_A_STEP if path.startswith("steps.") else TERMS
    for part in path.split("."):
        if part.isdecimal() and len(part) < 10 and parent:
            words[-1] = f"{ITEMS.get(parent) or words[-1] + ', item'} {int(part) + 1}"
            parent = ""
        elif parent in NAMED:
            words[-1] = f"{NAMED[parent]} “{part}”"
            parent = ""
        else:
            words.append(terms.get(part) or (part[:1].upper() + part[1:]).replace("_", " "))
            parent = part
    return ", ".join(words)
