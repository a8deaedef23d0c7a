from django.db import models

from console.accounts.models import User
from console.fields import JSONTextField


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
