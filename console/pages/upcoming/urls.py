from django.urls import path

from console.pages.upcoming import views

urlpatterns = [
    path("integrations/<code>/schedule/", views.schedule, name="schedule"),
    path("integrations/<code>/schedule/history/", views.changes, name="schedule-history"),
    path("future-runs/", views.as_list, name="future-runs"),
    path("future-runs/calendar/", views.as_calendar, name="future-calendar"),
]
