from django.urls import path

from console.pages.today import views

urlpatterns = [path("today/", views.today, name="today")]
