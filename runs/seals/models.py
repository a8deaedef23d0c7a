from django.db import models


class Seal(models.Model):
    """A digest of each row in one batch. Its entry in the audit trail holds the digest of this."""

    entry = models.BigIntegerField(primary_key=True)
    ledger = models.CharField(max_length=20)
    ended = models.CharField(max_length=19, db_index=True)  # the latest of its rows, as stored
    first = models.BigIntegerField()  # the ids that it lists lie between these two
    last = models.BigIntegerField()
    content = models.BinaryField()

    def __str__(self) -> str:
        return f"seal {self.entry}"


class Bookmark(models.Model):
    """How far sealing has got in one table. Each seal's entry holds its digest, before and after."""

    ledger = models.CharField(max_length=20, primary_key=True)
    place = models.TextField()

    def __str__(self) -> str:
        return self.ledger
