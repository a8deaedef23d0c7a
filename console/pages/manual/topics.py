"""Which part of the manual each page links to."""

from django import template
from django.urls import ResolverMatch, reverse

from console.pages.manual import chapters

register = template.Library()

# By the folder of `console/pages` that holds the page's view. One that is not here has the chapter of its own name.
AREAS = {
    "dashboard": "runs#the-dashboard",
    "from_file": "uploads#start-from-a-file",
    "gallery": "templates",
    "history": "runs#watching",
    "integrations": "runs",
    "preferences": "people#signing-in",
    "reports": "audit",
    "settings": "running#retention",
    "today": "today#today",
    "upcoming": "runs#starting-and-stopping-a-schedule",
    "users": "people",
}

# By the name of its address, where a page has a better place than its area's.
PAGES = {
    "after-restore": "running#what-a-restored-installation-does",
    "audit": "audit#the-trail",
    "audit-verify": "audit#the-chain",
    "backfill": "runs#putting-things-right",
    "changes-report": "approvals#what-changed-in-production",
    "design-yaml": "steps",
    "due-times": "audit#did-everything-run",
    "future-calendar": "runs#will-it-run",
    "future-runs": "runs#will-it-run",
    "integrations": "first-integration",
    "memory": "runs#submit-now",
    "parameter": "steps#parameters",
    "record-counts": "audit#where-records-went",
    "rewind": "clocks",
    "roles": "people#roles",
    "roles-report": "audit#who-had-which-role",
    "sample": "first-integration",
    "schedule-edit": "schedules#the-editor",
    "version": "designer#versions-and-copies",
    "versions": "designer#versions-and-copies",
    "versions-compare": "designer#versions-and-copies",
}


def topic_of(url_name: str, module: str) -> str:
    """A chapter's slug, perhaps with `#` and an anchor."""
    area = module.removeprefix("console.pages.").partition(".")[0]
    return PAGES.get(url_name) or AREAS.get(area) or area.replace("_", "-")


@register.filter
def manual_url(match: ResolverMatch | None) -> str:
    slug, _, anchor = topic_of(match.url_name or "", match.func.__module__).partition("#") if match else ("", "", "")
    return chapters.url_of(slug, anchor) if slug in chapters.slugs() else reverse("manual")
