import secrets
from functools import cached_property
from typing import Any

import msgspec
from django.db import models
from django.db.models import Q
from django.db.models.functions import Lower
from django.urls import reverse
from django.utils import timezone

from console.accounts.granting import Resource
from console.common.wording import counted
from console.fields import JSONTextField
from console.flows.tables.layout import Cells, Layout

_decode = msgspec.json.Decoder(Cells).decode


def new_salt() -> str:
    return secrets.token_hex(16)


class TableRevision(models.Model):
    """A table as one change left it. It outlives its table, so that a number never stands for two things."""

    code = models.CharField(max_length=64)
    number = models.PositiveIntegerField()
    at = models.DateTimeField(default=timezone.now)
    by = models.CharField(max_length=150)
    note = models.CharField(max_length=300, blank=True)  # how it was made, if not by editing
    definition = JSONTextField()  # its Layout
    row_count = models.PositiveIntegerField()
    counts = JSONTextField(default=dict)  # of the rows that it added, changed, moved and deleted
    digest = models.CharField(max_length=64)  # of this change, and all before it

    class Meta:
        constraints = [models.UniqueConstraint(fields=["code", "number"], name="table_revision_is_unique")]

    def __str__(self) -> str:
        return f"revision {self.number}"

    @cached_property
    def layout(self) -> Layout:
        return msgspec.convert(self.definition, Layout)

    @property
    def summary(self) -> str:
        return ", ".join(f"{counted(count, 'row')} {verb}" for verb, count in self.counts.items())


class Table(Resource):
    """Its row is the lock for its revisions and rows."""

    revision = models.ForeignKey(TableRevision, models.PROTECT, related_name="+")
    first_number = models.PositiveIntegerField(default=1)  # earlier ones are those of a deleted table with this code
    columns_made = models.PositiveIntegerField(default=0)
    salt = models.CharField(max_length=32, default=new_salt)  # so that a digest in the trail gives away no cell

    class Meta:
        constraints = [models.UniqueConstraint(Lower("code"), name="table_code_is_unique_in_any_case")]

    def __str__(self) -> str:
        return self.code

    def get_absolute_url(self) -> str:
        return reverse("table", args=[self.code])

    @property
    def layout(self) -> Layout:
        return self.revision.layout

    @property
    def revisions(self) -> models.QuerySet[TableRevision]:
        return TableRevision.objects.filter(code=self.code, number__gte=self.first_number)

    def document(self, revision: TableRevision | None = None) -> dict[str, Any]:
        """All but the rows, in the shape that is saved."""
        revision = revision or self.revision
        return {
            "code": self.code,
            "name": self.name,
            "columns": [{"name": column.name, "type": column.type} for column in revision.layout.columns],
            "key": [column.name for column in revision.layout.key],
            "granted_to": self.granted_to(),
            "revision": revision.number,
        }

    def audited(self) -> dict[str, Any]:
        """What the trail holds, which is never a cell."""
        columns = [f"{column.name} ({column.type})" for column in self.layout.columns]
        return self.document() | {"columns": columns, "rows": self.revision.row_count, "digest": self.revision.digest}


class Row(models.Model):
    """One version of a row, which holds from one revision until another. So a change stores only the rows it touches.

    A deletion is a version too, with no cells, that ends as it begins.
    """

    table = models.ForeignKey(Table, models.CASCADE, db_index=False, related_name="+")
    since = models.PositiveIntegerField()
    until = models.PositiveIntegerField(null=True)
    previous = models.ForeignKey(
        "self", models.DO_NOTHING, null=True, db_index=False, db_constraint=False, related_name="+"
    )
    position = models.BigIntegerField()  # with wide gaps, so that a row can be put between two others
    key = models.TextField()
    content = models.TextField(blank=True)  # its cells in JSON, which runs are handed as they are
    words = models.TextField(blank=True)  # its cells in one letter case, which SQLite can't bring about in a search

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["table", "key"], condition=Q(until=None), name="one_table_row_per_key")
        ]
        indexes = [
            models.Index(fields=["table", "position"], name="table_rows_in_order"),
            models.Index(fields=["table", "since", "position"], name="table_rows_by_revision"),
        ]

    def __str__(self) -> str:
        return self.key

    @cached_property
    def cells(self) -> Cells:
        return _decode(self.content) if self.content else {}
