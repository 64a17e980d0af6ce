"""Has this process send each request twice, as a client does whose first reply was lost."""

import pytest

from ace_hitl.workspace.connection import Endpoint


@pytest.fixture
def sent_twice(monkeypatch):
    """Gives the names of the verbs that have been sent."""
    post, sent = Endpoint.post, set()

    def twice(endpoint, verb, body, abandoned):
        sent.add(verb)
        post(endpoint, verb, body, abandoned)
        return post(endpoint, verb, body, abandoned)

    monkeypatch.setattr(Endpoint, "post", twice)
    return sent
