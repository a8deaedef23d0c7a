from django.urls import path

from console.pages.gallery import views

urlpatterns = [
    path("integrations/-/templates/", views.index, name="starters"),
    path("integrations/-/templates/<slug>/", views.use, name="starter"),
]
