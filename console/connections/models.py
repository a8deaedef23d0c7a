from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from django.db import models

from console.accounts.models import User
from console.connections.base import ConnectionType
from console.connections.encryption import WrongKey, decrypt
from console.connections.guards import OffLimits
from console.connections.outline import updated
from console.connections.types import all_types
from console.errors import Invalid
from console.fields import JSONTextField
from console.flows.errors import StepError
from console.validation import parse

Declaration = type[ConnectionType]


class Connection(models.Model):
    """The way to another system, and who may use it."""

    code = models.CharField(max_length=64, unique=True)
    name = models.CharField(max_length=200)
    type = models.CharField(max_length=20)
    settings = JSONTextField(default=dict)
    secrets = models.TextField(blank=True)  # encrypted
    granted_roles = JSONTextField(default=list)
    granted_users = models.ManyToManyField(User, related_name="+")

    def __str__(self) -> str:
        return self.code

    @property
    def declaration(self) -> Declaration:
        return all_types()[self.type]

    def document(self) -> dict[str, Any]:
        """All but the secrets, in the shape that is saved."""
        users = sorted(user.username for user in self.granted_users.all())
        return self._ungranted() | {"granted_to": {"roles": self.granted_roles, "users": users}}

    def configured(self) -> ConnectionType:
        return parse(self.declaration, updated(self._ungranted(), decrypt(self.secrets)))

    @contextmanager
    def open(self) -> Iterator[Any]:
        """Gives the driver that steps use. It makes no query on Tickwell's database."""
        with ExitStack() as stack:
            with self.taking_blame():
                driver = stack.enter_context(self.configured().open())
            yield driver

    @contextmanager
    def taking_blame(self) -> Iterator[None]:
        """Whatever goes wrong in the block is a StepError that points to this connection."""
        try:
            yield
        except (Invalid, OffLimits, WrongKey) as error:
            raise StepError(str(error), connection=self.code) from None
        except StepError as error:
            error.connection = self.code
            raise

    def _ungranted(self) -> dict[str, Any]:
        return {"code": self.code, "name": self.name, "type": self.type, **self.settings}
