"""An integration as a file: the same shape in YAML and in JSON."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import Field

from console.common.validation import Code, Name, Remark, known_format
from console.flows.fields import FieldGroup
from console.flows.parameters import Parameter
from console.flows.registry import ANY_STEP

if TYPE_CHECKING:
    from console.flows.step import AnyStep
else:
    AnyStep = ANY_STEP

FORMAT = 1


class Flow(FieldGroup):
    """Has the right shape. Whether its expressions and references hold is for `compile_flow` to say."""

    format: Annotated[int, known_format(FORMAT)] = FORMAT
    code: Code | None = None
    name: Name
    description: Remark = ""
    on_error: Literal["fail", "set_aside"] = Field("fail", description="For the steps that have none of their own.")
    parameters: list[Parameter] = Field([], max_length=100)
    steps: list[AnyStep] = []

    def document(self) -> dict[str, Any]:
        """What is stored and exported: only text, whole numbers and booleans, and no step's field at its default."""
        document = {"format": self.format} | self.model_dump(mode="json", exclude_defaults=True)
        document.pop("parameters", None)
        steps = document.pop("steps", [])
        return document | {"parameters": [each.document() for each in self.parameters], "steps": steps}
