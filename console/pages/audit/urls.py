from django.urls import path

from console.pages.audit import views

urlpatterns = [
    path("audit/", views.trail, name="audit"),
    path("audit/export/", views.export_trail, name="audit-export"),
    path("audit/verify/", views.verify, name="audit-verify"),
]
