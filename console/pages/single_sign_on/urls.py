from django.urls import path

from console.pages.single_sign_on import linking, round_trip, views

urlpatterns = [
    path("sign-in/sso/", round_trip.sign_in, name="sso-sign-in"),
    path("sign-in/sso/callback/", round_trip.come_back, name="sso-return"),
    path("preferences/single-sign-on/", round_trip.link_own, name="sso-link-own"),
    path("single-sign-on/", views.show, name="sso"),
    path("single-sign-on/provider/", views.edit_provider, name="sso-provider"),
    path("single-sign-on/roles/", views.edit_roles, name="sso-roles"),
    path("single-sign-on/access/", views.edit_access, name="sso-access"),
    path("single-sign-on/test/", round_trip.test, name="sso-test"),
    path("single-sign-on/applicants/<int:applicant_id>/add/", linking.add_applicant, name="applicant-add"),
    path("single-sign-on/applicants/<int:applicant_id>/link/", linking.link_applicant, name="applicant-link"),
    path("single-sign-on/applicants/<int:applicant_id>/dismiss/", linking.dismiss, name="applicant-dismiss"),
    path("users/<username>/identity/link/", linking.link, name="identity-link"),
    path("users/<username>/identity/unlink/", linking.unlink, name="identity-unlink"),
]
