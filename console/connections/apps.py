from django.apps import AppConfig
from django.conf import settings

from console.connectors import egress_policy


class ConnectionsConfig(AppConfig):
    name = "console.connections"

    def ready(self) -> None:
        egress_policy.configure(
            lambda: (settings.HOME, str(settings.DATABASES["default"]["NAME"]) if settings.EMBEDDED else "")
        )
