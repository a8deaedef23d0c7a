"""A file holds what runs: the active version, or with `activate: false` the draft of an integration that has none."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, partial
from graphlib import CycleError, TopologicalSorter

from console.accounts.models import User
from console.common import yamlfiles
from console.common.errors import Invalid
from console.common.wording import first_few
from console.integrations import activation, deployments, drafts, importing
from console.integrations.activation import Activation
from console.integrations.labels import labelling
from console.integrations.labels.models import key_of
from console.integrations.models import Deployment, Integration, Version
from console.integrations.programs import digest_of
from runs.operations.configuration.kinds.base import (
    ApplyStage,
    ApplyStep,
    Data,
    FileDifference,
    FileKind,
    code_of,
    lines,
)
from runs.operations.integrations import files
from runs.operations.integrations.files import IntegrationFile
from runs.operations.schedules import editing
from schedules import revisions
from schedules.models import Schedule
from schedules.recurrence.definition import Definition
from schedules.timetables import definition_of


class Integrations(FileKind):
    folder = "integrations"

    def exported(self) -> Iterator[tuple[str, str]]:
        ahead = []
        for code, integration in self._stored.items():
            version = self._active.get(code)
            flow = version.definition if version else {"activate": False} | integration.draft
            if version and not drafts.is_same(flow, integration.draft):
                ahead.append(code)
            yield code, yamlfiles.dump(files.written(flow, labelling.names_of(integration), self._schedules.get(code)))
        if ahead:
            self.notes.append(
                f"The active version is written, and not the draft that differs, for {first_few(ahead, 10)}."
            )

    def difference(self, document: Data) -> FileDifference | None:
        code, file = code_of(document), files.read(document)
        integration, schedule = self._stored.get(code), self._schedules.get(code)
        found = []
        if integration and self._has_new_flow(code, file):
            before = self._compared_with(code, file) or integration.draft
            found += lines(before, file.draft) or ["the order of its fields"] * (not _is_same(before, file.draft))
            if self._would_lose_draft(integration, file):
                by = integration.updated_by
                self.require_accepted(f"This would replace a draft, last saved by {by}, that is in no version.")
        if self._has_new_flow(code, file):
            found.append("activate it" if file.activate else "save it as the draft")
        if file.labels and self._has_new_labels(code, file):
            found += lines({"labels": labelling.names_of(integration) if integration else []}, file.labels.model_dump())
        if file.schedule and not schedule:
            found.append("add its schedule, which is not started")
        elif file.schedule and schedule and files.is_new(file.schedule, schedule):
            old, new = (each.model_dump(mode="json") for each in (definition_of(schedule.revision), file.schedule))
            found += lines({"schedule": old}, {"schedule": new}) or ["edit its schedule"]
        return FileDifference("change" if integration else "add", found) if found else None

    def steps(self, documents: dict[str, Data], by: User) -> Iterator[ApplyStep]:
        read = {code_of(document): (path, files.read(document)) for path, document in documents.items()}
        for code in _awaited_first({code: file for code, (_, file) in read.items()}):
            path, file = read[code]
            if self._has_new_flow(code, file):
                version = self._version_like(code, file)
                if not version or self._has_no_work(self._stored[code]):
                    yield ApplyStep(ApplyStage.DRAFTS, path, partial(self._save_draft, code, file, by))
                if file.activate:
                    self.activated.add(code)
                    yield ApplyStep(ApplyStage.VERSIONS, path, partial(self._activate, code, version, by))
            if self._has_new_labels(code, file):
                yield ApplyStep(ApplyStage.DRAFTS, path, partial(self._label, code, file, by))
            if file.schedule and files.is_new(file.schedule, self._schedules.get(code)):
                yield ApplyStep(ApplyStage.SCHEDULES, path, partial(self._schedule, code, file.schedule, by))

    def _save_draft(self, code: str, file: IntegrationFile, by: User) -> None:
        if integration := self._stored.get(code):
            self._stored[code] = drafts.save(
                integration, file.draft, by=by, seen=[drafts.snapshot(integration).version]
            )
        else:
            self._stored[code] = drafts.add_draft(file.draft, by=by)

    def _activate(self, code: str, version: Version | None, by: User) -> None:
        request = Activation(version=version.number if version else None)
        self._deployments[code] = activation.activate(self._deployment(code), request, by=by)

    def _label(self, code: str, file: IntegrationFile, by: User) -> None:
        assert file.labels
        labelling.put(self._stored.get(code) or deployments.integration(code), file.labels, by=by)

    def _schedule(self, code: str, definition: Definition, by: User) -> None:
        with files.within_schedule():
            editing.save(self._deployment(code), definition, by=by, accepted=self.accepted)

    def _deployment(self, code: str) -> Deployment:
        return self._deployments.get(code) or deployments.find(code, self.runtime.code)

    def _compared_with(self, code: str, file: IntegrationFile) -> Data | None:
        if file.activate:
            return self._active[code].definition if code in self._active else None
        return self._stored[code].draft if code in self._stored else None

    def _has_new_flow(self, code: str, file: IntegrationFile) -> bool:
        return not ((stored := self._compared_with(code, file)) and _is_same(stored, file.draft))

    def _has_new_labels(self, code: str, file: IntegrationFile) -> bool:
        stored = labelling.names_of(self._stored[code]) if code in self._stored else []
        return file.labels is not None and set(map(key_of, file.labels.labels)) != set(map(key_of, stored))

    def _version_like(self, code: str, file: IntegrationFile) -> Version | None:
        """One to activate as it is, such as the one that was tried on another runtime."""
        if not (file.activate and code in self._stored):
            return None
        alike = self._stored[code].versions.filter(digest=digest_of(file.draft)).order_by("-number")
        return next((each for each in alike if drafts.is_same(each.definition, file.draft)), None)

    def _has_no_work(self, integration: Integration) -> bool:
        """Whether the draft is just what is active here, and so should follow it."""
        active = self._active.get(integration.code)
        return bool(active and drafts.is_same(active.definition, integration.draft))

    def _would_lose_draft(self, integration: Integration, file: IntegrationFile) -> bool:
        """Export leaves out a draft that is ahead of the active version, so the files can't have it either."""
        if integration.code not in self._active or self._has_no_work(integration):
            return False
        is_kept = _is_same(integration.draft, file.draft) or self._version_like(integration.code, file)
        return not (is_kept or drafts.saved_as(integration))

    @cached_property
    def _stored(self) -> dict[str, Integration]:
        return {each.code: each for each in Integration.objects.prefetch_related("labels").order_by("code")}

    @cached_property
    def _active(self) -> dict[str, Version]:
        rows = Deployment.objects.filter(runtime=self.runtime).select_related("integration", "version")
        return {each.integration.code: each.version for each in rows.defer("integration__draft") if each.version}

    @cached_property
    def _deployments(self) -> dict[str, Deployment]:
        """Read once the drafts have been saved. Each operation reads its own again, under the lock."""
        return {each.integration.code: each for each in deployments.brief().filter(runtime=self.runtime)}

    @cached_property
    def _schedules(self) -> dict[str, Schedule]:
        rows = deployments.joined(revisions.with_related().filter(deployment__runtime=self.runtime))
        return {each.deployment.integration.code: each for each in rows}


def _is_same(stored: Data, draft: Data) -> bool:
    """The designer keeps spellings that reading a file tidies, so what is stored also counts as it would read back."""
    if drafts.is_same(stored, draft):
        return True
    with suppress(Invalid):
        return drafts.is_same(importing.draft_in(stored), draft)
    return False


def _awaited_first(read: dict[str, IntegrationFile]) -> list[str]:
    """A schedule is quickest to check while nothing waits for it. Saving is what refuses a cycle."""
    awaited = {
        code: [each.integration for each in file.schedule.awaited_integrations] if file.schedule else []
        for code, file in read.items()
    }
    with suppress(CycleError):
        return [code for code in TopologicalSorter(awaited).static_order() if code in read]
    return list(read)
