from console.flows.fields import Kind, setting
from schedules.gallery.base import Data, GalleryTemplate, TemplateInputs, Text, literal


class MessageAndStop(GalleryTemplate):
    slug = "message-and-stop"
    title = "Message and stop"
    summary = "Shows a message in the run's log, and stops. It needs no connection, so it suits a first try."
    icon = "clock"
    when = "Every 45 minutes"
    promise = "The next run goes ahead at its own time."

    text: Text = setting(Kind.TEXT, "Message", "", default="Hello from Tickwell")

    def flow(self, inputs: TemplateInputs) -> Data:
        return {
            "steps": [{"id": "message", "type": "message", "text": literal(self.text)}, {"id": "stop", "type": "stop"}]
        }

    def schedule(self) -> Data:
        """Counted from midnight, which gives the times that take four Advanced schedules in Boomi."""
        return {"rules": [{"kind": "simple", "repeat": {"minutes": 45}, "between": ["00:00", "23:59"]}]}
