"""The steps as the canvas shows them."""

from collections.abc import Mapping
from typing import NamedTuple

from console.flows.fields import Kind
from console.flows.step import Category
from console.integrations.designer import arranging
from console.integrations.designer.draft import Draft
from console.integrations.designer.naming import users_of
from console.integrations.designer.problems import StepProblem
from console.integrations.designer.sentences import DisplayNames, describe
from console.integrations.designer.step_tree import StepNode


class Card(NamedTuple):
    node: StepNode
    sentence: str
    faults: list[StepProblem]
    is_unused: bool  # it reshapes records, but later steps read from elsewhere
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
    names = DisplayNames.used_in(draft.nodes)
    for position, node in enumerate(draft.nodes):
        fields = node.fields(Kind.STEPS)
        inner = [Branch(f"{node.path}.{field.name}", field.title if fields[1:] else "", []) for field in fields]
        branches |= {branch.path: branch for branch in inner}
        card = Card(
            node=node,
            sentence=describe(node, names),
            faults=faults.get(node.path, []),
            is_unused=node.model.group is Category.SHAPE and _is_unused(node, draft.nodes[position + 1 :]),
            moves=list(arranging.moves(node)),
            branches=inner,
        )
        branches[node.branch].cards.append(card)
    return branches["steps"]


def _is_unused(node: StepNode, later: list[StepNode]) -> bool:
    if any(each.source == node.id for each in later) or not any(each.source for each in later):
        return False
    around = [node.parent] if node.parent and node.parent.model.repeats else []  # its condition comes after the turn
    return not users_of(Kind.SOURCE, node.id, [*later, *around])
