from django.urls import path

from console.pages.audit import verify_views, views

urlpatterns = [
    path("audit/", views.trail, name="audit"),
    path("audit/export/", views.export_trail, name="audit-export"),
    path("reports/roles/", views.roles, name="roles-report"),
    path("reports/roles/export/", views.export_roles, name="roles-report-export"),
    path("audit/verify/", verify_views.verify, name="audit-verify"),
]
