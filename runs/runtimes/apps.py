from django.apps import AppConfig


class RuntimesConfig(AppConfig):
    name = "runs.runtimes"

    def ready(self) -> None:
        from runs.runtimes import health

        health.start_afresh()
