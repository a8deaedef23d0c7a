from tests.today.conftest import daily


def test_it_adds_up_recent_durations_along_the_chain(close):
    day = close.day()
    assert day["sentence"] == "The day will close on time, at about 20:50."
    assert day["detail"] == "Post is expected at 20:50, 40 min before its deadline of 21:30."
    assert [each["integration"] for each in day["critical_path"]] == ["LOAD", "POST"]
    assert [(item["status"], item["expected_finish"]) for item in day["items"]] == [
        ("coming", "2027-01-07T20:30:00Z"),
        ("coming", "2027-01-07T20:50:00Z"),
    ]
    assert close.day(2)["sentence"] == "The day closed on time, at 20:50."
    assert close.due("POST", 400)["deadline"] == "on_track"


def test_a_slow_run_puts_the_deadline_at_risk_while_there_is_still_time_and_each_alerts_once(close):
    close.watch()
    close.engine.look("20:00", 3)
    slow = close.engine.claim()
    close.engine.look("20:45", 3)
    assert (close.due("POST")["deadline"], close.alerts()) == ("on_track", [])
    close.engine.look("20:55", 3)
    [(subject, text)] = close.alerts()
    assert subject == "Post may miss its deadline"
    assert "Load is running longer than usual. It can finish at 21:15 UTC on 7 Jan at the earliest" in text
    close.engine.look("21:31", 3)
    assert [subject for subject, _ in close.alerts()] == ["Post may miss its deadline", "Post missed its deadline"]
    close.engine.finish(slow)
    close.run("21:31", 3, 20)
    assert len(close.alerts()) == 2
    day = close.day()
    assert day["sentence"] == "The day did not close on time: Post missed its deadline of 21:30."
    assert day["detail"] == "It waited for Load until 21:31. It finished at 21:51, 21 min late."
    report = close.report()
    assert [(total["deadlines_met"], total["deadlines_missed"]) for total in report["totals"]] == [(0, 0), (3, 1)]
    assert "2027-01-07T20:10:00Z" not in [line["due_at"] for line in report["exceptions"]]  # waiting is not lateness


def test_a_failure_is_told_before_the_run_that_needs_it_is_due_and_a_resubmit_clears_it(close):
    close.watch()
    close.spoil(close.load)
    close.run("20:00", 3, 1)
    [(_, text)] = close.alerts()
    assert text.endswith("Load failed, and needs a retry or a resubmit.")
    assert close.due("POST")["expected_finish"] is None
    close.spoil(close.load, broken=False)
    close.api.post(f"/runs/{close.load.runs()[-1]['id']}/resubmit")
    assert close.due("POST")["expected_finish"] == "2027-01-07T20:51:00Z"
    close.run("20:01", 3, 30, 20)
    assert close.due("POST")["deadline"] == "met"


def test_what_will_keep_a_run_from_coming_is_named_hours_ahead(close):
    close.load.post("schedule/skip", {"due_at": "2027-01-07T20:00:00Z"})
    assert close.day()["detail"] == "Load will be skipped on request."
    close.load.post("schedule/unskip", {"due_at": "2027-01-07T20:00:00Z"})
    close.load.post("schedule/pause", {"reason": "Audit"})
    assert close.day()["detail"] == "Load will be skipped because its schedule is paused."
    close.load.post("schedule/stop")
    assert close.day()["detail"] == "Load has no started schedule for that time."
    close.load.post("schedule/start")
    close.post.schedule(close.post.get("schedule") | {"give_up_after_minutes": 10})
    day = close.day()
    assert day["sentence"] == "The day may not close on time: the 21:30 deadline of Post is at risk."
    assert day["detail"] == "Post will give up waiting too soon, at 20:20."


def test_with_too_little_history_it_says_so_and_guesses_nothing(office):
    office.watch()
    office.add("LOAD", daily("20:00"))
    office.add("POST", daily("20:10", wait_for=[{"integration": "LOAD"}], deadline={"after_minutes": 5}))
    day = office.day()
    assert day["sentence"] == "There is too little history to say whether the day will close on time."
    assert [item["expected_finish"] for item in day["items"]] == [None, None]
    office.engine.look("20:00")
    office.engine.claim()
    office.engine.look("20:14")
    assert office.alerts() == []
    office.engine.look("20:16")
    [(subject, text)] = office.alerts()
    assert subject == "Post missed its deadline"
    assert "Load is still running. Post has too little history for a forecast" in text


def test_a_deadline_is_missed_although_no_run_was_made(office):
    office.watch()
    office.add("POST", daily("09:00", deadline={"at": "10:00"}))
    office.engine.move_to("10:01")
    [(subject, text)] = office.alerts()
    assert (subject, "no scheduler has started it" in text) == ("Post missed its deadline", True)
    [line] = office.report()["missed_deadlines"]
    assert (line["outcome"], line["deadline_at"], line["succeeded_at"]) == ("no_entry", "2027-01-04T10:00:00Z", None)


def test_every_deadline_of_a_long_pause_is_missed(office):
    feed = office.add("POST", daily("09:00", deadline={"at": "10:00"}))
    feed.post("schedule/pause", {"reason": "Audit"})
    office.engine.look("09:30", 5)
    assert office.report()["totals"][0]["deadlines_missed"] == 5
    assert [office.due("POST", day)["deadline"] for day in (0, 3, 5)] == ["missed", "missed", "at_risk"]
    assert office.due("POST", 3)["explanation"] == "Post was skipped because its schedule was paused."


def test_a_time_lost_to_an_outage_goes_by_the_success_that_replaced_it(office):
    office.add("POST", {"rules": [{"kind": "cron", "expression": "0 9-12 * * *"}], "deadline": {"after_minutes": 150}})
    office.run("12:20", 0, 1)
    assert [item["deadline"] for item in office.day()["items"]] == ["missed", "met", "met", "met"]
    [total] = office.report()["totals"]
    assert (total["deadlines_met"], total["deadlines_missed"]) == (3, 1)


def test_a_missing_file_is_named_and_a_release_is_reported(office, pages, tmp_path):
    office.api.put("/connections/bank", {"type": "folder", "path": str(tmp_path)})
    wait_for = [{"connection": "bank", "pattern": "s-{{ run.business_date }}.csv"}]
    feed = office.add("POST", daily("09:00", wait_for=wait_for, deadline={"at": "12:00"}))
    for day in range(3):
        office.engine.look("09:00", day)
        office.engine.look("10:00", day)
        office.api.post(f"/runs/{feed.runs()[-1]['id']}/release", {"reason": "Confirmed by phone"})
        office.run("10:00", day, 10)
    office.engine.look("09:00", 3)
    assert office.due("POST")["expected_finish"] == "2027-01-07T10:10:00Z"
    office.engine.look("11:00", 3)
    due = office.due("POST")
    assert due["deadline"] == "at_risk"
    assert due["explanation"].startswith("Post is waiting for the file “s-2027-01-07.csv”, usually there by 10:00.")
    report = office.report()
    assert report["totals"][0]["releases"] == 3
    assert {(line["released_by"], line["release_reason"]) for line in report["releases"]} == {
        ("ada", "Confirmed by phone")
    }
