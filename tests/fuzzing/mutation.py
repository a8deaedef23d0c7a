"""Small changes to a sound text or document, most of which leave it nearly sound."""

import re
from copy import deepcopy

NUMBERS = [
    *["0", "1", "-1", "2", "7", "00", "0.5", "24", "31", "32", "59", "60", "100", "366", "1900", "2199", "9999"],
    *["32767", "2958465", "999999", "2147483648", "9" * 19, "9" * 400, "1e308", "1e-400", "1e999999999", "²", "١٢"],
]
SIGNS = [*" \t\n\x00,;:.-+*/%#?=&|~^@\\_()[]{}\"'", "", "{{", "}}", "ß", "İ", "ſ", "😀", "\u00a0", "\u2028", "\ufeff"]
VALUES = [None, True, "", " ", 0, -1, 10**30, 1.5, [], {}, [[]], [None], [{}], {"": ""}, {"kind": []}, {"type": {}}]

_TOKEN = re.compile(r"[0-9]+|[^\W\d]+|.", re.DOTALL)


def tokens_of(text):
    return _TOKEN.findall(text)


def mutated(random, text, words=SIGNS):
    """The text with up to three tokens changed. `words` are those that its grammar knows."""
    tokens = tokens_of(text) or [""]
    for _ in range(random.choice([1, 1, 2, 3])):
        at = random.randrange(len(tokens))
        if tokens[at].isdigit() and random.random() < 0.8:
            tokens[at] = random.choice(NUMBERS)
            continue
        tokens[at] = random.choice(
            [
                random.choice(words),
                random.choice(words) + tokens[at],
                random.choice(SIGNS) + tokens[at],
                random.choice(NUMBERS),
                tokens[at].swapcase(),
                "".join(tokens[at : at + random.randint(1, 4)])[:40] * random.choice([0, 0, 2, 2, 30, 700]),
            ]
        )
    return "".join(tokens)


def mutated_document(random, document):
    """A copy in which one value is changed, dropped, or swapped for another of the document's."""
    document = deepcopy(document)
    places = list(_places(document))
    (owner, key), (other, other_key) = random.choices(places, k=2)
    chance = random.random()
    if chance < 0.6 and type(owner[key]) in (str, int):
        owner[key] = mutated(random, str(owner[key]))
    elif chance < 0.75:
        owner[key] = deepcopy(random.choice(VALUES))
    elif chance < 0.9:
        owner[key] = deepcopy(other[other_key])
    else:
        del owner[key]
    return document


def _places(value):
    for key, item in value.items() if type(value) is dict else enumerate(value) if type(value) is list else ():
        yield value, key
        yield from _places(item)
