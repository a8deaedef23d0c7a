"""Tickwell with its code and templates loaded, as the fork server holds it. Only that server imports this."""

import gc
import hashlib
import multiprocessing
import os
import sys
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

import django
from django.conf import global_settings, settings
from django.contrib.auth.hashers import PBKDF2PasswordHasher
from django.core.exceptions import ImproperlyConfigured
from django.core.management import get_commands, load_command_class
from django.db import connections
from django.db.migrations.loader import MigrationLoader
from django.template.loader import get_template
from django.urls import get_resolver
from django.utils.functional import empty

from console.__main__ import main
from console.connectors import registry
from runs.processes import supervisor

SETTINGS = os.environ["DJANGO_SETTINGS_MODULE"] = "console.settings"


def load():
    django.setup()
    get_resolver().check()
    MigrationLoader(None)
    for name in ("engine", "web", "serve", "scheduler", "worker"):
        load_command_class(get_commands()[name], name)
    for name in registry.all_types():
        registry.load_drivers(name)
    [folder] = settings.TEMPLATES[0]["DIRS"]
    for path in Path(folder).rglob("*.html"):
        get_template(str(path.relative_to(folder)))


def forget_settings():
    """So that each copy reads its own environment."""
    # django-axes adds its defaults to the settings just once, as it is imported.
    vars(global_settings).update({name: getattr(settings, name) for name in dir(settings) if name.startswith("AXES_")})
    del sys.modules[SETTINGS]
    settings._wrapped = empty
    del connections.settings
    connections.__init__()


def remembering(scrypt, folder):
    """Forks share its results, since each would otherwise stretch the same keys again."""

    def remembered(key, **options):
        file = folder / hashlib.sha256(repr((key, options)).encode()).hexdigest()
        if not file.exists():
            (own := folder / uuid4().hex).write_bytes(scrypt(key, **options))
            own.replace(file)
        return file.read_bytes()

    return remembered


def run(arguments, environment, folder, stdout, stderr):
    os.environ.clear()
    os.environ.update(environment, DJANGO_SETTINGS_MODULE=SETTINGS)
    os.chdir(folder)
    for stream, path in [(sys.stdout, stdout), (sys.stderr, stderr)]:
        os.dup2(os.open(path, os.O_WRONLY | os.O_APPEND), stream.fileno())
    multiprocessing.current_process().daemon = False  # or `serve` could not fork its parts
    sys.argv = ["tickwell", *arguments]
    with suppress(ImproperlyConfigured):  # which `main` reports
        sys.modules["console.celery"].configure()
    main()


gc.disable()
hashlib.scrypt = remembering(hashlib.scrypt, Path(os.environ["TICKWELL_HOME"]))  # the tests' own, which they remove
load()
forget_settings()
PBKDF2PasswordHasher.iterations = 1
supervisor.take_over = supervisor.supervise  # which spares importing Tickwell again
gc.freeze()
gc.enable()
