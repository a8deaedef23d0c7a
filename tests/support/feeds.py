"""Integrations for tests, driven through the API."""

HELLO = [{"id": "hello", "type": "message", "text": "Hello"}]


def ical(expression, **schedule):
    return {"rules": [{"kind": "ical", "expression": expression}], **schedule}


class Feed:
    def __init__(self, api, steps=HELLO, *, code="FEED", activate=True, **flow):
        self.api, self.code, self.path = api, code, f"/integrations/{code}"
        api.put(self.path, {"name": code.title(), "steps": steps, **flow})
        if activate:
            self.post("activate")

    def post(self, action, body=None, **expected):
        return self.api.post(f"{self.path}/{action}", body, **expected)

    def get(self, part):
        return self.api.get(f"{self.path}/{part}")

    def schedule(self, schedule):
        return self.api.put(f"{self.path}/schedule", schedule)

    def start(self, schedule, **body):
        self.schedule(schedule)
        return self.post("schedule/start", body)

    def submit(self, **body):
        return self.post("runs", body)["id"]

    def run(self, run_id):
        return self.api.get(f"/runs/{run_id}")

    def runs(self):
        """Oldest first."""
        return self.api.every(f"/runs?integration={self.code}")[::-1]

    def history(self):
        """Each entry in brief: `09:00 succeeded`, `09:10 skipped overlap x3`, `submit queued`."""
        return [
            " ".join(
                filter(
                    None,
                    [
                        run["due_at"][11:16] if run["trigger"] == "schedule" else run["trigger"],
                        run["status"],
                        run["cause"],
                        run["covers"] > 1 and f"x{run['covers']}",
                    ],
                )
            )
            for run in self.runs()
        ]

    def future(self, count=3):
        return [run["due_at"][11:16] for run in self.get(f"future-runs?limit={count}")["items"]]
