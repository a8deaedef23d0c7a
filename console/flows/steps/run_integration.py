from typing import Literal

from console.common.validation import Code
from console.flows.context import Context
from console.flows.errors import StepError
from console.flows.fields import Kind, setting
from console.flows.parameters import ParameterName
from console.flows.step import Category, Step
from console.flows.templates import Template

MAX_CHAINED = 1000


class RunIntegration(Step):
    title = "Run another integration"
    summary = "Queues a run of another integration, as the same user, if this run succeeds."
    icon = "workflow"
    group = Category.CONTROL

    type: Literal["run_integration"]
    integration: Code = setting(Kind.INTEGRATION, "Integration", "It must not lead back to this one.")
    parameters: dict[ParameterName, Template] = setting(
        Kind.MAPPING, "Parameters", "Values for its parameters, for that run only.", default={}
    )

    @property
    def writes(self) -> bool:
        return True

    def run(self, context: Context) -> None:
        if len(context.outcome.chained) >= MAX_CHAINED:
            raise StepError(f"One run can queue at most {MAX_CHAINED:,} others.")
        values = {name: value.unambiguous(context) for name, value in self.parameters.items()}
        context.outcome.chained.append((self.integration, values))
