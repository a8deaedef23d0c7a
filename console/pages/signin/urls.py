from django.urls import path

from console.pages.signin import completing, views

urlpatterns = [
    path("setup/<key>/", views.set_up, name="setup"),
    path("welcome/", views.welcome, name="welcome"),
    path("sign-in/", views.sign_in, name="sign-in"),
    path("sign-in/code/", completing.ask_for_code, name="sign-in-code"),
    path("sign-out/", views.sign_out, name="sign-out"),
]
