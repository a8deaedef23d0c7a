"""The one table that says who may do what, on pages and in the API."""

from django.db.models import TextChoices


class Role(TextChoices):
    ADMINISTRATOR = "ServiceAdministrator", "Manages people, connections and everything else"
    DEVELOPER = "ServiceDeveloper", "Builds, activates and runs integrations"
    USER = "ServiceUser", "Runs and schedules integrations"
    MONITOR = "ServiceMonitor", "Watches runs and workers"
    APPROVER = "Approver", "Approves changes to runtimes that need approval"
    AUDITOR = "Auditor", "Reviews run history and the audit trail"
    VIEWER = "ServiceViewer", "Looks at integrations, schedules and runs"


class Ability(TextChoices):
    OWN_ACCOUNT = "own_account", "manage their own preferences, second factor, sign-ins and tokens"
    VIEW = "view", "see integrations, schedules and runs"
    OPERATE = "operate", "submit runs, control schedules and set parameters"
    INTERVENE = (
        "intervene",
        "abort, release, resubmit and backfill runs, settle failed records, reset what was already taken, "
        "and acknowledge problems",
    )
    BUILD = "build", "build, activate and delete integrations, edit calendars and alerts, and apply files"
    SEE_VALUES = "see_values", "see the values in records"
    KEEP_TABLES = "keep_tables", "add, change and delete tables"
    MONITOR = "monitor", "see worker health and metrics"
    APPROVE = "approve", "approve and reject other people's changes, and review emergencies"
    AUDIT = "audit", "export run history, and see the audit trail and reports"
    ADMINISTER = (
        "administer",
        "manage users, single sign-on, connections, runtimes, settings and the clock, and run as another user",
    )


HOLDERS: dict[Ability, set[Role]] = {
    Ability.VIEW: set(Role),
    Ability.OPERATE: {Role.ADMINISTRATOR, Role.DEVELOPER, Role.USER},
    Ability.INTERVENE: {Role.ADMINISTRATOR, Role.DEVELOPER, Role.USER},
    Ability.BUILD: {Role.ADMINISTRATOR, Role.DEVELOPER},
    Ability.SEE_VALUES: {Role.ADMINISTRATOR, Role.DEVELOPER, Role.USER},
    Ability.KEEP_TABLES: {Role.ADMINISTRATOR, Role.DEVELOPER, Role.USER},
    Ability.MONITOR: {Role.ADMINISTRATOR, Role.DEVELOPER, Role.MONITOR, Role.AUDITOR},
    Ability.APPROVE: {Role.ADMINISTRATOR, Role.APPROVER},
    Ability.AUDIT: {Role.ADMINISTRATOR, Role.AUDITOR},
    Ability.ADMINISTER: {Role.ADMINISTRATOR},
}


def allows(roles: list[str], ability: Ability) -> bool:
    return ability is Ability.OWN_ACCOUNT or not HOLDERS[ability].isdisjoint(roles)
