def test_it_keeps_the_times_of_boomis_four_schedules(api, engine, use):
    feed = use("message-and-stop")
    feed.post("schedule/start")
    hours = {0: "0-23/3", 45: "0-23/3", 30: "1-23/3", 15: "2-23/3"}
    rules = [{"kind": "advanced", "minutes": str(minute), "hours": hours[minute]} for minute in hours]
    boomi = api.post("/preview", {"schedule": {"rules": rules}, "now": "2027-01-04T08:00:00Z", "count": 70})
    assert feed.future(70) == [time[11:16] for time in boomi["times"]]


def test_the_message_is_text_and_an_aborted_run_holds_nothing_up(api, engine, use):
    text = "{{ run.id }} {% if %} {{{ }"
    feed = use("message-and-stop", text=text)
    feed.post("schedule/start")
    engine.run_until("08:30")
    engine.look("09:00")
    api.post(f"/runs/{feed.runs()[-1]['id']}/abort")
    engine.run_until("10:00")
    assert feed.history() == ["08:15 succeeded", "09:00 aborted", "09:45 succeeded"]
    assert feed.runs()[-1]["steps"][0]["message"] == text
