from django.db import models
from django.db.models.functions import Lower
from django.urls import reverse
from django.utils import timezone

from console.common.times import EPOCH
from console.fields import JSONTextField
from console.runtimes import Runtime, on_runtime

SAMPLE_CODE = "NEW_SUPPLIERS"


class Integration(models.Model):
    code = models.CharField(max_length=64, unique=True)
    name = models.CharField(max_length=200)
    draft = JSONTextField()  # the integration's file
    connections = JSONTextField(default=list)  # the codes that the draft uses, with those of its tables
    edition = models.PositiveIntegerField(default=1)  # counts saves, so that two editors can't overwrite each other
    updated_at = models.DateTimeField(default=timezone.now)
    updated_by = models.CharField(max_length=150)

    class Meta:
        constraints = [models.UniqueConstraint(Lower("code"), name="integration_code_is_unique_in_any_case")]
        indexes = [models.Index(Lower("name"), "id", name="integrations_by_name")]

    def __str__(self) -> str:
        return self.code

    @property
    def is_sample(self) -> bool:
        return self.code == SAMPLE_CODE and "sample_suppliers" in self.connections


class Version(models.Model):
    """A draft as it was when activated. It never changes, and outlives its integration, since runs point to it."""

    integration = models.ForeignKey(Integration, models.SET_NULL, null=True, related_name="versions")
    number = models.PositiveIntegerField()
    definition = JSONTextField()
    digest = models.CharField(max_length=64)  # of all that decides what it does
    connections = JSONTextField(default=list)  # the codes that the definition uses, with those of its tables
    chains_to = JSONTextField(default=list)  # the integrations that it runs
    notes = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    created_by = models.CharField(max_length=150)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["integration", "number"], name="version_number_is_unique")]

    def __str__(self) -> str:
        return f"version {self.number}"


class Deployment(models.Model):
    """An integration on a runtime.

    Its row is the lock for everything that hangs from it: whoever changes its schedule, its parameters or the status
    of its runs locks that row first.
    """

    integration = models.ForeignKey(Integration, models.CASCADE, related_name="deployments")
    runtime = models.ForeignKey(Runtime, models.PROTECT, related_name="deployments")
    version = models.ForeignKey(Version, models.PROTECT, null=True, related_name="+")
    last_version = models.ForeignKey(Version, models.SET_NULL, null=True, related_name="+")  # before deactivating
    # Payloads are traced from this moment until a day and a scheduled run have both passed.
    tracing_since = models.DateTimeField(null=True)

    parameters = JSONTextField(default=dict)  # those that were ever set; the others have their default
    parameters_left = JSONTextField(default=dict)  # as the last successful run left them
    parameter_edits = JSONTextField(default=dict)  # how many times people have set each one
    previous_event_time = models.DateTimeField(default=EPOCH)
    previous_success_time = models.DateTimeField(default=EPOCH)
    memory_generation = models.PositiveBigIntegerField(default=0)
    has_failed_records = models.BooleanField(default=False)  # if not, its runs need not ask for them

    class Meta:
        constraints = [models.UniqueConstraint(fields=["integration", "runtime"], name="one_deployment_per_runtime")]

    def __str__(self) -> str:
        return on_runtime(self.integration.code, self.runtime.code)

    @property
    def name(self) -> str:
        """What people call it."""
        return on_runtime(self.integration.name, self.runtime.code, self.runtime.name)

    @property
    def tracing(self) -> str:
        return "payloads" if self.tracing_since else "steps"

    def url(self, name: str) -> str:
        """The address of one of this deployment's pages."""
        return reverse(name, args=[self.integration.code], query=self.runtime.query)

    def versions_by_runtime(self) -> list[tuple[Runtime, int | None]]:
        """Every runtime, with the number of the version of this integration that is active on it."""
        numbers = dict(self.integration.deployments.values_list("runtime", "version__number"))
        return [(runtime, numbers.get(runtime.pk)) for runtime in Runtime.objects.order_by("id")]


class ParameterChange(models.Model):
    """A value that a parameter was given, by a person or by a run."""

    deployment = models.ForeignKey(Deployment, models.CASCADE, db_index=False, related_name="parameter_changes")
    name = models.CharField(max_length=64)
    value = JSONTextField()
    at = models.DateTimeField(default=timezone.now)
    by = models.CharField(max_length=150, blank=True)
    run_id = models.BigIntegerField(null=True, db_index=True)

    class Meta:
        indexes = [models.Index(fields=["deployment", "name", "id"], name="changes_of_parameter")]

    def __str__(self) -> str:
        return self.name


class Fingerprint(models.Model):
    """A record or file that a step has already taken.

    A run writes these as it goes, under the generation after its deployment's. Until its success moves the deployment
    on to that generation, `earlier` is the value that counts.
    """

    pk = models.CompositePrimaryKey("deployment_id", "step", "key")
    deployment = models.ForeignKey(Deployment, models.CASCADE, db_index=False, related_name="fingerprints")
    step = models.CharField(max_length=64)
    key = models.TextField()
    value = models.TextField()
    earlier = models.TextField(blank=True)
    generation = models.PositiveBigIntegerField()

    class Meta:
        indexes = [models.Index(fields=["deployment", "generation"], name="fingerprints_by_generation")]

    def __str__(self) -> str:
        return self.key
