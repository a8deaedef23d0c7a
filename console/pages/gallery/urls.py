from django.urls import path

from console.pages.gallery import picking, views

urlpatterns = [
    path("integrations/-/templates/", views.index, name="starters"),
    path("integrations/-/templates/<slug>/", views.use, name="starter"),
    path("integrations/-/templates/<slug>/pick/", picking.pick, name="starter-pick"),
    path("integrations/-/templates/<slug>/file/", picking.preview, name="starter-file"),
]
