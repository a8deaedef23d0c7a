from django.db import models
from django.utils import timezone

from console.accounts.models import User
from console.flows.parameters import FileValue


class Upload(models.Model):
    """A file that someone sent. It is kept in the database, which is all that the web server and workers share."""

    name = models.CharField(max_length=255)
    size = models.PositiveIntegerField()
    sha256 = models.CharField(max_length=64, blank=True)  # empty until all its chunks are there, and once they go
    created_at = models.DateTimeField(default=timezone.now)
    by = models.ForeignKey(User, models.DO_NOTHING, db_index=False, db_constraint=False, related_name="+")
    # Empty until a run or a draft takes it. It is a code, so that a run's file outlives the integration as runs do.
    integration_code = models.CharField(max_length=64, blank=True)
    parameter = models.CharField(max_length=64, blank=True)

    class Meta:
        indexes = [models.Index(fields=["integration_code", "sha256"], name="uploads_by_content")]

    def __str__(self) -> str:
        return self.name

    @property
    def value(self) -> FileValue:
        return FileValue(name=self.name, size=self.size, sha256=self.sha256)


class Chunk(models.Model):
    upload = models.ForeignKey(Upload, models.CASCADE, db_index=False, related_name="chunks")
    number = models.PositiveIntegerField()
    data = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["upload", "number"], name="one_chunk_per_place")]

    def __str__(self) -> str:
        return f"chunk {self.number} of upload {self.upload_id}"
