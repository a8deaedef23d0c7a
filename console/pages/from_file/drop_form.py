from django.urls import reverse_lazy

from console.pages.shared.forms import Form
from console.pages.shared.upload_field import UploadField


class DropForm(Form):
    file = UploadField("Workbook or CSV file", "Drop it here, or choose it.", sends_to=reverse_lazy("from-file"))
