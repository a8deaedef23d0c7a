from django.urls import path

from console.pages.dashboard import views

urlpatterns = [
    path("", views.home, name="home"),
    path("dashboard/acknowledge/", views.acknowledge, name="acknowledge"),
]
