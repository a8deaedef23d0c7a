from django.urls import path

from console.pages.alerts import views

urlpatterns = [
    path("alerts/", views.raised, name="alerts"),
    path("alerts/rules/", views.list_rules, name="alert-rules"),
    path("alerts/rules/new/", views.edit, name="alert-rule-add"),
    path("alerts/rules/<int:rule_id>/", views.edit, name="alert-rule-edit"),
    path("alerts/rules/<int:rule_id>/test/", views.test, name="alert-rule-test"),
    path("alerts/rules/<int:rule_id>/delete/", views.delete, name="alert-rule-delete"),
]
