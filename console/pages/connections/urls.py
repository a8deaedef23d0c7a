from django.urls import path

from console.pages.connections import keys, views

urlpatterns = [
    path("connections/", views.index, name="connections"),
    path("connections/-/new/", views.choose_type, name="connection-types"),
    path("connections/-/new/<type_name>/", views.add, name="connection-add"),
    path("connections/<code>/", views.edit, name="connection"),
    path("connections/<code>/test/", views.test, name="connection-test"),
    path("connections/<code>/key-pair/", keys.make, name="connection-key-pair"),
    path("connections/<code>/public-key/", keys.public_key, name="connection-public-key"),
    path("connections/<code>/delete/", views.delete, name="connection-delete"),
]
