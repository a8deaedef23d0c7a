from django.urls import path

from runs.seals import views

urlpatterns = [
    path("audit/verify/", views.verify, name="audit-verify"),
]
