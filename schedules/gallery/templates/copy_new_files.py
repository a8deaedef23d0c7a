from console.common.errors import Invalid
from console.common.validation import Code
from console.flows.fields import Kind, setting
from console.flows.storage.base import SOURCES, STORAGE
from schedules.gallery.base import Data, GalleryTemplate, OptionalText, TemplateInputs, Text, literal


class CopyNewFiles(GalleryTemplate):
    slug = "copy-new-files"
    title = "Copy new files"
    summary = "Copies each new or changed file once, between folders or SFTP servers, even if the copy is then deleted."
    icon = "files"
    promise = "The next run copies the files that did not arrive, and none of those that did."

    source: Code = setting(Kind.CONNECTION, "Copy from", "Where the files are.", types=SOURCES)
    pattern: Text = setting(
        Kind.TEXT, "Files", "Such as *.pdf. Use **/* for all subfolders too.", default="*", picker="files"
    )
    to: Code = setting(Kind.CONNECTION, "Copy to", "A folder, an SFTP server or a bucket.", types=[STORAGE])
    folder: OptionalText = setting(Kind.TEXT, "Into folder", "If empty, that connection's top.", default="")

    def flow(self, inputs: TemplateInputs) -> Data:
        if self.source == self.to and not self.folder and "/" not in self.pattern.replace("**/", ""):
            raise Invalid.at("folder", "The files would be copied onto themselves. Name a folder, or copy elsewhere.")
        files = {"connection": self.source, "pattern": literal(self.pattern)}
        return {
            "steps": [{"id": "copied", "type": "copy_files", **files, "to": self.to, "folder": literal(self.folder)}]
        }
