"""An integration's draft, as one person has it open for one request."""

from copy import deepcopy
from functools import cached_property

from django.db import transaction
from django.db.models import Q

from console.accounts.models import User
from console.common.errors import Invalid, NotFound, StaleEdit, existing
from console.connections import grants
from console.connections.models import Connection
from console.flows.checks.survey import MAX_NESTING, MAX_STEPS, Survey
from console.flows.fields import Kind
from console.flows.parameters import Parameter
from console.flows.records.schemas import Schemas
from console.integrations import drafts, parameters, runtime_overrides
from console.integrations.designer import undoing
from console.integrations.designer.inferred_fields import InferredFields
from console.integrations.designer.step_tree import Data, StepNode, walk
from console.integrations.models import Deployment
from console.tables.models import Table


class Draft:
    """Change `document`, then call `changed` before reading anything else, and `save` at the end."""

    def __init__(self, deployment: Deployment, user: User, edition: int | None = None) -> None:
        self.deployment, self.integration, self.user = deployment, deployment.integration, user
        # Checked before anything is changed as well as on saving, since a path may now lead to another step.
        if edition not in (None, self.integration.edition):
            editor, changed = self.integration.updated_by, "changed this integration"
            who = f"You have {changed} elsewhere" if editor == user.username else f"{editor} has {changed}"
            raise StaleEdit(f"{who} since you opened it, so this change was not saved. Reload to see how.")
        self.document: Data = deepcopy(self.integration.draft)
        self.inferred = InferredFields(self.integration)

    @cached_property
    def nodes(self) -> list[StepNode]:
        return list(walk(self.document["steps"]))

    @cached_property
    def by_id(self) -> dict[str, StepNode]:
        return {node.id: node for node in reversed(self.nodes)}

    @cached_property
    def survey(self) -> Survey:
        return Survey(self.document)

    @cached_property
    def schemas(self) -> Schemas:
        return self.inferred.schemas(self.nodes, self.survey, {})

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        return {parameter.name: parameter for parameter in parameters.declared_in(self.document)}

    @cached_property
    def names(self) -> dict[str, str]:
        """What each step is called, by id."""
        return {id: node.name for id, node in self.by_id.items()}

    @property
    def taken_ids(self) -> set[str]:
        """Those of the steps, and the earlier ids under which steps keep their memory."""
        return {*self.by_id, *(node.step.get("remembered_as", node.id) for node in self.nodes)}

    @property
    def parameter_names(self) -> set[str]:
        return {name for parameter in self.parameters.values() for name in parameter.names}

    @cached_property
    def activated(self) -> list[Data]:
        """The newest version and those that are active. Stored values and memory go by the names in them."""
        versions = self.integration.versions
        in_use = Q(pk__in=self.integration.deployments.values("version"))
        newest = Q(pk__in=versions.order_by("-number").values("pk")[:1])
        return list(versions.filter(in_use | newest).values_list("definition", flat=True))

    @cached_property
    def usable(self) -> dict[str, Connection]:
        usable = {connection.code: connection for connection in grants.usable(self.user)}
        return runtime_overrides.placed(usable, self.deployment.runtime)

    @cached_property
    def tables(self) -> dict[str, Table]:
        """Those that the user may use."""
        return {table.code: table for table in grants.usable_tables(self.user)}

    def sets_aside(self, node: StepNode) -> bool:
        choice = node.step.get("on_error") or self.document.get("on_error")
        return choice == "set_aside" and "on_error" in node.model.model_fields

    def changed(self) -> None:
        for name in ("nodes", "by_id", "names", "survey", "schemas", "parameters"):
            vars(self).pop(name, None)

    def at(self, path: str) -> StepNode:
        found = next((node for node in self.nodes if node.path == path), None)
        return existing(found, "That step is no longer there. Reload the page.")

    def node_of(self, step: Data) -> StepNode:
        return next(node for node in self.nodes if node.step is step)

    def slot(self, path: str) -> tuple[list[Data], int]:
        """The list and the position in it at which a step would have this path."""
        branch, _, index = path.rpartition(".")
        owner, _, name = branch.rpartition(".")
        names = [field.name for field in self.at(owner).fields(Kind.STEPS)] if owner else ["steps"]
        if name not in names or not index.isdecimal():
            raise NotFound("A step can't go there. Reload the page.")
        steps = (self.at(owner).step if owner else self.document).setdefault(name, [])
        return steps, min(int(index[:9]), len(steps))

    @transaction.atomic
    def save(self) -> None:
        self.changed()
        if len(self.nodes) > MAX_STEPS or any(node.depth > MAX_NESTING for node in self.nodes):
            raise Invalid(f"An integration can have at most {MAX_STEPS} steps, nested at most {MAX_NESTING} deep.")
        document, seen = deepcopy(self.document), [drafts.snapshot(self.integration).version]
        self.integration = undoing.save(self.integration, document, by=self.user, seen=seen)
        self.deployment.integration = self.integration
        self.inferred.save(self.by_id)
