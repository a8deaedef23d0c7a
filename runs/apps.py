from django.apps import AppConfig


class RunsConfig(AppConfig):
    name = "runs"

    def ready(self) -> None:
        from runs import logs  # noqa: F401
        from runs.control import receivers  # noqa: F401
        from runs.people import handover  # noqa: F401
