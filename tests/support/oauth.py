"""A stand-in for an OAuth 2.0 token address."""

from tests.support.web import Answer


class Issuer:
    """Replaces the refresh token with each use, and revokes all if an old one is used again (RFC 9700, 4.14.2)."""

    def __init__(self, server):
        self.issued, self.is_revoked = 0, False
        self.auth = {
            "kind": "oauth2_refresh",
            "token_url": f"{server.url}/token",
            "client_id": "id",
            "refresh_token": "zebra-refresh-0",
        }
        server.on("POST /token", self.answer)
        server.on("*", {})

    def answer(self, request):
        self.is_revoked |= request.form["refresh_token"] != f"zebra-refresh-{self.issued}"
        if self.is_revoked:
            return Answer({"error": "invalid_grant", "token": request.form["refresh_token"]}, 400)
        self.issued += 1
        tokens = {"access_token": f"zebra-access-{self.issued}", "refresh_token": f"zebra-refresh-{self.issued}"}
        return tokens | {"expires_in": 3600}
