import json

from waitress.adjustments import Adjustments

from console import webserver


def test_a_body_past_the_limit_is_refused_from_its_headers_alone():
    parser = webserver.Parser(Adjustments(max_request_body_size=webserver.MAX_BODY_BYTES))
    parser.received(b"POST /api/v1/from-file HTTP/1.1\r\nContent-Length: 150000000\r\nExpect: 100-continue\r\n\r\n")
    status, _, body = parser.error.to_response()
    assert (parser.completed, parser.expect_continue, status[:3]) == (True, False, "413")
    assert "at most 100 MB" in json.loads(body)["detail"]
