from django.urls import path

from console.pages.settings import views

urlpatterns = [path("settings/", views.edit, name="settings")]
