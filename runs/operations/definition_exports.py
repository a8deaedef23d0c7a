"""Exporting a draft, a version or a schedule as a YAML file."""

from typing import Any, NamedTuple

from console.accounts.models import User
from console.audit import trail
from console.common import yamlfiles
from console.integrations import deployments
from console.integrations.models import Deployment, Version
from console.runtimes import Runtime
from runs.operations.integrations import files
from schedules import documents, revisions


class YamlFile(NamedTuple):
    name: str
    text: str


def of_draft(deployment: Deployment, *, by: User) -> YamlFile:
    integration = deployment.integration
    document = files.exported(deployment, integration.draft)
    return _exported(integration.code, document, integration, by, what="integration")


def of_version(version: Version, runtime: Runtime, *, by: User) -> YamlFile:
    """The labels and the schedule go only with the version that is active on that runtime."""
    active = deployments.with_related().filter(version=version, runtime=runtime).first()
    document = files.exported(active, version.definition) if active else version.definition
    code = version.definition["code"]
    return _exported(f"{code}-version-{version.number}", document, code, by, what="integration", version=version.number)


def of_schedule(deployment: Deployment, *, by: User) -> YamlFile:
    schedule = revisions.required(revisions.schedule_of(deployment))
    name = f"{deployment.integration.code}-schedule"
    return _exported(name, documents.exported(schedule), schedule, by, what="schedule")


def _exported(name: str, document: dict[str, Any], target: object, by: User, **facts: Any) -> YamlFile:
    file = YamlFile(f"{name}.yaml", yamlfiles.dump(document))
    trail.record(by, "export.download", target, after=facts)
    return file
