"""Integrations, and the version that is active on each runtime."""

from collections.abc import Iterator

from console.audit_reading import names
from console.integrations.models import Deployment, Integration
from runs.seals.live.replay import ExpectedState, Replay, TrailEvent, Values
from runs.seals.result import Fault


class DeploymentReplay(Replay):
    """The base for kinds whose audit target is an integration on a runtime."""

    def title(self, target: str) -> str:
        return f"the {self.noun} “{self.directory.target(names.INTEGRATION, target)}”"

    def fault(self, target: str, detail: str) -> Fault:
        return Fault(None, detail, integration=target.partition(" ")[0])

    def follow_deletion(self, event: TrailEvent) -> None:
        if event.action == "integration.delete":
            self.forget_where(code=event.target)
        elif event.action == "runtime.delete":
            self.forget_where(runtime=event.target)


class IntegrationReplay(DeploymentReplay):
    noun = "integration"
    actions = ["integration.add", "integration.delete", "integration.activate", "integration.deactivate"]
    fields = ["active version"]

    def follow(self, event: TrailEvent) -> None:
        if event.action == "integration.add":
            self.expected[event.target] = ExpectedState()
        elif "version" in event.changes and event.action != "integration.delete":
            self.expected.setdefault(event.target, ExpectedState())
            self.apply_changes(event._replace(changes={"active version": event.changes["version"]}))
            if " on " in event.target and not self.expected[event.target].values.get("active version"):
                del self.expected[event.target]
        self.follow_deletion(event)

    def live(self) -> Iterator[tuple[str, Values]]:
        found: dict[str, Values] = {code: {} for code in Integration.objects.values_list("code", flat=True)}
        active = Deployment.objects.exclude(version=None).select_related("integration", "runtime", "version")
        for deployment in active.defer("integration__draft", "version__definition").order_by("id"):
            if version := deployment.version:
                is_own = version.integration_id == deployment.integration_id
                found[str(deployment)] = {"active version": version.number if is_own else "another integration's"}
        # Off the default runtime, the trail knows of an integration only while it is active there.
        for target in {*found, *self.expected}:
            if " on " in target:
                found.setdefault(target, {})
                self.expected.setdefault(target, ExpectedState())
        return iter(found.items())
