from django.apps import AppConfig


class DashboardConfig(AppConfig):
    name = "runs.dashboard"

    def ready(self) -> None:
        from runs.dashboard import counting, incidents  # noqa: F401
