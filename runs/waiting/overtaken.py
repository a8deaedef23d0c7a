"""What a run may do to the parameters if a later due time succeeded while it waited.

It must set no watermark back, or the next run would take a period twice. Text has no order to go by, so what decides is
where the value comes from.
"""

from collections.abc import Mapping
from typing import Any

from console.flows.program import Program
from console.flows.steps.assign import Assign

OF_ITS_DUE_TIME = {("run", "event_time"), ("run", "business_date"), ("run", "previous_event_time")}


def still_assigned(program: Program, found: Mapping[str, Any], assigned: Mapping[str, Any]) -> dict[str, Any]:
    """The values that carry on from those that the run `found`. For the other parameters, the later run's stand."""
    return {name: value for name, value in assigned.items() if _carries_on(program, name, found[name], value)}


def _carries_on(program: Program, name: str, found: Any, value: Any) -> bool:
    assigns = [step for step in program.steps if isinstance(step, Assign) and step.parameter == name]
    uses = {path[:2] for step in assigns for path in step.value.uses}
    if uses & OF_ITS_DUE_TIME:
        return False
    if ("params", name) in uses:  # as a counter does, up or down
        return True
    if name not in program.watermarks and name in program.from_records:
        return False  # such as the earlier day's closing balance
    return isinstance(value, str | bool) or value >= found
