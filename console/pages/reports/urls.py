from django.urls import path

from console.pages.reports import changes, views

urlpatterns = [
    path("reports/due-times/", views.due_times, name="due-times"),
    path("reports/due-times/export/", views.export_due_times, name="due-times-export"),
    path("reports/records/", views.records, name="record-counts"),
    path("reports/records/export/", views.export_records, name="record-counts-export"),
    path("reports/changes/", changes.index, name="changes-report"),
    path("reports/changes/export/", changes.export, name="changes-report-export"),
    path("reports/evidence/", changes.evidence, name="evidence"),
    path("reports/roles/", views.roles, name="roles-report"),
    path("reports/roles/export/", views.export_roles, name="roles-report-export"),
]
