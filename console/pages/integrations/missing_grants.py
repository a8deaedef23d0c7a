"""The grants that are missing for a version or the draft, which Activate and Deploy tell before they are pressed."""

from typing import NamedTuple

from console.accounts.models import User
from console.connections import grants
from console.flows.checks.survey import Survey
from console.integrations import access
from console.integrations.models import Deployment, Integration, Version
from console.runtimes import Runtime
from schedules.models import Schedule


class MissingGrants(NamedTuple):
    own: str  # why the person would be refused
    of_schedule: str  # why the schedule's runs would be skipped, which stops nobody from activating


def missing_grants(user: User, integration: Integration, version: Version | None, runtime: Runtime) -> MissingGrants:
    """With no version, for the draft."""
    connections = (version or integration).connections
    chains_to = version.chains_to if version else Survey(integration.draft).integrations
    own = grants.why_denied(user, access.reached(connections, chains_to, runtime))
    deployments = Deployment.objects.filter(integration=integration, runtime=runtime)
    schedule = Schedule.objects.filter(deployment__in=deployments).select_related("run_as").first()
    lack = grants.why_denied(schedule.run_as, connections) if schedule and schedule.run_as else ""
    return MissingGrants(own, lack and f"Scheduled runs would be skipped, since their run-as user {lack}")
