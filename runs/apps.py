from django.apps import AppConfig


class RunsConfig(AppConfig):
    name = "runs"

    def ready(self) -> None:
        from runs.lifecycle import logs  # noqa: F401
        from runs.operations import (
            handover,  # noqa: F401
            receivers,  # noqa: F401
        )
