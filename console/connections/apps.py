from django.apps import AppConfig
from django.conf import settings

from console.connectors import own_files


class ConnectionsConfig(AppConfig):
    name = "console.connections"

    def ready(self) -> None:
        own_files.configure(_own_files)


def _own_files() -> own_files.OwnFiles:
    return own_files.OwnFiles(settings.HOME, str(settings.DATABASES["default"]["NAME"]) if settings.EMBEDDED else "")
