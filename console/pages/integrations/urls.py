from django.urls import include, path

from console.pages.integrations import labels, memory, overview, sample, versions, views

# No code starts with a dash, so these addresses can't be taken for an integration's.
urlpatterns = [
    path("integrations/-/create/", views.create, name="integration-create"),
    path("integrations/-/import/", views.import_file, name="integration-import"),
    path("integrations/-/sample/", sample.sample, name="sample"),
    path("integrations/-/sample/add/", sample.add, name="sample-add"),
    path("integrations/-/sample/files/<name>/", sample.file, name="sample-file"),
    path("integrations/<code>/design/", include("console.pages.designer.urls")),
    path("integrations/<code>/design/yaml/", views.edit_yaml, name="design-yaml"),
    path("integrations/<code>/clone/", views.clone, name="integration-clone"),
    path("integrations/<code>/labels/", labels.edit, name="integration-labels"),
    path("integrations/<code>/versions/", versions.index, name="versions"),
    path("integrations/<code>/versions/compare/", versions.compare, name="versions-compare"),
    path("integrations/<code>/versions/<int:number>/restore/", versions.restore, name="version-restore"),
    path("versions/<int:version_id>/", versions.show, name="version"),
    path("versions/<int:version_id>/export/", versions.export, name="version-export"),
    path("integrations/<code>/export/", views.export, name="integration-export"),
    path("integrations/<code>/activate/", views.activate, name="activate"),
    path("integrations/<code>/deploy/", views.deploy, name="deploy"),
    path("integrations/<code>/deactivate/", views.deactivate, name="deactivate"),
    path("integrations/<code>/delete/", views.delete, name="integration-delete"),
    path("integrations/", overview.integrations, name="integrations"),
    path("integrations/<code>/", overview.integration, name="integration"),
    path("integrations/<code>/parameters/<name>/", overview.parameter, name="parameter"),
    path("integrations/<code>/memory/", memory.taken, name="memory"),
    path("integrations/<code>/memory/reset/", memory.reset, name="memory-reset"),
]
