"""The declarations of events: their wording, their saved shape, and the pairing of messages."""

from string import Formatter

import pytest
from msgspec import json

from ringlab.host.events import (
    KINDS,
    HintStored,
    MessageDropped,
    MessageReceived,
    MessageSent,
    SavedEvent,
)
from ringlab.host.hops import Hop, hops


@pytest.mark.parametrize("kind", KINDS.values())
def test_wording_names_only_the_fields_that_the_event_has(kind):
    templates = [*(kind.activity or ()), kind.note or "", *(kind.step or ())]
    names = {name for template in templates for _, name, _, _ in Formatter().parse(template) if name}
    assert names <= set(kind.__struct_fields__)


def test_exactly_the_events_of_a_request_have_a_sentence_for_query_tracing():
    traced = {name for name, kind in KINDS.items() if "trace" in kind.__struct_fields__}
    assert traced == {name for name, kind in KINDS.items() if kind.activity}


@pytest.mark.parametrize(
    ("event", "rest"),
    [
        (HintStored("n2", 7, time_us=5, node="n1"), b'"hint_stored","details":{"target":"n2","trace":7}'),
        (
            MessageDropped(to="n2", message="read", id=0, trace=7, time_us=5, node="n1"),
            b'"dropped","details":{"to":"n2","message":"read","id":0,"trace":7}',
        ),
        (
            MessageDropped(source="client", to="n1", message=None, trace=7, time_us=5, node="n1"),
            b'"dropped","details":{"source":"client","to":"n1","message":null,"trace":7}',
        ),
    ],
)
def test_a_saved_event_has_its_fields_under_details(event, rest):
    line = b'{"time_us":5,"node":"n1","kind":%b}' % rest
    assert json.encode(SavedEvent.of(event)) == line
    assert json.decode(line, type=SavedEvent).restore() == event


def test_a_message_is_paired_with_its_first_arrival_its_drop_and_its_request():
    to_n2, to_n3 = (MessageSent(peer, "read", "read", 4, 7, 50, node="n1") for peer in ("n2", "n3"))
    first, copy = (MessageReceived("n1", "read", 4, 7, node="n2", time_us=at) for at in (1, 2))
    drop = MessageDropped(to="n3", message="read", id=4, trace=7, node="n1")
    reply = MessageSent("n1", "read_reply", "read_reply", 4, 7, 50, node="n2")
    assert hops([to_n2, to_n3, drop, first, copy, reply]) == [
        Hop(to_n2, None, arrival=first),
        Hop(to_n3, None, drop=drop),
        Hop(reply, request=to_n2),
    ]
