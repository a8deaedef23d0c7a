from django.apps import AppConfig


class AlertsConfig(AppConfig):
    name = "runs.alerts"

    def ready(self) -> None:
        from runs.alerts import run_events  # noqa: F401
