"""The steps as the canvas shows them."""

from collections.abc import Mapping
from typing import NamedTuple

from console.flows.fields import Kind
from console.flows.step import Category
from console.integrations.designer import arranging
from console.integrations.designer.draft import Draft
from console.integrations.designer.problems import StepProblem
from console.integrations.designer.references import users_of
from console.integrations.designer.sentences import Names, account
from console.integrations.designer.step_paths import StepPath


class Card(NamedTuple):
    path: str
    id: str
    title: str
    icon: str
    group: str
    account: str
    faults: list[StepProblem]
    is_idle: bool  # it reshapes records, yet the steps after it pass it by
    moves: list[arranging.Move]
    branches: list["Branch"]


class Branch(NamedTuple):
    path: str
    title: str
    cards: list[Card]

    @property
    def end(self) -> str:
        return f"{self.path}.{len(self.cards)}"


def canvas(draft: Draft, faults: Mapping[str, list[StepProblem]]) -> Branch:
    branches = {"steps": Branch("steps", "", [])}
    names = Names.used_in(draft.places)
    for position, place in enumerate(draft.places):
        fields, model = place.fields(Kind.STEPS), place.model
        inner = [Branch(f"{place.path}.{field.name}", field.title if fields[1:] else "", []) for field in fields]
        branches |= {branch.path: branch for branch in inner}
        card = Card(
            path=place.path,
            id=place.id,
            title=model.title,
            icon=place.icon,
            group=place.group,
            account=account(place, names),
            faults=faults.get(place.path, []),
            is_idle=model.group is Category.SHAPE and _is_passed_by(place, draft.places[position + 1 :]),
            moves=list(arranging.moves(place)),
            branches=inner,
        )
        branches[place.branch].cards.append(card)
    return branches["steps"]


def _is_passed_by(place: StepPath, later: list[StepPath]) -> bool:
    if any(each.source == place.id for each in later) or not any(each.source for each in later):
        return False
    return not users_of(Kind.SOURCE, place.id, later)
