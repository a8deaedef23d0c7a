from typing import Any

from django.apps import AppConfig
from django.db.models.signals import post_migrate


class IntegrationsConfig(AppConfig):
    name = "console.integrations"

    def ready(self) -> None:
        post_migrate.connect(add_default_runtime, sender=self)


def add_default_runtime(using: str, **kwargs: Any) -> None:
    from console.runtimes import DEFAULT_RUNTIME, Runtime

    Runtime.objects.using(using).get_or_create(code=DEFAULT_RUNTIME, defaults={"name": "Default"})
