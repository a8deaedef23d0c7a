from runs.operations.configuration.kinds.alert_rules import AlertRules
from runs.operations.configuration.kinds.base import FileKind
from runs.operations.configuration.kinds.calendars import Calendars
from runs.operations.configuration.kinds.connections import Connections
from runs.operations.configuration.kinds.integrations import Integrations
from runs.operations.configuration.kinds.tables import Tables

KINDS: dict[str, type[FileKind]] = {
    kind.folder: kind for kind in (Connections, Tables, Calendars, Integrations, AlertRules)
}
