from django.urls import include, path

from console.api.metrics import metrics
from console.api.root import api
from console.pages.shared.probes import healthz

urlpatterns = [
    path("api/v1/", api.urls),  # first, or each call would be tried against every page
    path("", include("console.pages.dashboard.urls")),
    path("", include("console.pages.today.urls")),
    path("", include("console.pages.integrations.urls")),
    path("", include("console.pages.gallery.urls")),
    path("", include("console.pages.from_file.urls")),
    path("", include("console.pages.schedules.urls")),
    path("", include("console.pages.history.urls")),
    path("", include("console.pages.failed_records.urls")),
    path("", include("console.pages.upcoming.urls")),
    path("", include("console.pages.alerts.urls")),
    path("", include("console.pages.approvals.urls")),
    path("", include("console.pages.calendars.urls")),
    path("", include("console.pages.tables.urls")),
    path("", include("console.pages.connections.urls")),
    path("", include("console.pages.runtimes.urls")),
    path("", include("console.pages.audit.urls")),
    path("", include("console.pages.reports.urls")),
    path("", include("console.pages.signin.urls")),
    path("", include("console.pages.single_sign_on.urls")),
    path("", include("console.pages.preferences.urls")),
    path("", include("console.pages.users.urls")),
    path("", include("console.pages.settings.urls")),
    path("", include("console.pages.manual.urls")),
    path("metrics", metrics),
    path("healthz", healthz),
]

handler400 = "console.pages.shared.refusals.bad_request"
handler404 = "console.pages.shared.refusals.not_found"
handler500 = "console.pages.shared.refusals.server_error"
