"""Two OpenID Connect providers: a certified one, and a stand-in that can be made to misbehave."""

import os
import time
from base64 import b64encode, urlsafe_b64encode
from hashlib import sha256
from pathlib import Path
from secrets import token_hex
from urllib.parse import parse_qsl, urlencode, urlsplit

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec

from tests.support.servers import Server, program
from tests.support.web import Answer, WebServer

CLIENT = {"client_id": "tickwell", "client_secret": "a-secret-of-the-client"}


class CertifiedProvider(Server):
    """The npm package oidc-provider. Anyone signs in with any password, and `oidc_provider.mjs` has their groups."""

    def __init__(self, redirect_uri):
        super().__init__()
        self.redirect_uri, self.url = redirect_uri, f"http://localhost:{self.port}"  # another site than 127.0.0.1
        self.node = program("node")
        self.package = Path(os.environ.get("TEST_OIDC_PROVIDER", ""), "node_modules/oidc-provider/lib/index.js")
        if not self.package.exists():
            pytest.skip("Run `npm install --prefix FOLDER oidc-provider@8`, and name the folder in TEST_OIDC_PROVIDER.")

    def launch(self):
        script = Path(__file__).with_name("oidc_provider.mjs")
        self.process = self.spawn(
            self.node, script, self.package.resolve(), self.url, self.redirect_uri, *CLIENT.values()
        )


class StandInProvider(WebServer):
    """The code flow of OpenID Connect Core §3.1, with PKCE (RFC 7636) required."""

    def __init__(self, tls=None):
        super().__init__(tls)
        self.key, self.codes, self.userinfo = ec.generate_private_key(ec.SECP256R1()), {}, {}
        self.metadata = {
            "issuer": self.url,
            "authorization_endpoint": f"{self.url}/authorize",
            "token_endpoint": f"{self.url}/token",
            "jwks_uri": f"{self.url}/keys",
            "userinfo_endpoint": f"{self.url}/userinfo",
            "id_token_signing_alg_values_supported": ["ES256", "HS256", "none"],
        }

    def authorize(self, address, claims, sign=None):
        """Where the browser is sent back to, once someone with these claims has signed in. None leaves one out."""
        asked, now, code = dict(parse_qsl(urlsplit(address).query)), int(time.time()), token_hex()
        assert address.startswith(f"{self.url}/authorize?")
        assert (asked["response_type"], asked["code_challenge_method"]) == ("code", "S256")
        usual = {"iss": self.url, "aud": asked["client_id"], "iat": now, "exp": now + 300, "nonce": asked["nonce"]}
        claims = {name: value for name, value in (usual | claims).items() if value is not None}
        self.codes[code], self.subject = (asked, (sign or self.sign)(claims)), claims.get("sub")
        return f"{asked['redirect_uri']}?{urlencode({'code': code, 'state': asked['state']})}"

    def sign(self, claims):
        return jwt.encode(claims, self.key, "ES256", {"kid": "1"})

    def answer(self, request):
        match request.path:
            case "/.well-known/openid-configuration":
                return self.metadata
            case "/keys":
                return {"keys": [jwt.algorithms.ECAlgorithm.to_jwk(self.key.public_key(), as_dict=True) | {"kid": "1"}]}
            case "/token":
                return self._token(request)
            case "/userinfo" if request.headers["Authorization"] == "Bearer access":
                return {"sub": self.subject} | self.userinfo
        return super().answer(request)

    def _token(self, request):
        if request.headers["Authorization"] != f"Basic {b64encode(':'.join(CLIENT.values()).encode()).decode()}":
            return Answer({"error": "invalid_client"}, 401)
        asked, id_token = self.codes.pop(request.form["code"], ({}, None))
        challenge = urlsafe_b64encode(sha256(request.form["code_verifier"].encode()).digest()).decode().rstrip("=")
        if (asked.get("code_challenge"), asked.get("redirect_uri")) != (challenge, request.form["redirect_uri"]):
            return Answer({"error": "invalid_grant"}, 400)
        return {"access_token": "access", "token_type": "Bearer"} | ({"id_token": id_token} if id_token else {})
