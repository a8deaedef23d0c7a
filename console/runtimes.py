"""The Runtime model. Connections and integrations both point to it, so it stands below their apps."""

from typing import Any
from zoneinfo import ZoneInfo

from django.db import models
from django.db.models.functions import Lower

DEFAULT_RUNTIME = "default"


def on_runtime(subject: str, runtime: str | None, label: str = "") -> str:
    """As in “Payroll on Test”, by the runtime's label or else its code. The default runtime goes without saying."""
    return subject if runtime in (None, DEFAULT_RUNTIME) else f"{subject} on {label or runtime}"


def runtime_query(runtime: str | None) -> dict[str, str]:
    """What an address needs in order to be about the runtime with this code."""
    return {"runtime": runtime} if runtime and runtime != DEFAULT_RUNTIME else {}


class Runtime(models.Model):
    """A named group of workers, which is a Celery queue."""

    code = models.CharField(max_length=64, unique=True)
    name = models.CharField(max_length=200)
    time_zone = models.CharField(max_length=64, blank=True)  # empty until its first worker starts
    own_settings_only = models.BooleanField(default=False)  # it never falls back on a connection's main settings
    needs_approval = models.BooleanField(default=False, db_default=False)

    class Meta:
        app_label = "integrations"  # whose migrations make its table
        constraints = [models.UniqueConstraint(Lower("code"), name="runtime_code_is_unique_in_any_case")]

    def __str__(self) -> str:
        return self.code

    @property
    def is_default(self) -> bool:
        return self.code == DEFAULT_RUNTIME

    @property
    def query(self) -> dict[str, str]:
        return runtime_query(self.code)

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.time_zone or "UTC")

    def document(self) -> dict[str, Any]:
        return {
            "code": self.code,
            "name": self.name,
            "time_zone": self.time_zone or None,
            "own_settings_only": self.own_settings_only,
            "needs_approval": self.needs_approval,
        }

    def audited(self) -> dict[str, Any]:
        """In the audit trail, a runtime needs no approval unless an entry says that it does."""
        return self.document() | {"needs_approval": self.needs_approval or None}
