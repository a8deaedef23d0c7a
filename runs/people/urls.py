from django.urls import path

from runs.people import views

urlpatterns = [
    path("users/<username>/reach/", views.show, name="user"),
    path("users/<username>/edit/", views.edit, name="user-edit"),
    path("users/<username>/lock/", views.lock, name="user-lock"),
    path("users/<username>/hand-over/", views.hand_over, name="user-hand-over"),
    path("users/<username>/delete/", views.delete, name="user-delete"),
    path("integrations/<code>/schedule/run-as/", views.change_run_as, name="schedule-run-as"),
]
