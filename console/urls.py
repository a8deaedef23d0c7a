from django.urls import include, path

from console.api.root import api
from console.health import healthz

urlpatterns = [
    path("", include("console.accounts.urls")),
    path("", include("console.audit.urls")),
    path("", include("console.connections.urls")),
    path("", include("console.installation.urls")),
    path("", include("console.integrations.urls")),
    path("", include("schedules.editor.urls")),
    path("", include("runs.urls")),
    path("", include("runs.alerts.urls")),
    path("", include("runs.reports.urls")),
    path("", include("runs.seals.urls")),
    path("", include("runs.runtimes.urls")),
    path("", include("runs.people.urls")),
    path("", include("schedules.calendars.urls")),
    path("", include("schedules.starters.urls")),
    path("api/v1/", api.urls),
    path("healthz", healthz),
]

handler400 = "console.refusals.bad_request"
handler404 = "console.refusals.not_found"
handler500 = "console.refusals.server_error"
