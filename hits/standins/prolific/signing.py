"""Make the stand-in's key, and the tokens with which it signs participants' links."""

from functools import cache
from typing import Any

import jwt
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from jwt.algorithms import RSAAlgorithm

from crowdtrial.hits.addresses import PROLIFIC_ISSUER
from crowdtrial.hits.standins.prolific.records import new_id

_TOKEN_SECONDS = 120


def new_key() -> str:
    """Return a new private key as PEM. It guards nothing but a rehearsal."""
    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    return rsa.generate_private_key(65537, 2048).private_bytes(*form).decode()


def key_set(key: str) -> dict[str, Any]:
    public = RSAAlgorithm.to_jwk(_loaded(key).public_key(), as_dict=True)
    return {"keys": [public | {"kid": new_id(key), "alg": "RS256", "use": "sig"}]}


def sign(key: str, url: str, ids: dict[str, str], now: float) -> str:
    times = {"iat": int(now), "exp": int(now) + _TOKEN_SECONDS}
    claims = {"iss": PROLIFIC_ISSUER, "aud": url, "sub": ids["SESSION_ID"], "prolific": ids} | times
    return jwt.encode(claims, _loaded(key), "RS256", {"kid": new_id(key)})


@cache
def _loaded(key: str) -> rsa.RSAPrivateKey:
    loaded = serialization.load_pem_private_key(key.encode(), None)
    assert isinstance(loaded, rsa.RSAPrivateKey)
    return loaded
