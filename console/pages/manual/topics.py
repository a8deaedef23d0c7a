"""Which part of the manual each page links to."""

from django import template
from django.urls import ResolverMatch, reverse

from console.pages.manual import chapters

register = template.Library()

# By the folder of `console/pages` that holds the page's view. One that is not here has the reference of its name.
AREAS = {
    "dashboard": "reference/runs#the-dashboard",
    "failed_records": "how-to/fix-failed-records",
    "from_file": "how-to/load-a-spreadsheet",
    "gallery": "reference/templates",
    "history": "reference/runs#watching",
    "integrations": "reference/runs",
    "preferences": "reference/people#signing-in",
    "reports": "reference/audit",
    "settings": "reference/running#retention",
    "today": "reference/today#today",
    "upcoming": "reference/runs#starting-and-stopping-a-schedule",
    "users": "how-to/add-people",
}

# By the name of its address, where a page has a better place than its area's.
PAGES = {
    "after-restore": "reference/running#what-a-restored-installation-does",
    "alert-rules": "how-to/be-told-when-something-fails",
    "approvals": "how-to/require-approval",
    "audit": "reference/audit#the-trail",
    "audit-verify": "reference/audit#the-chain",
    "backfill": "how-to/run-missed-days-again",
    "calendars": "how-to/run-on-the-last-working-day",
    "changes-report": "reference/approvals#what-changed-in-production",
    "connections": "how-to/add-a-connection",
    "design-yaml": "reference/steps",
    "due-times": "how-to/show-that-everything-ran",
    "future-calendar": "reference/runs#will-it-run",
    "future-runs": "reference/runs#will-it-run",
    "integrations": "first-hour",
    "memory": "reference/runs#submit-now",
    "parameter": "reference/steps#parameters",
    "record-counts": "reference/audit#where-records-went",
    "rewind": "reference/clocks",
    "roles": "reference/people#roles",
    "roles-report": "reference/audit#who-had-which-role",
    "run-causes": "how-to/fix-a-failed-run",
    "sample": "how-to/send-only-what-changed#try-it-on-the-sample",
    "schedule-edit": "reference/schedules#the-editor",
    "tables": "how-to/keep-a-table-of-codes",
    "version": "reference/designer#versions-and-copies",
    "versions": "reference/designer#versions-and-copies",
    "versions-compare": "reference/designer#versions-and-copies",
}


def topic_of(url_name: str, module: str) -> str:
    """A chapter's slug, perhaps with `#` and an anchor."""
    area = module.removeprefix("console.pages.").partition(".")[0]
    return PAGES.get(url_name) or AREAS.get(area) or f"reference/{area.replace('_', '-')}"


@register.filter
def manual_url(match: ResolverMatch | None) -> str:
    slug, _, anchor = topic_of(match.url_name or "", match.func.__module__).partition("#") if match else ("", "", "")
    return chapters.url_of(slug, anchor) if slug in chapters.slugs() else reverse("manual")
